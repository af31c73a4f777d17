"""Searches every camera's picture for people and faces, away from the frame-by-frame work of tracking."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from foveate.bus.messages import WATCHING, Event, FrameNotice, Pose
from foveate.bus.ring import RingReader
from foveate.tracking.detection_scheduler import OVERVIEW_S, DetectionScheduler
from foveate.tracking.exclusion import Exclusions
from foveate.tracking.steady_scene import load_kernel
from foveate.tracking.warm_up import warm_up_frames
from foveate.video.frame import TornFrameError
from foveate.vision.detectors import body_detector_for, detector_for
from foveate.workers.compiling import load_or_compile
from foveate.workers.runtime import Worker
from foveate.workers.settings import DetectionConfig
from foveate.workers.supervisor_link import Reconfigured

_LOAD_S = 180.0
"""The colour detector may have to be compiled first, perhaps on a slow and busy core."""
_FORGET_NS = 10_000_000_000
"""A camera that is silent for this long may have been removed, and its ring's memory must be let go."""


@dataclass
class _CameraState:
    scheduler: DetectionScheduler
    ring: RingReader = field(default_factory=RingReader)
    last_frame_ns: int = 0


def main(worker: Worker[DetectionConfig]) -> None:
    for kind in "frame", "event":
        worker.subscribe(kind)
    exclusions: dict[str, Exclusions] = {}
    _apply_zones(worker, exclusions)
    while worker.running:
        _serve(worker, exclusions)


def _apply_zones(worker: Worker[DetectionConfig], exclusions: dict[str, Exclusions]) -> None:
    """Only a camera with zones has its poses heard."""
    for name in worker.config.zones.keys() - exclusions.keys():
        exclusions[name] = Exclusions()
        worker.subscribe("pose", name, wakes=False)
    for name, each in exclusions.items():
        each.zones = worker.config.zones.get(name, ())


def _serve(worker: Worker[DetectionConfig], exclusions: dict[str, Exclusions]) -> None:
    """Until the detectors' settings change, or the cameras that track people."""
    settings, people = worker.config.detection, worker.config.people
    with worker.extended_deadline(_LOAD_S):
        faces, bodies = detector_for(settings), body_detector_for(settings) if people else None
        load_or_compile(lambda: DetectionScheduler(faces, bodies).search(warm_up_frames()[0], 0, 0))
        load_or_compile(load_kernel)

    def new_scheduler(camera: str) -> DetectionScheduler:
        return DetectionScheduler(faces, bodies if camera in people else None)

    cameras: dict[str, _CameraState] = {}
    waiting: dict[str, FrameNotice] = {}
    """The newest frame of each camera that is due. A newer one keeps its camera's place in the queue."""
    worker.set_state("running")
    while worker.running and (worker.config.detection, worker.config.people) == (settings, people):
        rest_s = _rest_s(cameras.values())
        timeout_s = 0 if waiting else rest_s or math.inf
        for item in worker.wait(timeout_s, for_messages=not rest_s):
            if isinstance(item, FrameNotice):
                if item.sender not in cameras:
                    cameras[item.sender] = _CameraState(new_scheduler(item.sender))
                camera = cameras[item.sender]
                camera.last_frame_ns = item.ready_ns
                if item.sender in waiting or camera.scheduler.due(item.t_ns):
                    waiting[item.sender] = item
            elif isinstance(item, Pose) and item.sender in exclusions:
                exclusions[item.sender].poses.add(item)
            elif isinstance(item, Reconfigured):
                _apply_zones(worker, exclusions)
            elif isinstance(item, Event) and item.event == WATCHING and item.sender in cameras:
                cameras[item.sender].scheduler = new_scheduler(item.sender)
        if waiting:
            notice = waiting.pop(next(iter(waiting)))
            _search(worker, notice, cameras[notice.sender], exclusions.get(notice.sender))
        else:
            since_ns = time.monotonic_ns() - _FORGET_NS
            cameras = {name: camera for name, camera in cameras.items() if camera.last_frame_ns > since_ns}


def _rest_s(cameras: Iterable[_CameraState]) -> float:
    """How long no frame will be due, so that its notice need not wake this worker."""
    due_s = min((camera.scheduler.due_s for camera in cameras), default=0.0)
    return min(max(due_s - time.monotonic(), 0.0), OVERVIEW_S)


def _search(
    worker: Worker[DetectionConfig], notice: FrameNotice, camera: _CameraState, exclusions: Exclusions | None
) -> None:
    try:
        searches = camera.scheduler.search(
            camera.ring.frame(notice), notice.frame, notice.t_ns, exclusions, idle=notice.idle_s > 0
        )
    except TornFrameError:
        worker.dropped("torn")
        return
    for found in searches:
        worker.publish(notice.sender, found)
        worker.record_work(time.monotonic_ns() - notice.ready_ns)
