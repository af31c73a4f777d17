"""The video devices and serial ports of this machine, listed without opening any."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from serial.tools import list_ports

DEV = Path("/dev")


class SerialDevice(NamedTuple):
    path: str
    is_adapter: bool
    """A USB adapter. Other ports are mostly consoles, modems and microcontrollers."""


def video_paths() -> list[str]:
    paths = sorted(DEV.glob("video[0-9]*"), key=lambda path: (len(path.name), path.name))
    return [lasting_name(str(path)) for path in paths]


def serial_devices() -> list[SerialDevice]:
    return [
        SerialDevice(lasting_name(port.device), port.name.startswith("ttyUSB"))
        for port in sorted(list_ports.comports())
    ]


def lasting_name(device: str) -> str:
    """udev's link to the device, which stays the same when devices are numbered afresh."""
    if Path(device).is_symlink():
        return device  # The user's own choice of such a name.
    real = os.path.realpath(device)
    for kind in ("v4l", "serial"):
        by_id, by_path = (
            {os.path.realpath(link): str(link) for link in sorted((DEV / kind / folder).glob("*"))}
            for folder in ("by-id", "by-path")
        )
        # Twins without serial numbers share one id, and either may get it. Then only the socket tells.
        links = by_path | by_id if by_id.keys() >= by_path.keys() else by_id | by_path
        if real in links:
            return links[real]
    return device


def is_pseudo_terminal(device: str) -> bool:
    return os.path.realpath(device).startswith("/dev/pts/")


def holder(device: str) -> str | None:
    """Another process that has the device open. Only root sees those of other users."""
    real = os.path.realpath(device)
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if int(process.name) != os.getpid() and real in map(_target, (process / "fd").iterdir()):
                return f"{(process / 'comm').read_text(errors='replace').strip()} (process {process.name})"
    return None


def _target(link: Path) -> str | None:
    with suppress(OSError):
        return str(link.readlink())
    return None
