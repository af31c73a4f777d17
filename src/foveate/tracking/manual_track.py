"""The track of whatever a user drew a box around."""

from collections.abc import Callable

from foveate.geometry.box import Box
from foveate.tracking.tracklet import BoxWarp, Tracklet
from foveate.video.frame import Frame
from foveate.vision.tracker import Result, Tracker


def clip_to_picture(box: Box, width: int, height: int) -> Box | None:
    """The part of `box` in a picture of this size. None if that is less than a pixel wide or high."""
    left, top = max(box.x, 0), max(box.y, 0)
    part = Box(left, top, min(box.x + box.w, width) - left, min(box.y + box.h, height) - top)
    return part if part.w >= 1 and part.h >= 1 else None


class ManualTrack:
    """Starts at the first `step`, and lasts for as long as it is stepped."""

    def __init__(self, number: int, box: Box, new_tracker: Callable[[], Tracker]) -> None:
        self.id = number
        self._box = box
        self._new_tracker = new_tracker
        self._tracklet: Tracklet | None = None

    def warp(self, warp: BoxWarp) -> None:
        self._box = warp(self._box) or self._box
        if self._tracklet:
            self._tracklet.warp(warp)

    def restart_tracker(self) -> None:
        self._tracklet = None

    def step(self, frame: Frame, time_s: float) -> Result | None:
        """None if the box has left the picture before a tracker could start on it."""
        if self._tracklet:
            self._tracklet.update(frame, time_s)
        elif self._box.shared_area(frame.bounds):
            self._tracklet = Tracklet(self._new_tracker(), frame, self._box, 1.0, time_s)
        else:
            return None
        self._box = self._tracklet.box
        return self._tracklet.result

    def learn(self, frame: Frame) -> None:
        """Update the tracker's model from the frame of the last step."""
        if self._tracklet:
            self._tracklet.settle(frame)
