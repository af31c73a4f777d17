"""From a simulated frame to an observation: by the real vision, or by noisy ground truth, which is fast."""

from math import radians, sin
from random import Random
from typing import Protocol

from foveate.bus.messages import Pose
from foveate.control.framing import frame_face
from foveate.control.inputs import Observation
from foveate.sim.rig import Shot
from foveate.tracking.detection_scheduler import DetectionScheduler
from foveate.tracking.pipeline import Pipeline
from foveate.tracking.synchronous import SynchronousPipeline
from foveate.vision.detector import BodyDetector, Detector
from foveate.vision.settings import TrackingSettings

JITTER = 0.004
LINGER = 0.5
"""The noise as a share of the face's height, and its correlation from frame to frame."""
YAW_SLIP = 0.1
"""A box follows the features, which a turned head carries aside by this share of its height × sin(yaw)."""
FOUND_AFTER_FRAMES = 10
LEAST_VISIBLE = 0.5


class Perception(Protocol):
    def add_pose(self, pose: Pose) -> None: ...

    def look(self, shot: Shot) -> Observation: ...


class Vision:
    """What the tracking and detection workers do. A search's result comes one frame late, as theirs does."""

    def __init__(self, detector: Detector, bodies: BodyDetector | None = None) -> None:
        self._pipeline = SynchronousPipeline(
            Pipeline(TrackingSettings(), detector), DetectionScheduler(detector, bodies), late_frames=1
        )

    def add_pose(self, pose: Pose) -> None:
        self._pipeline.pipeline.add_pose(pose)

    def look(self, shot: Shot) -> Observation:
        return Observation.of(self._pipeline.step(shot.frame, shot.number, shot.arrived_ns)[0])


class NoisyGroundTruth:
    """The first person's true box, with errors like the real tracker's. It renders nothing."""

    def __init__(self, seed: int = 0) -> None:
        self._random = Random(seed)
        self._error: tuple[float, ...] = (0.0, 0.0)

    def add_pose(self, pose: Pose) -> None:
        pass

    def look(self, shot: Shot) -> Observation:
        optics, subject = shot.camera.optics, None
        fresh = JITTER * (1 - LINGER**2) ** 0.5
        across, down = self._error = tuple(
            LINGER * error + self._random.gauss(0, fresh) for error in self._error
        )
        truth = shot.truth[0] if shot.number >= FOUND_AFTER_FRAMES and shot.truth else None
        if truth and truth.visible >= LEAST_VISIBLE and (box := truth.box):
            across += YAW_SLIP * sin(radians(truth.yaw_deg))
            subject = frame_face(1, box.shifted(across * box.h, down * box.h))
        return Observation(shot.arrived_ns, optics.width, optics.height, subject=subject)
