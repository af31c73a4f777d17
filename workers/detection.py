"""Searches every camera's picture for new faces, away from the frame-by-frame work of tracking."""

import math
import time

import cv2

from foveate.bus.messages import FrameNotice
from foveate.bus.ring import RingReader
from foveate.pipeline.search import Searcher, detector_for
from foveate.video.frame import TornFrameError
from foveate.workers.runtime import Worker


def main(worker: Worker) -> None:
    cv2.setNumThreads(1)
    settings = worker.config.detection
    detector = detector_for(settings)
    cameras: dict[str, tuple[RingReader, Searcher]] = {}
    waiting: dict[str, FrameNotice] = {}
    """The newest frame of each camera that is due. A newer one keeps its camera's place in the queue."""
    worker.subscribe("frame")
    worker.enter("running")
    while worker.running:
        items = worker.wait(0 if waiting else math.inf)
        if worker.config.detection != settings:
            settings = worker.config.detection
            detector = detector_for(settings)
            cameras.clear()
            waiting.clear()
        for notice in items:
            if isinstance(notice, FrameNotice):
                if notice.sender not in cameras:
                    cameras[notice.sender] = RingReader(), Searcher(detector)
                if notice.sender in waiting or cameras[notice.sender][1].due(notice.frame):
                    waiting[notice.sender] = notice
        if waiting:
            notice = waiting.pop(next(iter(waiting)))
            _search(worker, notice, *cameras[notice.sender])


def _search(worker: Worker, notice: FrameNotice, ring: RingReader, searcher: Searcher) -> None:
    try:
        found = searcher.search(ring.frame(notice), notice.frame, notice.t_ns)
    except TornFrameError:
        worker.dropped("torn")
        return
    if found:
        worker.publish(notice.sender, found)
        worker.did(time.monotonic_ns() - notice.ready_ns)
