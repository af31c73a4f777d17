"""The work of the tracking and detection workers in one thread, so that every run gives the same result."""

from collections import deque
from typing import Self

from foveate.bus.messages import Detections, Event, Tracks
from foveate.tracking.detection_scheduler import DetectionScheduler
from foveate.tracking.pipeline import Pipeline
from foveate.video.frame import Frame
from foveate.vision.detectors import body_detector_for, detector_for
from foveate.vision.settings import DetectionSettings, TrackingSettings


class SynchronousPipeline:
    def __init__(self, pipeline: Pipeline, scheduler: DetectionScheduler, late_frames: int = 0) -> None:
        """A search's result is held back for `late_frames`. The daemon's comes one or two frames late."""
        self.pipeline = pipeline
        self._scheduler = scheduler
        self._late_frames = late_frames
        self._delayed: deque[tuple[Detections, Frame]] = deque()

    @classmethod
    def configured(
        cls, tracking: TrackingSettings, detection: DetectionSettings, *, frames_group: bool = False
    ) -> Self:
        """With the detectors that the daemon would run under these settings."""
        faces = detector_for(detection)
        bodies = body_detector_for(detection) if tracking.finds_bodies(detection) else None
        pipeline = Pipeline(tracking, faces, detection=detection, frames_group=frames_group)
        return cls(pipeline, DetectionScheduler(faces, bodies))

    def step(self, frame: Frame, number: int, arrived_ns: int) -> tuple[Tracks, list[Event]]:
        searches = self._scheduler.search(frame, number, arrived_ns, self.pipeline.exclusions)
        self._delayed.extend((found, frame) for found in searches)
        while self._delayed and self._delayed[0][0].frame + self._late_frames <= number:
            self.pipeline.add_detections(*self._delayed.popleft())
        result = self.pipeline.step(frame, number, arrived_ns)
        self.pipeline.learn(frame)
        return result
