"""Who may read the passwords, and what the service's user may open. Root's own rights show neither."""

import grp
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from foveate.config import Camera, Config
from foveate.tools import installer
from foveate.tools.setup.checks.finding import Finding
from foveate.video.source import parse_source
from foveate.vision.detectors.model_files import person_model

_SERVICE_GROUPS = (installer.USER, "video", "dialout")
_READ_AND_WRITE = 0o6


def check_secrecy(path: Path, config: Config) -> Iterator[Finding]:
    """A password that came from a `password_file` is not in the config's text."""
    text = path.read_text(errors="replace")
    has_password = any(
        (camera.password and "password_file" not in text)
        or ((url := parse_source(camera.source).url) and url.has_login)
        or ((head := camera.ptz_address) and head.password and not camera.password)
        or ((url := camera.program.address) and url.has_login)
        or (camera.program.stream_key and "stream_key_file" not in text)
        for camera in config.cameras.values()
    )
    has_password |= any(
        secret and secret in text
        for alert in config.alerts.values()
        for secret in (alert.token, alert.password, alert.url if alert.has_secret_url else None)
    )
    if has_password and path.stat().st_mode & stat.S_IROTH:
        yield Finding(
            "permissions", "warning", f"anyone may read the password in {path}. Run `chmod o-r` on it."
        )


def check_for_service(camera: Camera, config: Config) -> Iterator[Finding]:
    source, head = camera.source_address, camera.ptz_address
    wanted = {source.location: "video"} if source.kind == "device" else {}
    if head and head.device:
        wanted.setdefault(head.device, "dialout")
    for device, group in wanted.items():
        with suppress(OSError):  # A device that is missing has a finding of its own.
            if not _open_to_service(Path(device).stat()):
                yield Finding(
                    "permissions",
                    "failed",
                    f"the service's user may not open {device}. Give it to the group {group}, with mode"
                    " 0660, in a udev rule.",
                )
    files = [source.location if source.is_file else None, camera.video.ca_file, camera.program.ca_file]
    if config.detection.person_model:
        files.append(str(person_model(config.detection.person_model)))
    for path in (Path(os.path.realpath(file)) for file in files if file):
        if any(map(path.is_relative_to, installer.SANDBOX_HIDDEN_DIRS)):
            yield Finding(
                "permissions", "failed", f"the service cannot see {path}. Move it to /etc/foveate or /srv."
            )


def _open_to_service(status: os.stat_result) -> bool:
    ours = any(group.gr_gid == status.st_gid and group.gr_name in _SERVICE_GROUPS for group in grp.getgrall())
    return (status.st_mode >> 3 if ours else status.st_mode) & _READ_AND_WRITE == _READ_AND_WRITE
