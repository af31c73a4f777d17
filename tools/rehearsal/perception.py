"""From a simulated frame to an observation: by the real vision, or by noisy ground truth, which is fast."""

from collections.abc import Mapping, Sequence
from math import radians, sin
from random import Random
from typing import Protocol

from foveate.bus.messages import Pose
from foveate.control.framing import frame_face
from foveate.control.inputs import Observation
from foveate.geometry.box import Box
from foveate.sim.camera import Truth
from foveate.sim.rig import Shot
from foveate.tracking.detection_scheduler import DetectionScheduler
from foveate.tracking.manual_track import clip_to_picture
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
SAME_BODY_IOU, SAME_HEAD_IOU = 0.4, 0.25


class Perception(Protocol):
    def add_pose(self, pose: Pose) -> None: ...

    def look(self, shot: Shot) -> Observation: ...


class Vision:
    """What the tracking and detection workers do. A search's result comes one frame late, as theirs does."""

    def __init__(self, detector: Detector, bodies: BodyDetector | None = None, *, pick: bool = False) -> None:
        """With `pick`, an operator chooses the first person's track once, as soon as there is one."""
        settings = TrackingSettings(choose="manual") if pick else TrackingSettings()
        self._pipeline = SynchronousPipeline(
            Pipeline(settings, detector), DetectionScheduler(detector, bodies), late_frames=1
        )
        self._picking = pick

    def add_pose(self, pose: Pose) -> None:
        self._pipeline.pipeline.add_pose(pose)

    def look(self, shot: Shot) -> Observation:
        message = self._pipeline.step(shot.frame, shot.number, shot.arrived_ns)[0]
        if self._picking:
            seen = {track.id: (track.box, track.body) for track in message.tracks if track.state == "tracked"}
            if (track := first_persons_track(seen, shot.truth, shot.frame.bounds)) is not None:
                self._pipeline.pipeline.follow([track])
                self._picking = False
        return Observation.of(message)


def first_persons_track(
    tracks: Mapping[int, tuple[Box, Box | None]], truths: Sequence[Truth], picture: Box
) -> int | None:
    """Of heads and bodies by id, the one that fits the first person best, and fits nobody else better."""

    def inside(body: Box) -> Box:
        return clip_to_picture(body, round(picture.w), round(picture.h)) or body

    def fit(track: int, truth: Truth) -> float:
        head_box, body = tracks[track]
        if body and truth.body:
            return inside(body).iou(inside(truth.body)) / SAME_BODY_IOU
        return head_box.iou(truth.box) / SAME_HEAD_IOU if truth.box else 0.0

    own = [
        track for track in tracks if fit(track, truths[0]) >= max(1, *(fit(track, each) for each in truths))
    ]
    return max(own, key=lambda track: fit(track, truths[0]), default=None)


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
