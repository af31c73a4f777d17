"""Capture: decodes one camera's video into the frame ring, announces each frame, and records clips."""

import random
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from foveate import paths
from foveate.bus.codec import topic
from foveate.bus.demand import Demand
from foveate.bus.messages import Event, FrameNotice, Visit
from foveate.bus.ring import RingWriter
from foveate.clips.files import clips_folder
from foveate.errors import FoveateError
from foveate.video.feed import Captured, Feed
from foveate.video.files.playback import Playback
from foveate.video.live.stream import LiveStream
from foveate.workers.runtime import Worker
from foveate.workers.settings import CaptureConfig
from foveate.workers.supervisor_link import Reconfigured

if TYPE_CHECKING:
    from foveate.clips.recorder import ClipRecorder

_OPEN_VISITS = "open_visits"
_LOAD_S = 10.0


def main(worker: Worker[CaptureConfig]) -> None:
    settings = worker.config
    source = settings.source
    if not source.is_file:
        if source.kind == "unix":  # The simulator's scene begins with its first viewer, as a file does.
            _await_peers(worker)
        _capture(worker, LiveStream(source, settings.video))
        return
    try:
        playback = Playback(source.location, settings.video, loop=settings.loop, phase=random.random())
        _await_peers(worker)
        _capture(worker, playback)
    except FoveateError as error:
        worker.finish(str(error))  # Playing the file again would end the same way.


def _await_peers(worker: Worker[CaptureConfig]) -> None:
    worker.set_state("waiting")
    while worker.running and not worker.peers_ready:
        worker.wait()


def _capture(worker: Worker[CaptureConfig], feed: Feed) -> None:
    ring = RingWriter(worker.reserve)
    with closing(feed), closing(_Clips(worker, feed)) as clips, ExitStack() as stack:
        demand = None
        if worker.config.video.idle == "keyframes":
            frames = topic("frame", worker.config.camera)
            demand = stack.enter_context(closing(Demand(worker.runtime_dir, frames, by_name=True)))
        while worker.running:
            items = worker.wait(feed.sleep_s(), (*feed.filenos, demand.socket) if demand else feed.filenos)
            if demand:
                feed.allow_idle(not (demand.taken() or clips.need_frames))
            if captured := feed.read():
                _publish_frame(worker, ring, captured)
            worker.set_idle(feed.idle)
            clips.update(items, captured)
            while feed.drops:
                worker.dropped(*feed.drops.popitem())
            while feed.events:
                event, reason = feed.events.pop(0)
                worker.publish(worker.config.camera, Event(event=event, reason=reason))
            if feed.state == "ended":
                worker.finish()
            else:
                worker.set_state(feed.state)


class _Clips:
    """Records the camera's visits for as long as the settings ask for it."""

    def __init__(self, worker: Worker[CaptureConfig], feed: Feed) -> None:
        self._worker, self._feed, self._camera = worker, feed, worker.config.camera
        self._recorder: ClipRecorder | None = None
        self._configure()
        if self._recorder:
            self._recorder.resume(worker.restore(_OPEN_VISITS, self._camera) or {})

    @property
    def need_frames(self) -> bool:
        """Whether clips are encoded from the frames, and not copied from the packets."""
        return bool(self._recorder and self._feed.stream and not self._feed.stream.kept)

    def update(self, items: Sequence[object], captured: Captured | None) -> None:
        if any(isinstance(item, Reconfigured) for item in items):
            self._configure()
        if (recorder := self._recorder) is None:
            return
        for item in items:
            if isinstance(item, Visit):
                recorder.on_visit(item)
        if items:
            self._worker.persist(_OPEN_VISITS, dict(recorder.visits), self._camera, lasting=False)
        if captured:
            recorder.on_frame(captured)
        if event := recorder.poll():
            self._worker.publish(self._camera, event)
        self._worker.dropped("clip", recorder.take_dropped())

    def close(self) -> None:
        if self._recorder:
            with self._worker.extended_deadline(_LOAD_S):
                self._recorder.close()
            self._recorder = None

    def _configure(self) -> None:
        worker, settings = self._worker, self._worker.config.clips
        if self._recorder and settings.save:
            self._recorder.configure(settings)
        elif self._recorder:
            if event := self._recorder.stop():
                worker.publish(self._camera, event)
            self._recorder = None
            worker.persist(_OPEN_VISITS, None, self._camera, lasting=False)
        elif settings.save:
            with worker.extended_deadline(_LOAD_S):
                from foveate.clips.recorder import ClipRecorder

            folder = clips_folder(paths.state_dir(), self._camera)
            self._recorder = ClipRecorder(folder, self._feed, settings, time.monotonic_ns)
            worker.subscribe("visit", self._camera)


def _publish_frame(worker: Worker[CaptureConfig], ring: RingWriter, captured: Captured) -> None:
    frame, number, t_ns, idle_s = captured
    name, generation, ticket = ring.write(frame)
    ready_ns = time.monotonic_ns()
    notice = FrameNotice(
        t_ns=t_ns,
        frame=number,
        ready_ns=ready_ns,
        width=frame.width,
        height=frame.height,
        ring=name,
        generation=generation,
        ticket=ticket,
        idle_s=idle_s,
    )
    worker.publish(worker.config.camera, notice)
    worker.record_work(ready_ns - t_ns)
