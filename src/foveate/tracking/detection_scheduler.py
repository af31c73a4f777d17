"""When, where and how closely one camera's picture is searched, within a budget of pixels a second."""

from math import ceil, inf, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.bus.messages import Detected, Detections
from foveate.geometry.box import Box
from foveate.geometry.zones import Zone
from foveate.tracking.attention import Attention, brightness, cells_under, changed, hull
from foveate.tracking.exclusion import Exclusions, without_excluded
from foveate.tracking.scan import SURE_SCORE
from foveate.tracking.steady_scene import SteadyScene
from foveate.video.frame import Frame
from foveate.vision.detector import BodyDetector, Detector
from foveate.vision.detectors.preprocess import MAX_ENLARGEMENT
from foveate.vision.tracker import Detection

OVERVIEW_PIXELS, OVERVIEW_S = 90_000, 0.125
"""The size of the whole picture in an overview, and their interval. Often beats large, for keeping ids."""
STEADY_S, _MAX_STEADY_S = 0.375, 0.48
"""Their interval in a steady scene, and its limit when frames are few. Association takes someone who is
undetected for 0.5 s to be hidden."""
STILL_S, WHOLE_S = 0.5, 2.0
"""How often the people in a still picture are searched for, and how often all of any picture is."""
IDLE_WHOLE_S = 5.9
"""The latter while only keyframes are decoded. It finds someone who came too slowly to show as a change."""
FACE_SEARCH_S = 0.75
"""How often an overview includes a search for faces."""
CLOSE_PIXELS_PER_S, CLOSE_PIXELS = 120_000, 60_000
"""The budget for closer looks, and about the most that one takes."""
MAX_SAVED_PIXELS = 1_200_000
"""Unspent budget is kept for one sweep of the picture, but no more than this, which is enough for 1080p."""
_SWEEP_OVERLAP = 1.4
_STEADY_SWEEP_S = 2.0
"""While someone is steady, the interval of close looks that are not urgent."""

_CALL_PIXELS = 5_000
"""What a call of the detector costs, whatever the size."""
_BLOCK_PX = 32
"""The detector works in blocks of this side. A long side is stretched a little to fill its last."""
_MIN_SCORE = 0.2
_CLOSE_DISCOUNT = 1.35
"""A close look has more chances to be wrong, so its scores are raised to this power."""
_EDGE_PX = 3
_MARGIN_PX = 20
"""Around a change, in the detector's pixels. Only a part of a person may have changed."""
_HEAD_WIDTHS = 1.2
"""A face ends within this many of the body's widths from its top."""
_OCCUPIED_S, _OCCUPIED_SCORE = 0.6, 0.3
_SMALL_SHARE = 0.2
"""Without bodies, more of the picture than this is searched half as often."""


class _Search(NamedTuple):
    bodies: list[Detection]
    faces: list[Detection] | None
    """None if they were not searched for."""
    scale: float
    region: Box | None = None


