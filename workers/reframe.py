"""Cuts the digital crop out of one camera's frames, into a ring of its own, while anyone takes it."""

import time
from contextlib import closing

from foveate.bus.codec import topic
from foveate.bus.demand import Demand
from foveate.bus.messages import FrameNotice, Pose, Reframed
from foveate.workers.runtime import Worker
from foveate.workers.settings import ReframeConfig

_KINDS = "frame", "pose"
_LOAD_S = 60.0
_FIRST_POSE_S = 0.5
"""How long frames are passed over for want of a pose, so that the first picture is no wide shot."""
_MAX_BEHIND = 3
"""Frames that have waited are all cropped, up to this many. Older ones would be overwritten meanwhile."""


def main(worker: Worker[ReframeConfig]) -> None:
    with closing(Demand(worker.runtime_dir, topic("reframed", worker.config.camera))) as demand:
        worker.set_state("running")
        while worker.running:
            worker.wait(filenos=[demand.socket])
            if demand.taken():
                _reframe(worker, demand)


def _reframe(worker: Worker[ReframeConfig], demand: Demand) -> None:
    with worker.extended_deadline(_LOAD_S):  # A box whose crop is never taken is spared their memory.
        from foveate.bus.ring import RingReader, RingWriter
        from foveate.control.eptz.cropper import Cropper
        from foveate.video.frame import TornFrameError

    camera, cropper = worker.config.camera, Cropper(worker.config.width_px, worker.config.size)
    source, ring = RingReader(), RingWriter(worker.reserve)
    for kind in _KINDS:
        worker.subscribe(kind, camera)
    worker.take_frames(camera, True)
    start_at = time.monotonic() + _FIRST_POSE_S
    while worker.running and demand.taken():
        items = worker.wait(filenos=[demand.socket])
        for item in items:
            if isinstance(item, Pose) and item.crop:
                cropper.aim, start_at = item.crop, 0.0
        notices = [item for item in items if isinstance(item, FrameNotice) and time.monotonic() >= start_at]
        worker.dropped("skipped", len(notices[:-_MAX_BEHIND]))
        for notice in notices[-_MAX_BEHIND:]:
            try:
                frame, crop = cropper.crop(source.frame(notice), notice.t_ns)
            except TornFrameError:
                worker.dropped("torn")
                continue
            placed, ready_ns = ring.write(frame), time.monotonic_ns()
            reframed = Reframed(
                t_ns=notice.t_ns,
                frame=notice.frame,
                ready_ns=ready_ns,
                width=frame.width,
                height=frame.height,
                crop=crop,
                **placed._asdict(),
            )
            worker.publish(camera, reframed)
            worker.record_work(ready_ns - notice.ready_ns)
    worker.take_frames(camera, False)
    for kind in _KINDS:
        worker.unsubscribe(kind, camera)
