"""Tracks the people in one camera's newest frame, chooses the target, and publishes both."""

import gc
import time
from collections import deque
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

import msgspec

from foveate import paths
from foveate.bus.messages import WATCHING, Detections, Event, FrameNotice, Pose
from foveate.bus.requests import Follow
from foveate.bus.ring import SLOTS, RingReader
from foveate.clips.files import pictures_folder
from foveate.errors import FoveateError
from foveate.tracking.frame_demand import FrameDemand
from foveate.tracking.pipeline import Pipeline
from foveate.tracking.reacquire import SavedTargets
from foveate.tracking.visits.tracker import view_of
from foveate.video.frame import TornFrameError
from foveate.vision.detectors import detector_for
from foveate.workers.compiling import load_or_compile
from foveate.workers.runtime import Worker
from foveate.workers.settings import TrackingConfig
from foveate.workers.supervisor_link import ForwardedRequest, Reconfigured
from foveate.workers.visit_reporter import VisitReporter

if TYPE_CHECKING:
    from foveate.tracking.best_shots import BestShotWriter
    from foveate.tracking.visits.pictures import VisitPictures

_COMPILE_S = 180.0
"""A method that has never run on this box must be compiled first, perhaps on a slow and busy core."""
_NEXT_ID, _TARGETS, _PICTURES = "next_id", "targets", "pictures"
_SAVE_TARGETS_NS = 250_000_000
"""How often the targets are saved, so that a restarted worker can find them again."""


def main(worker: Worker[TrackingConfig]) -> None:
    with ExitStack() as stack:
        _Tracking(worker, stack).run()


