"""Reads from an MP4's header whether browsers play it, without loading FFmpeg."""

import struct
from pathlib import Path

_HEAD_BYTES = 1 << 16
_BROWSER_PROFILES = (66, 77, 88, 100)
"""Baseline, Main, Extended and High: those of H.264 with 8 bits and 4:2:0."""
_MAX_BOXES = 16


def plays_in_browsers(clip: Path) -> bool:
    """For our own clips, whose `moov` box is among the first few. Raises OSError."""
    with clip.open("rb") as file:
        offset = 0
        for _ in range(_MAX_BOXES):
            file.seek(offset)
            if len(head := file.read(_HEAD_BYTES)) < 16:
                break
            size, kind, large_size = struct.unpack_from(">I4sQ", head)
            if kind == b"moov":
                _, found, record = head[:size].partition(b"avcC")
                return bool(found) and len(record) > 1 and record[1] in _BROWSER_PROFILES
            offset += large_size if size == 1 else size
    return False
