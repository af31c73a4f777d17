"""A tracklet: one run of a single-target tracker, on a head or on a box that a user drew."""

from collections.abc import Callable
from math import hypot

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.vision.tracker import STILL, CameraMotion, Result, Tracker

BoxWarp = Callable[[Box], Box | None]
"""Maps the box of a still object through the camera's motion. None if it ends up behind the camera."""


class Tracklet:
    def __init__(self, tracker: Tracker, frame: Frame, box: Box, score: float, time_s: float) -> None:
        tracker.init(frame, box)
        self.result = Result(box, score, lost=False, confirmed=True)
        self.box = box
        """The result's box, moved along with the camera since."""
        self.confirmed_s = time_s
        """When a detector last saw a face here."""
        self.face = box
        """The box of that face, moved along with the camera since."""
        self._tracker = tracker

    def warp(self, warp: BoxWarp) -> None:
        self.box = warp(self.box) or self.box
        self.face = warp(self.face) or self.face

    def confirm(self, face: Box, time_s: float) -> None:
        """A detector has seen `face` at this tracker's box."""
        self.face, self.confirmed_s = face, time_s

    def update(self, frame: Frame, time_s: float) -> None:
        before, camera = self.result.box, STILL
        if self.box != before:
            (x, y), (carried_x, carried_y) = before.centre, self.box.centre
            camera = CameraMotion(carried_x - x, carried_y - y, self.box.w / before.w)
        self.result = self._tracker.update(frame, camera, defer=True)
        self.box = self.result.box
        if self.result.confirmed:
            self.confirm(self.box, time_s)

    def settle(self, frame: Frame) -> None:
        """Let the tracker learn from the frame of the last `update`, once its result has been passed on."""
        self._tracker.settle(frame)


def overlap(a: Box, b: Box) -> float:
    """The share of the smaller box that lies in the other."""
    return a.shared_area(b) / min(a.area, b.area)


def normalised_distance(a: Box, b: Box) -> float:
    """The distance between the centres, in mean face widths across and mean face heights down."""
    across = (2 * (a.x - b.x) + a.w - b.w) / (a.w + b.w)
    down = (2 * (a.y - b.y) + a.h - b.h) / (a.h + b.h)
    return hypot(across, down)
