"""Where the store is, and each visit's picture and clip.

A visit has a picture or a clip for as long as the file of its id exists, so the store need not be told.
"""

import re
from pathlib import Path

VISIT_ID = re.compile(r"\d{8}T\d{9}Z-[A-Za-z0-9_-]{1,32}-\d{1,20}")
"""The start in UTC to the millisecond, the camera, and the first track."""


def store_path(state_dir: Path) -> Path:
    return state_dir / "visits" / "visits.sqlite"


def picture_path(state_dir: Path, visit: str) -> Path:
    return state_dir / "visits" / "pictures" / f"{visit}.jpg"


def clip_path(state_dir: Path, visit: str) -> Path:
    return state_dir / "visits" / "clips" / f"{visit}.mp4"