class _Tracking:
    def __init__(self, worker: Worker[TrackingConfig], stack: ExitStack) -> None:
        self._worker = worker
        self._stack = stack
        self._best_shots: BestShotWriter | None = None
        self._pictures: VisitPictures | None = None
        self._name = worker.config.camera
        self._ring = RingReader()
        self._notices: deque[FrameNotice] = deque(maxlen=SLOTS)
        self._detection = worker.config.detection
        self._detector = detector_for(self._detection)
        self._next_id: int = worker.restore(_NEXT_ID, self._name) or 1
        self._pipeline = Pipeline(
            worker.config.tracking,
            self._detector,
            worker.config.zones,
            first_id=self._next_id,
            detection=self._detection,
            saved=msgspec.convert(worker.restore(_TARGETS, self._name), SavedTargets | None),
            frames_group=worker.config.frames_group,
        )
        self._persisted_ns = 0
        self._demand = FrameDemand()
        self._visits = VisitReporter(worker)

    def run(self) -> None:
        worker, pipeline = self._worker, self._pipeline
        with worker.extended_deadline(_COMPILE_S):
            load_or_compile(pipeline.warm_up)
            self._configure_best_shots()
            self._configure_pictures()
        gc.freeze()  # A full collection would otherwise walk all of numba's objects between two frames.
        for kind in "frame", "detections":
            worker.subscribe(kind, self._name)
        worker.subscribe("pose", self._name, wakes=False)
        worker.set_state("running")
        announced = False
        while worker.running:
            items = worker.wait()
            for item in items:
                if isinstance(item, Pose):
                    pipeline.add_pose(item)
                elif isinstance(item, FrameNotice):
                    self._notices.append(item)
                elif isinstance(item, Detections):
                    self._add_detections(item)
                    self._demand.on_detections(item)
                elif isinstance(item, ForwardedRequest):
                    self._answer(item)
                    self._demand.renew()
                elif isinstance(item, Reconfigured):
                    self._reconfigure()
                    self._demand.renew()
            if newest := worker.newest_frame(items):
                self._track(newest)
                if not announced:
                    announced = True
                    worker.publish(self._name, Event(event=WATCHING, reason="tracking has its first frame"))
            worker.take_frames(self._name, self._demand.wanted or bool(self._visits.tracker.by_track))
            for store in self._best_shots, self._pictures:
                if store and (event := store.poll()):
                    worker.publish(self._name, event)
            self._visits.poll()
        self._visits.close()

    def _add_detections(self, found: Detections) -> None:
        """Colours come from the frame that was searched or, if it has left the ring, from a later one."""
        for notice in self._notices:
            if notice.t_ns >= found.t_ns and (notice.width, notice.height) == (found.width, found.height):
                with suppress(TornFrameError):
                    self._pipeline.add_detections(found, self._ring.frame(notice))
                    return

    def _track(self, notice: FrameNotice) -> None:
        worker, pipeline = self._worker, self._pipeline
        dropped = pipeline.dropped_faces
        try:
            frame = self._ring.frame(notice)
            tracks, events = pipeline.step(frame, notice.frame, notice.t_ns, notice.ready_ns)
        except TornFrameError:
            worker.dropped("torn")
            return
        tracks.idle_s = notice.idle_s
        self._reserve_id(max((*tracks.targets, *(track.id for track in tracks.tracks)), default=0))
        worker.publish(self._name, tracks)
        worker.record_work(time.monotonic_ns() - notice.ready_ns)
        worker.set_idle(notice.idle_s > 0)
        self._demand.on_tracks(tracks)
        worker.dropped("faces", pipeline.dropped_faces - dropped)
        self._visits.update(tracks, view_of(tracks, pipeline.exclusions.poses))
        with suppress(TornFrameError):
            pipeline.learn(frame)
            if self._best_shots:
                self._best_shots.consider(frame, tracks, pipeline.target_confirmed)
            if self._pictures:
                visits = self._visits.tracker.by_track
                self._pictures.consider(frame, tracks, visits, pipeline.saw_face, pipeline.exclusions)
        for event in events:
            worker.publish(self._name, event)
        if events or notice.ready_ns > self._persisted_ns + _SAVE_TARGETS_NS:
            self._persisted_ns = notice.ready_ns
            worker.persist(_TARGETS, pipeline.saved_targets(), self._name, lasting=False)
            if self._pictures:
                worker.persist(_PICTURES, self._pictures.saved(), self._name, lasting=False)

    def _reserve_id(self, track: int) -> None:
        """See that an id is not given out again after a restart."""
        if track >= self._next_id:
            self._next_id = track + 1
            self._worker.persist(_NEXT_ID, self._next_id, self._name)

    def _answer(self, asked: ForwardedRequest) -> None:
        request = asked.request
        assert isinstance(request, Follow)
        targets = request.tracks or (() if request.track is None else (request.track,))
        try:
            if request.box:
                targets = (self._pipeline.follow_box(request.box, request.seen_from),)
                self._reserve_id(targets[0])
            else:
                self._pipeline.follow(targets)
        except FoveateError as error:
            self._worker.refuse(asked, str(error))
        else:
            answer = {"target": next(iter(targets), None), "targets": sorted(set(targets))}
            self._worker.answer(asked, {"camera": self._name, **answer})

    def _reconfigure(self) -> None:
        config = self._worker.config
        self._visits.configure()
        with self._worker.extended_deadline(_COMPILE_S):
            if config.detection != self._detection:
                self._detection, self._detector = config.detection, detector_for(config.detection)
            self._pipeline.configure(
                config.tracking,
                self._detector,
                config.zones,
                config.detection,
                frames_group=config.frames_group,
            )
            self._configure_best_shots()
            self._configure_pictures()

    def _configure_best_shots(self) -> None:
        settings = self._worker.config.tracking.best_pictures
        if self._best_shots:
            self._best_shots.settings = settings
        elif settings.save:
            from foveate.tracking.best_shots import BestShotWriter  # OpenCV costs each camera 8 MB.

            folder = paths.state_dir() / "faces" / self._name
            self._best_shots = self._stack.enter_context(closing(BestShotWriter(folder, settings)))

    def _configure_pictures(self) -> None:
        settings = self._worker.config.pictures
        if self._pictures:
            self._pictures.settings = settings
        elif settings.save:
            from foveate.tracking.visits.pictures import VisitPictures

            folder = pictures_folder(paths.state_dir(), self._name)
            pictures = VisitPictures(folder, settings, self._worker.restore(_PICTURES, self._name))
            self._pictures = self._stack.enter_context(closing(pictures))
