"""Cuts the digital crop out of one camera's frames, into a ring of its own."""

import time

from foveate.bus.messages import Pose, Reframed
from foveate.bus.ring import RingReader, RingWriter
from foveate.control.eptz.cropper import Cropper
from foveate.video.frame import TornFrameError
from foveate.workers.runtime import Worker
from foveate.workers.settings import ReframeConfig


def main(worker: Worker[ReframeConfig]) -> None:
    cropper = Cropper(worker.config.width_px)
    source, ring = RingReader(), RingWriter(worker.reserve)
    for kind in "frame", "pose":
        worker.subscribe(kind, worker.config.camera)
    worker.set_state("running")
    while worker.running:
        items = worker.wait()
        for item in items:
            if isinstance(item, Pose) and item.crop:
                cropper.aim = item.crop
        if (newest := worker.newest_frame(items)) is None:
            continue
        try:
            frame, crop = cropper.crop(source.frame(newest), newest.t_ns)
        except TornFrameError:
            worker.dropped("torn")
            continue
        placed, ready_ns = ring.write(frame), time.monotonic_ns()
        notice = Reframed(
            t_ns=newest.t_ns,
            frame=newest.frame,
            ready_ns=ready_ns,
            width=frame.width,
            height=frame.height,
            crop=crop,
            **placed._asdict(),
        )
        worker.publish(worker.config.camera, notice)
        worker.record_work(ready_ns - newest.ready_ns)
