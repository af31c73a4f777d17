"""Pictures out of a recording, each with the tracks of that very frame."""

from collections.abc import Iterable
from typing import NamedTuple

from foveate.bus.messages import Tracks
from foveate.recording.format import Picture
from foveate.recording.reader import Selection
from foveate.recording.recording import Recording

_SEARCH_WINDOWS_NS = (1_000_000_000, 15_000_000_000)  # The longer one is for few pictures a second.

MAX_TRACK_DELAY_NS = 1_000_000_000
"""A frame's tracks follow it within this time."""


class Still(NamedTuple):
    time_ns: int
    picture: Picture
    tracks: Tracks | None


def stills(recording: Recording, camera: str, times_ns: Iterable[int]) -> list[Still]:
    """The last picture up to each of the times, and none twice."""
    if f"picture/{camera}/" not in recording.contents.counts:
        return []
    found = (_still(recording, camera, time_ns) for time_ns in times_ns)
    return list({still.time_ns: still for still in found if still}.values())


def _still(recording: Recording, camera: str, time_ns: int) -> Still | None:
    for window_ns in _SEARCH_WINDOWS_NS:
        before = Selection((f"picture/{camera}/",), max(0, time_ns - window_ns), time_ns)
        last = max(recording.records(before), key=lambda record: record.time_ns, default=None)
        if last and isinstance(picture := recording.typed(last), Picture):
            after = Selection((f"track/{camera}/",), last.time_ns, last.time_ns + MAX_TRACK_DELAY_NS)
            messages = map(recording.typed, recording.records(after))
            same = (m for m in messages if isinstance(m, Tracks) and m.frame == picture.frame)
            return Still(last.time_ns, picture, next(same, None))
    return None
