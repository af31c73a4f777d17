"""How well a camera was pointed, and how calm its motion was, by ground truth."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from foveate.control.settings import FOVEA
from foveate.geometry.view import separation_deg
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim

REVERSAL_DEG = 0.15
"""The least travel before and after a turn of direction that counts."""
SMOOTHING_S = 0.1
_STEP_S = 0.01


class Sample(NamedTuple):
    """The head and the first person at one moment: the present, not what the late picture shows."""

    t_s: float
    aim: Aim
    pan_deg: float
    tilt_deg: float
    off_centre: float | None = None
    """The face's larger distance from the centre, in picture widths or heights. None outside the picture."""
    present: bool = True
    """False while real video has no label for the person."""

    @property
    def error_deg(self) -> float:
        return separation_deg((self.aim.pan_deg, self.aim.tilt_deg), (self.pan_deg, self.tilt_deg))

    @property
    def in_fovea(self) -> bool:
        return self.error_deg <= FOVEA * self.aim.view_deg

    @property
    def held(self) -> bool:
        return self.off_centre is not None and self.off_centre <= 0.25


def samples_at(camera: SimulatedCamera, t_s: float, aim: Aim) -> Iterator[Sample]:
    """One, or none in an empty scene."""
    for truth in camera.truth(t_s, aim)[:1]:
        off_centre = camera.optics.off_centre(*truth.box.centre) if truth.box else None
        yield Sample(t_s, aim, truth.pan_deg, truth.tilt_deg, off_centre, truth.present)


class Measures(Struct, frozen=True, kw_only=True):
    frames: int
    """Those in which the person is present. The error and the shares are taken over them."""
    rms_deg: float
    """Between the optical axis and the face."""
    fovea_share: float
    """The share of the time with the face in the fovea."""
    held_share: float
    """The same for the middle half of the picture's width and height."""
    in_picture_share: float
    pan_reversals: int
    tilt_reversals: int
    acceleration: float
    """The RMS of the pan's, in view widths per second squared."""


def measure(samples: Sequence[Sample]) -> Measures:
    present = [sample for sample in samples if sample.present]
    accelerations = pan_acceleration(samples)[1]
    return Measures(
        frames=len(present),
        rms_deg=round(fmean(sample.error_deg**2 for sample in present) ** 0.5, 4),
        fovea_share=round(fmean(sample.in_fovea for sample in present), 4),
        held_share=round(fmean(sample.held for sample in present), 4),
        in_picture_share=round(fmean(sample.off_centre is not None for sample in present), 4),
        pan_reversals=reversals(_pans_deg(samples).tolist()),
        tilt_reversals=reversals(sample.aim.tilt_deg for sample in samples),
        acceleration=round(float(np.mean(accelerations**2)) ** 0.5, 4),
    )


def reversals(angles_deg: Iterable[float]) -> int:
    """Turns of direction, with a hysteresis of `REVERSAL_DEG`."""
    count, direction, low, high = 0, 0, float("inf"), -float("inf")
    for angle in angles_deg:
        low, high = min(low, angle), max(high, angle)
        rises = direction <= 0 and angle - low >= REVERSAL_DEG
        falls = direction >= 0 and high - angle >= REVERSAL_DEG
        if rises or falls:
            count += direction != 0
            direction, low, high = 1 if rises else -1, angle, angle
    return count


def pan_acceleration(samples: Sequence[Sample]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Times, and the pan's second derivative after two moving averages, in view widths per second squared.

    That equals the second difference with a step of the averages' length.
    """
    times_s, pans_deg = [sample.t_s for sample in samples], _pans_deg(samples)
    grid_s = np.arange(times_s[0] + SMOOTHING_S, times_s[-1] - SMOOTHING_S, _STEP_S)
    before, now, after = (np.interp(grid_s + step * SMOOTHING_S, times_s, pans_deg) for step in (-1, 0, 1))
    views_deg = np.interp(grid_s, times_s, [sample.aim.view_deg for sample in samples])
    return grid_s, (before - 2 * now + after) / SMOOTHING_S**2 / views_deg


def _pans_deg(samples: Sequence[Sample]) -> NDArray[np.float64]:
    return np.unwrap([sample.aim.pan_deg for sample in samples], period=360)
