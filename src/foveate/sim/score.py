"""How well the camera was pointed, judged by ground truth."""

import math
from collections.abc import Sequence

from foveate.geometry.view import separation_deg
from foveate.sim.camera import Truth
from foveate.sim.optics import Aim, Optics


def error_deg(truth: Truth, aim: Aim) -> float:
    """The angle between the optical axis and a face."""
    return separation_deg((truth.pan_deg, truth.tilt_deg), (aim.pan_deg, aim.tilt_deg))


def in_middle_third(truth: Truth, optics: Optics) -> bool:
    """Whether the middle of a face is in the picture's middle third, both across and down."""
    if truth.box is None:
        return False
    x, y = truth.box.centre
    return abs(x / optics.width - 0.5) <= 1 / 6 and abs(y / optics.height - 0.5) <= 1 / 6


class Score:
    """Only the scene's first person counts, so that a passer-by cannot flatter it."""

    def __init__(self, optics: Optics) -> None:
        self._optics = optics
        self.frames = self._centred = 0
        self._squares_deg2 = 0.0

    def add(self, truths: Sequence[Truth], aim: Aim) -> None:
        self.frames += 1
        if truths:
            self._centred += in_middle_third(truths[0], self._optics)
            self._squares_deg2 += error_deg(truths[0], aim) ** 2

    @property
    def centred_share(self) -> float:
        return self._centred / max(self.frames, 1)

    @property
    def rms_deg(self) -> float:
        return math.sqrt(self._squares_deg2 / max(self.frames, 1))
