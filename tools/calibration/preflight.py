"""What can be found wrong before the head moves."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from foveate import paths
from foveate.bus.client import NoDaemonError, ask
from foveate.bus.requests import Status
from foveate.calibration import path_of
from foveate.config import Camera
from foveate.errors import FoveateError, UsageError
from foveate.ptz.address import PtzAddress, parse_ptz
from foveate.ptz.connect import check_reachable
from foveate.tools.service_files import SERVICE_CONFIG, SERVICE_STATE_DIR, as_owner
from foveate.video.source import check_source


def store_for(config: Path) -> None:
    """A calibration for the service's config goes where the service looks for it."""
    if config.resolve() == SERVICE_CONFIG.resolve():
        os.environ.setdefault("FOVEATE_STATE_DIR", str(SERVICE_STATE_DIR))


def real_head(name: str, camera: Camera) -> PtzAddress:
    head = camera.ptz_address
    if head is None:
        raise UsageError(f"camera {name} has no head to calibrate. Give it one with `ptz` or --ptz.")
    if not head.driver.physical:
        raise UsageError(f"camera {name} is steered by cropping its picture, which needs no calibration.")
    return head


def checked_head(name: str, camera: Camera) -> PtzAddress:
    head, source = real_head(name, camera), camera.source_address
    check_source(source)
    if source.is_file:
        raise UsageError(f"{source} is a file. Calibration needs the live picture of the head that it turns.")
    check_reachable(head)
    _check_free(name, head)
    _check_writable(path_of(name))
    return head


def _check_free(name: str, head: PtzAddress) -> None:
    """Heads on one serial line, or with one UDP reply port, have a single owner."""
    with suppress(NoDaemonError):
        status = ask(Status())
        for held in status["cameras"]:
            other = parse_ptz(held["ptz"])
            if other and other.link_key(other.endpoint) == head.link_key(head.endpoint):
                how = (
                    f"`sudo systemctl stop foveate`, then `sudo foveate calibrate {SERVICE_CONFIG} --camera"
                    f" {name}`, then `sudo systemctl start foveate`"
                    if paths.running_daemon_dir() == paths.SERVICE_RUNTIME_DIR
                    else "stop it, calibrate, and start it again"
                )
                raise FoveateError(
                    f"the daemon (process {status['pid']}) holds the link to {head.endpoint}: {how}."
                )


def _check_writable(path: Path) -> None:
    folder = path.parent
    try:
        with as_owner(path):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise FoveateError(
            f"cannot store a calibration in {folder}: {error.strerror}. Use sudo for the service's"
            " camera, or set FOVEATE_STATE_DIR."
        ) from None
