"""The interface of every single-target tracker."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from foveate.geometry.box import Box
from foveate.video.frame import Frame, Pixels, TornFrameError


class Result(NamedTuple):
    """Where the target is in one frame. The fields from `rho` on are set by the methods that have them."""

    box: Box
    """The best estimate, even when lost."""
    score: float
    lost: bool
    rho: float | None = None
    phi: float | None = None
    gamma: float | None = None
    angle_deg: float | None = None
    axes_px: tuple[float, float] | None = None
    """The length and width of the method's ellipse."""
    iterations: int | None = None
    confirmed: bool = False
    """The detector saw a face at the box in this frame."""


class Detection(NamedTuple):
    box: Box
    score: float


class CameraMotion(NamedTuple):
    """How the camera's own motion moved the target in the picture since the last frame."""

    dx_px: float = 0.0
    dy_px: float = 0.0
    scale: float = 1.0


STILL = CameraMotion()


class Tracker(ABC):
    """Follows one target. If a frame turns out torn, TornFrameError leaves the tracker as it was."""

    _started = False

    def init(self, image: Pixels | Frame, box: Sequence[float]) -> None:
        """Start on the target in `box`, which is (x, y, w, h) in pixels."""
        frame = _as_frame(image)
        self._start(frame, _checked(box, frame))
        self._started = True

    def update(self, image: Pixels | Frame, camera: CameraMotion = STILL, *, defer: bool = False) -> Result:
        """Find the target in the next image. With `defer`, pass the result on and then call `settle`."""
        if not self._started:
            raise RuntimeError("the tracker has no target yet: call init first")
        if not (all(map(math.isfinite, camera)) and camera.scale > 0):
            raise ValueError(f"the camera's motion must be finite, with a positive scale, not {camera}")
        frame = _as_frame(image)
        result = self._step(frame, camera)
        if not defer:
            with suppress(TornFrameError):
                self.settle(frame)
        return result

    def settle(self, frame: Frame) -> None:  # noqa: B027
        """Update the model from the frame of the last `update`. TornFrameError loses only that update."""

    @abstractmethod
    def _start(self, frame: Frame, box: Box) -> None: ...

    @abstractmethod
    def _step(self, frame: Frame, camera: CameraMotion) -> Result: ...


def _as_frame(image: Pixels | Frame) -> Frame:
    return image if isinstance(image, Frame) else Frame.from_bgr(image)


def _checked(values: Sequence[float], frame: Frame) -> Box:
    if len(values) != 4:
        raise ValueError(f"a box is (x, y, w, h), not {values}")
    box = Box(*map(float, values))
    if not all(map(math.isfinite, box)):
        raise ValueError(f"a box is four finite numbers, not {tuple(box)}")
    if not (box.w > 0 and box.h > 0 and box.shared_area(frame.bounds) > 0):
        raise ValueError(f"the box {tuple(box)} covers no part of the {frame.width}×{frame.height} picture")
    return box
