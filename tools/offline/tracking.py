"""Tracks through a file with the daemon's own objects, in the file's time, so that runs are repeatable."""

from collections.abc import Iterable, Iterator, Sequence

from foveate.bus.messages import Pose, Tracks
from foveate.errors import UsageError
from foveate.geometry.box import Box
from foveate.geometry.zones import Zone
from foveate.ptz.drivers.digital.driver import VIEW_DEG
from foveate.tracking.manual_track import ManualTrack
from foveate.tracking.pipeline import as_track, tracker_factory
from foveate.tracking.synchronous import SynchronousPipeline
from foveate.video.frame import Frame
from foveate.vision.detectors import detector_for
from foveate.vision.settings import DetectionSettings, TrackingSettings

Frames = Iterable[tuple[Frame, float]]
"""Each with its time in seconds."""


class PeopleRun:
    """Everyone in the frames."""

    def __init__(
        self,
        frames: Frames,
        tracking: TrackingSettings,
        detection: DetectionSettings,
        *,
        frames_group: bool = False,
        zones: Sequence[Zone] = (),
    ) -> None:
        self._frames = frames
        self._synchronous = SynchronousPipeline.configured(tracking, detection, frames_group=frames_group)
        self.pipeline = self._synchronous.pipeline
        self.pipeline.exclusions.zones = zones
        self._in_degrees = any(zone.pan for zone in zones)

    def __iter__(self) -> Iterator[tuple[Frame, Tracks]]:
        for number, (frame, time_s) in enumerate(self._frames):
            t_ns = round(time_s * 1e9)
            if self._in_degrees:  # Those of the digital crop's fixed camera.
                self.pipeline.add_pose(Pose(t_ns=t_ns, pan=0.0, tilt=0.0, zoom=1.0, view_deg=VIEW_DEG))
            tracks, _ = self._synchronous.step(frame, number, t_ns)
            yield frame, tracks


def box_run(
    frames: Frames, box: Box, tracking: TrackingSettings, detection: DetectionSettings
) -> Iterator[tuple[Frame, Tracks]]:
    """Whatever is in `box` in the first frame, to the end: one track with the id 1."""
    detector = detector_for(detection) if tracking.method == "face" else detection.detector
    new_tracker = tracker_factory(
        tracking, detector=detector, detection_threshold=detection.threshold, face_model=detection.face_model
    )
    manual = ManualTrack(1, box, new_tracker)
    for number, (frame, time_s) in enumerate(frames):
        result = manual.step(frame, time_s)
        if result is None:
            raise UsageError(f"--box covers no part of the {frame.width}×{frame.height} picture")
        manual.learn(frame)
        tracks = Tracks(
            t_ns=round(time_s * 1e9),
            frame=number,
            ready_ns=0,
            width=frame.width,
            height=frame.height,
            target=manual.id,
            targets=(manual.id,),
            tracks=[as_track(manual.id, result, None)],
        )
        yield frame, tracks
