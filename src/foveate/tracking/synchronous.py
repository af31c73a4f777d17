"""The work of the tracking and detection workers in one thread, so that every run gives the same result."""

from foveate.bus.messages import Detections, Event, Tracks
from foveate.tracking.detection_scheduler import DetectionScheduler
from foveate.tracking.pipeline import Pipeline
from foveate.video.frame import Frame


class SynchronousPipeline:
    def __init__(self, pipeline: Pipeline, scheduler: DetectionScheduler, late_frames: int = 0) -> None:
        """A search's result is held back for `late_frames`. The daemon's comes one or two frames late."""
        self.pipeline = pipeline
        self._scheduler = scheduler
        self._late_frames = late_frames
        self._delayed: list[Detections] = []

    def step(self, frame: Frame, number: int, arrived_ns: int) -> tuple[Tracks, list[Event]]:
        if found := self._scheduler.search(frame, number, arrived_ns, self.pipeline.exclusions):
            self._delayed.append(found)
        while self._delayed and self._delayed[0].frame + self._late_frames <= number:
            self.pipeline.add_detections(self._delayed.pop(0))
        result = self.pipeline.step(frame, number, arrived_ns)
        self.pipeline.learn(frame)
        return result
