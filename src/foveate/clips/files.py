"""Where a visit's picture and clip lie. They are found by the visit's id, so no index can go stale."""

import os
from itertools import count, takewhile
from pathlib import Path

VISIT_ID = r"[A-Za-z0-9_-]{1,100}"
"""A regular expression for ids that are safe in a path."""
PICTURE_NAMES, CLIP_NAMES = "????????T*.jpg", "????????T*.mp4"
"""Other files in the folders are left alone."""
COPY_MARK = ".h264-"
"""In the name of a copy that was converted for browsers."""


def pictures_folder(state_dir: Path, camera: str) -> Path:
    return state_dir / "pictures" / camera


def clips_folder(state_dir: Path, camera: str) -> Path:
    return state_dir / "clips" / camera


def picture_of(state_dir: Path, camera: str, visit: str) -> Path | None:
    path = pictures_folder(state_dir, camera) / f"{visit}.jpg"
    return path if _has_content(path) else None


def clips_of(state_dir: Path, camera: str, visit: str) -> list[Path]:
    """The parts of the visit's clip, in order. There is nearly always one, or none."""
    return parts_in(clips_folder(state_dir, camera), visit)


def parts_in(folder: Path, visit: str) -> list[Path]:
    return list(takewhile(_has_content, (part_path(folder, visit, part) for part in count(1))))


def part_path(folder: Path, visit: str, part: int) -> Path:
    return folder / (f"{visit}.mp4" if part == 1 else f"{visit}.{part}.mp4")


def make_folder(folder: Path) -> None:
    """A camera's folder and its parent. The service's group may see which files exist, but not read them."""
    mode = 0o750 if "STATE_DIRECTORY" in os.environ else 0o700
    for level in folder.parent, folder:
        level.mkdir(mode, parents=True, exist_ok=True)


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags, 0o600)


def _has_content(path: Path) -> bool:
    try:
        return path.stat().st_size > 0
    except OSError:
        return False
