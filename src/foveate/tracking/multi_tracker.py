"""Tracking of people for other Python programs, by the daemon's own pipeline."""

import logging
import os
from collections.abc import Iterator
from math import isfinite
from typing import Any

from foveate.bus.messages import Track, Tracks
from foveate.tracking.synchronous import SynchronousPipeline
from foveate.video.frame import Frame, Pixels
from foveate.vision.detectors.model_files import missing_models, what_is_missed
from foveate.vision.settings import settings_from_options

log = logging.getLogger(__name__)


class FrameTracks(list[Track]):
    """The tracks of one frame, in the order of their ids."""

    def __init__(self, message: Tracks) -> None:
        super().__init__(message.tracks)
        self.frame = message.frame
        """Counted from 0."""
        self.time_s = message.t_ns / 1e9
        self.target = message.target
        """The id that a camera would follow, if any."""


class MultiTracker:
    """Tracks everyone in a sequence of pictures. It uses the models that are installed, and downloads none.

    The keywords are the `detection` and `tracking` settings, such as `subjects="faces"` or `max_faces=50`.
    A wrong one raises ValueError. A missing model is logged as a warning.
    """

    def __init__(self, **settings: Any) -> None:
        tracking, detection = settings_from_options(settings)
        self._pipeline = SynchronousPipeline.configured(tracking, detection)
        if missing := missing_models(detection, tracking):
            log.warning("%s Run `foveate model fetch`.", what_is_missed(missing))
        self._frames = 0

    def update(self, image: Pixels | Frame, time_s: float) -> FrameTracks:
        """The tracks in the next picture, which is BGR as OpenCV gives it, and was taken at `time_s`.

        A time before the last one starts a new sequence.
        """
        if not isfinite(time_s):
            raise ValueError(f"time_s must be a finite number of seconds, not {time_s}")
        frame = image if isinstance(image, Frame) else Frame.from_bgr(image)
        message, _ = self._pipeline.step(frame, self._frames, round(float(time_s) * 1e9))
        self._frames += 1
        return FrameTracks(message)


def track_video(path: str | os.PathLike[str], **settings: Any) -> Iterator[FrameTracks]:
    """Each frame's tracks, as `foveate track` finds them. The keywords are those of `MultiTracker`."""
    from foveate.video.files.reader import VideoFile  # PyAV, which `MultiTracker` does without.

    tracker = MultiTracker(**settings)
    with VideoFile(os.fspath(path)) as video:
        for frame, time_s in video:
            yield tracker.update(frame, time_s)
