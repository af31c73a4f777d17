"""A visit's id: its start in UTC to the millisecond, the camera, and the first track."""

import re
from datetime import UTC, datetime, timedelta

VISIT_ID = re.compile(r"[0-9]{8}T[0-9]{9}Z-[A-Za-z0-9_-]{1,32}-[0-9]{1,20}")

_EPOCH = datetime.fromtimestamp(0, UTC)
_MILLISECOND = timedelta(milliseconds=1)


def visit_id(start_wall_ns: int, camera: str, track: int) -> str:
    start = _EPOCH + start_wall_ns // 1_000_000 * _MILLISECOND
    return f"{start:%Y%m%dT%H%M%S}{start.microsecond // 1000:03}Z-{camera}-{track}"


def start_ms_of(visit: str) -> int:
    """Since 1970. Raises ValueError for anything but an id."""
    if not VISIT_ID.fullmatch(visit):
        raise ValueError("not the id of a visit")
    return (datetime.strptime(visit[:19], "%Y%m%dT%H%M%S%f%z") - _EPOCH) // _MILLISECOND