class DetectionScheduler:
    """It counts pixels and the frames' own times, never the clock, so that runs are repeatable."""

    def __init__(self, faces: Detector, bodies: BodyDetector | None = None) -> None:
        """Without `bodies`, only faces are searched for."""
        self._faces, self._bodies = faces, bodies
        self._picture = Box(0, 0, 0, 0)
        self._zones: list[Zone] = []
        self._idle = False
        self._time_s = self._overview_due_s = self._refresh_due_s = self._whole_due_s = inf

    @property
    def due_s(self) -> float:
        """The time of the first frame that `search` would read."""
        return -inf if self._time_s == inf else min(self._overview_due_s, self._close_look_due_s)

    def due(self, t_ns: int) -> bool:
        """Whether `search` would read the frame of this time."""
        return not self._time_s <= t_ns / 1e9 < self.due_s

    def search(
        self,
        frame: Frame,
        number: int,
        t_ns: int,
        exclusions: Exclusions | None = None,
        *,
        idle: bool = False,
    ) -> list[Detections]:
        """The result of each search that is due, often none, without those whom `exclusions` withhold.

        While the camera is `idle`, what has not changed is searched more rarely. After TornFrameError the
        search is still due.
        """
        self._idle = idle
        exclusions = exclusions or Exclusions()
        blind = exclusions.covers_all(t_ns)
        if blind or exclusions.in_force != self._zones:
            self._zones, self._time_s = exclusions.in_force, inf  # Whoever was withheld may not be now.
        messages = []
        for bodies, faces, scale, region in [] if blind else self._searches(frame, t_ns / 1e9):
            detector = self._bodies if self._bodies and faces is None else self._faces
            faces = faces or []
            if self._zones:
                excluded = exclusions.test_for(frame, t_ns)
                bodies, faces = without_excluded(bodies, faces, excluded, frame.pixel_aspect)
            messages.append(
                Detections(
                    t_ns=t_ns,
                    frame=number,
                    width=frame.width,
                    height=frame.height,
                    detector=detector.name,
                    faces=[Detected(*face) for face in faces],
                    bodies=[Detected(*body) for body in bodies],
                    region=region,
                    scale=scale,
                )
            )
        return messages

    def _searches(self, frame: Frame, time_s: float) -> list[_Search]:
        if time_s < self._time_s or self._picture != frame.bounds:
            self._start(frame, time_s)
        searches = []
        if time_s >= self._overview_due_s:
            searches += self._overview(frame, time_s)
            self._overview_due_s = max(self._overview_due_s + OVERVIEW_S, time_s + OVERVIEW_S / 2)
        if time_s >= self._close_look_due_s and (searches or not self._idle):
            searches.append(self._close_look(frame, time_s))
        if any(found.faces or any(body.score >= SURE_SCORE for body in found.bodies) for found in searches):
            self._refresh_due_s = min(self._refresh_due_s, time_s + STILL_S)
        self._time_s = time_s
        return searches

    def _start(self, frame: Frame, time_s: float) -> None:
        self._cells = brightness(frame)
        """As they were when last searched."""
        self._picture = frame.bounds
        self._scale = min(sqrt(OVERVIEW_PIXELS / (self._picture.area * frame.pixel_aspect)), MAX_ENLARGEMENT)
        self._attention = Attention(self._cells.shape, self._picture, self._scale)
        self._scene = SteadyScene(self._picture, self._scale)
        self._time_s = self._overview_due_s = time_s
        self._overview_s = self._close_look_s = -inf
        self._wanted_s = inf
        """From when a close look is wanted, if the budget allows."""
        self._close_due_s = self._faces_due_s = self._refresh_due_s = self._whole_due_s = -inf
        self._occupied: list[tuple[Box, float]] = []
        self._overviews = self._close_looks = 0

    def _overview(self, frame: Frame, time_s: float) -> list[_Search]:
        if self._faces.name == "colour":
            # It is cheap, and nothing else finds a face again after the paper's tracker has failed.
            return [_Search([], self._faces.search(frame), self._scale)]
        cells = brightness(frame)
        moving = changed(self._cells, cells)
        whole_due_s = self._whole_due_s + self._idle * (IDLE_WHOLE_S - WHOLE_S)
        if not (moving.any() or time_s >= (whole_due_s if self._idle else self._refresh_due_s)):
            return []
        steady = self._scene.explains(self._cells, cells, time_s)
        with_faces = time_s >= self._faces_due_s
        if not with_faces and (self._bodies is None or (steady and self._can_wait(time_s))):
            return []
        region = self._region(moving) if time_s < whole_due_s else self._picture
        bodies = self._detect(frame, region, self._scale, self._overviews)
        heads = self._around_heads(bodies, frame.pixel_aspect) if steady and region != self._picture else None
        faces = self._faces.search(frame, heads or region) if with_faces else None

        self._cells, self._overview_s = cells, time_s
        self._overviews += 1
        self._occupied = [(box, s) for box, s in self._occupied if time_s - s < _OCCUPIED_S]
        self._occupied += [(box, time_s) for box, score in bodies if score >= _OCCUPIED_SCORE]
        self._occupied += [(box, time_s) for box, _ in faces or ()]
        if region == self._picture:
            self._whole_due_s = time_s + WHOLE_S
        self._refresh_due_s = self._whole_due_s
        if self._bodies is None:
            self._faces_due_s = time_s + 1.5 * OVERVIEW_S * (region.area > _SMALL_SHARE * self._picture.area)
        elif with_faces:
            self._faces_due_s = time_s + FACE_SEARCH_S - OVERVIEW_S / 2
        self._attention.note_change(moving, bodies + self._scene.people)
        self._attention.note_people(bodies)
        self._scene.note_overview(bodies, time_s)
        self._plan_close_look()
        return [_Search(bodies, faces, self._scale)]

    def _can_wait(self, time_s: float) -> bool:
        """Whether a steady scene's overview can be left to a later frame."""
        waited_s, interval_s = time_s - self._overview_s, time_s - self._time_s
        return waited_s < min(STEADY_S - OVERVIEW_S / 2, _MAX_STEADY_S - interval_s)

    def _region(self, moving: NDArray[np.bool_]) -> Box:
        """Where someone was lately, or something has changed. The rest was empty, and still is."""
        marked = moving.copy()
        for box, _ in self._occupied:
            marked[cells_under(box, self._picture, marked.shape)] = True
        return hull(marked, self._picture, _MARGIN_PX / self._scale) if marked.any() else self._picture

    def _around_heads(self, bodies: list[Detection], pixel_aspect: float) -> Box | None:
        """Where these people's faces can be."""
        marked = np.zeros(self._cells.shape, np.bool_)
        for box, score in bodies:
            if score >= SURE_SCORE:
                top = box._replace(h=min(box.h, _HEAD_WIDTHS * box.w * pixel_aspect))
                marked[cells_under(top, self._picture, marked.shape)] = True
        return hull(marked, self._picture, _MARGIN_PX / 2 / self._scale) if marked.any() else None

    @property
    def _close_look_due_s(self) -> float:
        return max(self._close_due_s, self._wanted_s) if self._bodies else inf

    def _plan_close_look(self) -> None:
        if not self._attention.wanted:
            self._wanted_s = inf
        elif self._scene.people and not self._attention.urgent:
            self._wanted_s = self._close_look_s + _STEADY_SWEEP_S
        else:
            self._wanted_s = -inf

    def _close_look(self, frame: Frame, time_s: float) -> _Search:
        region, scale, _ = look = self._attention.best_look(CLOSE_PIXELS)
        found = self._detect(frame, region, scale, self._close_looks)
        cut_off = [body for body in found if self._cut_off(body.box, region, scale)]
        whole = [body for body in found if body not in cut_off]
        bodies = [Detection(box, score**_CLOSE_DISCOUNT) for box, score in whole]

        self._scene.note_close_look(whole, time_s)
        self._attention.note_look(look, whole)
        self._attention.note_cut_off(look, cut_off)
        self._close_looks, self._close_look_s = self._close_looks + 1, time_s
        self._plan_close_look()
        across, down = (ceil(side / _BLOCK_PX) for side in _size(frame, region, scale))
        saved = min(_SWEEP_OVERLAP * self._attention.sweep_pixels, MAX_SAVED_PIXELS)
        cost_s = (across * down * _BLOCK_PX**2 + _CALL_PIXELS) / CLOSE_PIXELS_PER_S
        self._close_due_s = max(self._close_due_s, time_s - saved / CLOSE_PIXELS_PER_S) + cost_s
        return _Search(bodies, None, scale, region)

    def _detect(self, frame: Frame, region: Box, scale: float, count: int) -> list[Detection]:
        if self._bodies is None:
            return []
        found = self._bodies.detect(frame, region, *_size(frame, region, scale), mirrored=count % 2 == 1)
        return [body for body in found if body.score >= _MIN_SCORE]

    def _cut_off(self, box: Box, region: Box, scale: float) -> bool:
        """Whether the box reaches an edge of the region beyond which the picture goes on."""
        edge = _EDGE_PX / scale
        grown = Box(box.x - edge, box.y - edge, box.w + 2 * edge, box.h + 2 * edge)
        return grown.shared_area(region) < grown.shared_area(self._picture) * 0.9999


def _size(frame: Frame, region: Box, scale: float) -> tuple[int, int]:
    width, height = (
        round(side / _BLOCK_PX) * _BLOCK_PX if side > 6 * _BLOCK_PX else max(round(side), 1)
        for side in (region.w * frame.pixel_aspect * scale, region.h * scale)
    )
    return width, height
