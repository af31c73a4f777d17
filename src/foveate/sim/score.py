"""How well the camera was pointed, judged by ground truth."""

import math
from collections.abc import Sequence

from foveate.geometry.view import separation_deg
from foveate.sim.camera import Truth
from foveate.sim.optics import Aim, Optics


class Score:
    """Pointing error and the share of frames with the face in the picture's middle third.

    Only the scene's first person counts, so that a passer-by cannot flatter it.
    """

    def __init__(self, optics: Optics) -> None:
        self._optics = optics
        self.frames = self._centred = 0
        self._squares_deg2 = 0.0

    def add(self, truths: Sequence[Truth], aim: Aim) -> None:
        self.frames += 1
        if not truths:
            return
        face = truths[0]
        self._squares_deg2 += separation_deg((face.pan_deg, face.tilt_deg), (aim.pan_deg, aim.tilt_deg)) ** 2
        if face.box:
            self._centred += self._optics.off_centre(*face.box.centre) <= 1 / 6

    @property
    def centred_share(self) -> float:
        return self._centred / max(self.frames, 1)

    @property
    def rms_deg(self) -> float:
        return math.sqrt(self._squares_deg2 / max(self.frames, 1))
