"""Capture, detection and tracking of a file with `idle = "keyframes"`, in virtual time."""

import time
from functools import cache

from foveate.tracking.detection_scheduler import DetectionScheduler
from foveate.tracking.frame_demand import FrameDemand
from foveate.tracking.pipeline import Pipeline
from foveate.video.files.playback import Playback
from foveate.video.settings import VideoSettings
from foveate.vision.detectors import body_detector_for, detector_for
from foveate.vision.settings import DetectionSettings, TrackingSettings


@cache
def _detectors():
    return detector_for(DetectionSettings()), body_detector_for(DetectionSettings())


def play(path, *, costs=False, phase=0.0):
    """Yields each `track` message, and when it is ready in seconds from the first frame.

    With `costs`, decoding, searching and tracking take the processor time that they really do.
    """
    now_ns, searched = 0, []
    feed = Playback(str(path), VideoSettings(), loop=False, now_ns=lambda: now_ns, phase=phase)
    faces, bodies = _detectors()
    scheduler, pipeline = DetectionScheduler(faces, bodies), Pipeline(TrackingSettings(), faces)
    demand = FrameDemand()

    def timed(work, *arguments, **options):
        start_ns = time.thread_time_ns()
        return work(*arguments, **options), (time.thread_time_ns() - start_ns) * costs

    while feed.state != "ended":
        now_ns = min([now_ns + round(feed.sleep_s() * 1e9), *(max(now_ns, each[0]) for each in searched[:1])])
        while searched and searched[0][0] <= now_ns:
            _, found, frame = searched.pop(0)
            pipeline.add_detections(found, frame)
            demand.on_detections(found)
        feed.allow_idle(not demand.wanted)
        captured, cost_ns = timed(feed.read)
        now_ns += cost_ns
        if captured:
            frame, number, t_ns, idle_s = captured
            if not searched:
                searches, cost_ns = timed(scheduler.search, frame, number, t_ns, idle=idle_s > 0)
                searched = [(now_ns + cost_ns, found, frame) for found in searches]
            (tracks, _), cost_ns = timed(pipeline.step, frame, number, t_ns)
            tracks.idle_s = idle_s
            demand.on_tracks(tracks)
            pipeline.learn(frame)
            yield tracks, (now_ns + cost_ns) / 1e9
