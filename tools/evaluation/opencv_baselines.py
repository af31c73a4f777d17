"""OpenCV's trackers behind our own interface, to be scored beside ours."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from foveate.geometry.box import Box
from foveate.video.frame import Frame, Pixels
from foveate.vision.tracker import CameraMotion, Result, Tracker

# The settings of OpenCV's CamShift tutorial: pixels that are pale or dark have no reliable hue.
_HSV_LOWEST = np.array([0, 60, 32], np.uint8)
_HSV_HIGHEST = np.array([180, 255, 255], np.uint8)
_HUE_BINS = 180
_STOP = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 10, 1.0)


class OpenCvTracker(Tracker):
    """One of OpenCV's tracker classes, with its default parameters. When it fails, its last box stands."""

    def __init__(self, create: Callable[[], Any]) -> None:
        self._create = create

    def _start(self, frame: Frame, box: Box) -> None:
        self._tracker = self._create()
        self._box = box
        self._attempt(self._tracker.init, frame.planes[0], _whole_pixels(box, frame))

    def _step(self, frame: Frame, camera: CameraMotion) -> Result:
        found, box = (self._tracker and self._attempt(self._tracker.update, frame.planes[0])) or (False, ())
        if found:
            self._box = Box(*box)
        return Result(self._box, float(found), not found)

    def _attempt(self, call: Callable[..., Any], *arguments: Any) -> Any:
        """OpenCV raises on some tiny or flat boxes. That ends this tracker's pass, but not the others'."""
        try:
            return call(*arguments)
        except cv2.error:
            self._tracker = None
            return None


class WholeFrameCamShift(Tracker):
    """The usual recipe: convert the whole frame to HSV, back-project the hue histogram, `cv2.CamShift`."""

    def _start(self, frame: Frame, box: Box) -> None:
        x, y, w, h = self._window = _whole_pixels(box, frame)
        hsv = _hsv(frame.planes[0][y : y + h, x : x + w])
        mask = cv2.inRange(hsv, _HSV_LOWEST, _HSV_HIGHEST)
        self._hues = cv2.calcHist([hsv], [0], mask, [_HUE_BINS], [0, 180])
        cv2.normalize(self._hues, self._hues, 0, 255, cv2.NORM_MINMAX)

    def _step(self, frame: Frame, camera: CameraMotion) -> Result:
        likelihood = cv2.calcBackProject([_hsv(frame.planes[0])], [0], self._hues, [0, 180], 1)
        (_, size, _), (x, y, w, h) = cv2.CamShift(likelihood, self._window, _STOP)
        found = min(*size, w, h) > 0
        if found:
            self._window = x, y, w, h
        return Result(Box(*self._window), float(found), not found)


def _hsv(image: Pixels) -> Any:
    return cv2.cvtColor(image, cv2.COLOR_BGR2HSV)


def _whole_pixels(box: Box, frame: Frame) -> tuple[int, int, int, int]:
    x, y = min(max(round(box.x), 0), frame.width - 1), min(max(round(box.y), 0), frame.height - 1)
    right, bottom = min(round(box.x + box.w), frame.width), min(round(box.y + box.h), frame.height)
    return x, y, max(right - x, 1), max(bottom - y, 1)


OPENCV_TRACKERS: dict[str, Callable[[], Tracker]] = {
    "csrt": lambda: OpenCvTracker(cv2.TrackerCSRT.create),
    "kcf": lambda: OpenCvTracker(cv2.TrackerKCF.create),
    "mosse": lambda: OpenCvTracker(cv2.legacy.TrackerMOSSE.create),
    "opencv-camshift": WholeFrameCamShift,
}
