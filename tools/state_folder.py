"""Finds the state folder that a command should read."""

import os
from contextlib import suppress
from pathlib import Path

from foveate import paths
from foveate.bus.client import ask
from foveate.bus.requests import Status
from foveate.errors import FoveateError
from foveate.tools.service_files import SERVICE_STATE_DIR


def state_dir_holding(name: str) -> tuple[Path, bool]:
    """FOVEATE_STATE_DIR, or the running daemon's, or else the one in which `name` was written last.

    The second value says whether it has that folder.
    """
    own = paths.state_dir()
    if os.environ.get("FOVEATE_STATE_DIR"):
        folders = [own]
    else:
        folders = [own, own / "demo", SERVICE_STATE_DIR]
        with suppress(FoveateError):
            folders = [Path(ask(Status())["state_dir"])]
    written: dict[Path, float] = {}
    for folder in folders:
        try:
            written[folder] = (folder / name).stat().st_mtime
        except PermissionError:
            written[folder] = 0  # Opening it will say whom to ask.
        except OSError:
            continue
    return max(written, key=written.__getitem__, default=folders[0]), bool(written)
