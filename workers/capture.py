"""Capture: decodes one camera's video into the frame ring, and announces each frame."""

import time
from contextlib import closing

from foveate.bus.messages import Event, FrameNotice
from foveate.bus.ring import RingWriter
from foveate.errors import FoveateError
from foveate.video.feed import Captured, Feed
from foveate.video.files.playback import Playback
from foveate.video.live.stream import LiveStream
from foveate.workers.runtime import Worker
from foveate.workers.settings import CaptureConfig


def main(worker: Worker[CaptureConfig]) -> None:
    settings = worker.config
    source = settings.source
    if not source.is_file:
        if source.kind == "unix":  # The simulator's scene begins with its first viewer, as a file does.
            _await_peers(worker)
        _capture(worker, LiveStream(source, settings.video))
        return
    try:
        playback = Playback(source.location, settings.video, loop=settings.loop)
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
    with closing(feed):
        while worker.running:
            worker.wait(feed.idle_s(), feed.filenos)
            if captured := feed.read():
                _publish_frame(worker, ring, captured)
            while feed.drops:
                worker.dropped(*feed.drops.popitem())
            while feed.events:
                event, reason = feed.events.pop(0)
                worker.publish(worker.config.camera, Event(event=event, reason=reason))
            if feed.state == "ended":
                worker.finish()
            else:
                worker.set_state(feed.state)


def _publish_frame(worker: Worker[CaptureConfig], ring: RingWriter, captured: Captured) -> None:
    frame, number, t_ns = captured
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
    )
    worker.publish(worker.config.camera, notice)
    worker.record_work(ready_ns - t_ns)
