"""Keeping a calibration for a head whose address has changed."""

from foveate.calibration.store import Calibration, path_of, read, store_identity
from foveate.config import Camera
from foveate.ptz.identity import identify
from foveate.tools.calibration.preflight import real_head
from foveate.tools.service_files import as_owner


def readdress(name: str, camera: Camera) -> Calibration:
    """The head is not asked. Its stored description stays, so the daemon still refuses another head."""
    head, path = real_head(name, camera), path_of(name)
    with as_owner(path):
        old = read(path).profile.identity
        store_identity(name, identify(head, old.description if old else ""))
        return read(path)
