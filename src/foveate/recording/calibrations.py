"""The calibrations that go into a recording's manifest."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from foveate.calibration.store import path_of, read
from foveate.errors import FoveateError


def stored(state_dir: Path, cameras: Iterable[str]) -> dict[str, Any]:
    """Those that can be read. A missing or faulty one is for control to report."""
    found = {}
    for camera in cameras:
        with suppress(FoveateError):
            found[camera] = msgspec.to_builtins(read(state_dir.joinpath(*path_of(camera).parts[-2:])))
    return found
