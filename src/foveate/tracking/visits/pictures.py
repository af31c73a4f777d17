"""Chooses the picture of each visit: the best face or, until one is seen, the best view of the body."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import ceil, sqrt
from pathlib import Path

from foveate.bus.messages import Track, Tracks
from foveate.clips.files import PICTURE_NAMES
from foveate.clips.settings import PictureSettings
from foveate.geometry.box import Box
from foveate.tracking.best_shots import FACE_SPAN, MIN_GAIN, ShotStore, face_quality
from foveate.tracking.exclusion import Exclusions, surround
from foveate.video.frame import Frame

_MIN_FACE_PX = 24
"""A smaller face tells less about who it was than the body does."""
_BODY_MARGIN = 1.15
_CUT_OFF_WEIGHT = 0.4
"""For a body that touches the picture's side or top, and so is only partly in view."""
_BORDER_SHARE = 0.01
_RETRY_NS = 200_000_000
"""The least time between two pictures of one visit, or two tries at one."""
_MAX_PER_FRAME = 2
_GRID_HEADS, _MAX_GRID = 0.75, 24

SavedQualities = dict[str, tuple[float, bool]]


@dataclass(slots=True)
class _BestSoFar:
    quality: float = 0.0
    is_face: bool = False
    next_try_ns: int = 0


class VisitPictures(ShotStore):
    """Call `consider` each frame, and `poll` regularly. A file's name is the visit's id."""

    def __init__(self, folder: Path, settings: PictureSettings, saved: SavedQualities | None = None) -> None:
        """With `saved`, the pictures from before a restart give way only to better ones."""
        super().__init__(folder, PICTURE_NAMES, settings, "pictures")
        self._best = {visit: _BestSoFar(*best) for visit, best in (saved or {}).items()}

    def saved(self) -> SavedQualities:
        return {visit: (best.quality, best.is_face) for visit, best in self._best.items()}

    def consider(
        self,
        frame: Frame,
        tracks: Tracks,
        visits: Mapping[int, str],
        saw_face: Callable[[int], bool],
        exclusions: Exclusions,
    ) -> None:
        """`visits` has every open visit, by track id. `saw_face`: a detector saw it in this frame."""
        if not self.settings.save:
            return
        self._best = {visit: self._best.get(visit) or _BestSoFar() for visit in visits.values()}
        tries = 0
        for track in tracks.tracks:
            visit = visits.get(track.id)
            if visit is None or track.state != "tracked" or tries == _MAX_PER_FRAME:
                continue
            best = self._best[visit]
            is_face = saw_face(track.id) and (track.box.h >= _MIN_FACE_PX or not track.body)
            if tracks.arrived_ns < best.next_try_ns or (best.is_face and not is_face):
                continue
            quality = face_quality(frame, track) if is_face else _body_quality(frame, track)
            if is_face == best.is_face and quality <= best.quality * MIN_GAIN:
                continue
            tries, best.next_try_ns = tries + 1, tracks.arrived_ns + _RETRY_NS
            region = track.box.scaled(FACE_SPAN) if is_face else _body_region(track)
            heads = surround(track.box) if is_face else _heads_over(region, track.box)
            if exclusions.in_force and any(map(exclusions.test_for(frame, tracks.arrived_ns), heads)):
                continue
            if self.put(f"{visit}.jpg", frame, region, first=not best.quality):
                best.quality, best.is_face = float(quality), bool(is_face)


def _body_region(track: Track) -> Box:
    return track.body.scaled(_BODY_MARGIN) if track.body else track.box.scaled(FACE_SPAN)


def _body_quality(frame: Frame, track: Track) -> float:
    body, border = track.body or track.box, _BORDER_SHARE * frame.width
    whole = min(body.x, body.y, frame.width - body.x - body.w) > border
    return sqrt(body.area) * track.score * (1.0 if whole else _CUT_OFF_WEIGHT)


def _heads_over(region: Box, head: Box) -> Iterator[Box]:
    """The person's own head, and a grid of the places where another's would show in the region."""
    yield head
    width, height = region.w + head.w, region.h + head.h
    columns = min(ceil(width / (_GRID_HEADS * max(head.w, 1))), _MAX_GRID)
    rows = min(ceil(height / (_GRID_HEADS * max(head.h, 1))), _MAX_GRID)
    x, y = region.centre
    for row in range(rows + 1):
        for column in range(columns + 1):
            yield Box.around(
                x + (column / columns - 0.5) * width, y + (row / rows - 0.5) * height, head.w, head.h
            )
