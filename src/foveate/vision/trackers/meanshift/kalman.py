"""Artner's proposal: a Kalman filter says where each search starts, and the search's result corrects it."""

from typing import NamedTuple

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.vision.tracker import CameraMotion, Result, Tracker

ACCELERATION_NOISE = 0.25
"""The variance of the target's acceleration per frame², in units of a measurement's variance."""


class Covariance(NamedTuple):
    """Of position and velocity. Both axes have the same, since they have the same noise."""

    position: float
    cross: float
    velocity: float

    def predicted(self) -> "Covariance":
        """F P Fᵀ + Q, for one frame at constant velocity."""
        return Covariance(
            self.position + 2 * self.cross + self.velocity + ACCELERATION_NOISE / 4,
            self.cross + self.velocity + ACCELERATION_NOISE / 2,
            self.velocity + ACCELERATION_NOISE,
        )

    def corrected(self) -> "Covariance":
        """(I − K H) P. With a measurement variance of 1, its first two fields are also the gain K."""
        variance = self.position + 1  # Of the innovation.
        return Covariance(
            self.position / variance,
            self.cross / variance,
            self.velocity - self.cross**2 / variance,
        )


_AT_REST = Covariance(1.0, 0.0, 1.0)


class KalmanTracker(Tracker):
    """Any tracker, with each search moved to the predicted place. Points are complex numbers, x + yj."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker

    def _start(self, frame: Frame, box: Box) -> None:
        self._tracker.init(frame, box)
        self._position = self._measured = complex(*box.centre)
        self._velocity, self._covariance = 0j, _AT_REST

    def _step(self, frame: Frame, camera: CameraMotion) -> Result:
        velocity = self._velocity * camera.scale
        expected = self._position + velocity + complex(camera.dx_px, camera.dy_px)
        shift = expected - self._measured
        result = self._tracker.update(frame, CameraMotion(shift.real, shift.imag, camera.scale))
        self._measured = complex(*result.box.centre)
        if result.lost:
            # Coasting on would carry the search out of the picture.
            self._position, self._velocity, self._covariance = self._measured, 0j, _AT_REST
        else:
            gain = self._covariance = self._covariance.predicted().corrected()
            self._position = expected + gain.position * (self._measured - expected)
            self._velocity = velocity + gain.cross * (self._measured - expected)
        return result
