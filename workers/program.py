"""Pushes one camera's program picture to an RTSP or RTMP server. Only this process ever waits for it."""

import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from foveate.bus.codec import topic
from foveate.bus.demand import Taker
from foveate.bus.messages import FrameNotice
from foveate.bus.ring import RingReader
from foveate.program.connection import PushConnection, PushError, PushLoginError
from foveate.program.frame_clock import FrameClock
from foveate.program.health import PushHealth
from foveate.video.frame import Frame, TornFrameError
from foveate.workers.runtime import Worker
from foveate.workers.settings import ProgramConfig

_RETRY_S, _LOGIN_RETRY_S = 1.0, 30.0
_CONNECT_S = 120.0  # A name lookup heeds no timeout.
_MAX_BEHIND = 3
_STALL_S = 0.5
"""After this long without a frame the last picture is repeated. Servers drop a sender that falls silent."""
_RATE_CHANGE = 1.5
"""The encoder divides its bits by the frame rate, so a change by this factor needs a new one."""


def main(worker: Worker[ProgramConfig]) -> None:
    with closing(Taker(worker.runtime_dir)) as taker:
        worker.set_state("running")
        _Pusher(worker, taker).serve()


class _Pusher:
    def __init__(self, worker: Worker[ProgramConfig], taker: Taker) -> None:
        self._worker, self._taker, self._settings = worker, taker, worker.config.program
        self._ring, self._clock = RingReader(), FrameClock()
        self._health = PushHealth(self._settings.shown_url or "")

    def serve(self) -> None:
        worker = self._worker
        if (like := self._first_frame()) is None:
            return
        # It stays when the source's size changes, since receivers take that badly.
        size = self._settings.output_size(like.size, worker.config.is_crop)
        while worker.running:
            try:
                with self._waiting_for_server():
                    connection = PushConnection(self._settings, like, size, self._clock.fps)
                try:
                    with self._taking():
                        self._push(connection)
                finally:
                    with self._waiting_for_server():
                        connection.close()
            except PushError as error:
                self._health.on_failure(str(error))
                until = time.monotonic() + (_LOGIN_RETRY_S if isinstance(error, PushLoginError) else _RETRY_S)
                while worker.running and (left_s := until - time.monotonic()) > 0:
                    self._wait(left_s)

    def _first_frame(self) -> Frame | None:
        """A frame's description, without pixels, once the rate is known too. None if told to stop."""
        with self._taking():
            while self._worker.running:
                if (notices := self._wait(1.0)) and self._clock.knows_rate:
                    with suppress(TornFrameError):
                        frame = self._ring.frame(notices[-1])
                        return Frame((), *frame.size[:2], frame.colours, pixel_aspect=frame.pixel_aspect)
        return None

    def _push(self, connection: PushConnection) -> None:
        """Returns when told to stop, or when the source's rate has changed."""
        worker, clock, period_s = self._worker, self._clock, 1 / connection.fps
        picture, lost, last_s = None, 0, 0.0
        while worker.running and 1 / _RATE_CHANGE < clock.fps * period_s < _RATE_CHANGE:
            repeat_in_s = last_s + period_s + _STALL_S - time.monotonic() if picture else 1.0
            notices = self._wait(repeat_in_s)
            if picture and not notices and repeat_in_s <= 0:
                last_s = max(last_s + period_s, time.monotonic() - 2 * _STALL_S)
                connection.send(picture, clock.stamp(last_s))
                self._health.on_sent(time.monotonic(), 0)
            worker.dropped("skipped", skipped := len(notices[:-_MAX_BEHIND]))
            lost += skipped
            for notice in notices[-_MAX_BEHIND:]:
                try:
                    picture = connection.picture(self._ring.frame(notice))
                except TornFrameError:
                    worker.dropped("torn")
                    lost += 1
                    continue
                last_s = notice.t_ns / 1e9
                connection.send(picture, clock.stamp(last_s))
                worker.record_work(time.monotonic_ns() - notice.t_ns)
                self._health.on_sent(time.monotonic(), lost)
                lost = 0

    def _wait(self, timeout_s: float) -> list[FrameNotice]:
        while self._health.events:
            self._worker.publish(self._worker.config.camera, self._health.events.pop(0))
        self._taker.poll()
        notices = [item for item in self._worker.wait(timeout_s) if isinstance(item, FrameNotice)]
        for notice in notices:
            self._clock.on_frame(notice.frame, notice.t_ns / 1e9)
        return notices

    @contextmanager
    def _taking(self) -> Iterator[None]:
        """Outside this, as while the server is down, no frame is cropped for the push."""
        worker = self._worker
        kind, camera = "reframed" if worker.config.is_crop else "frame", worker.config.camera
        worker.subscribe(kind, camera)
        self._taker.take(topic(kind, camera))
        try:
            yield
        finally:
            self._taker.release(topic(kind, camera))
            worker.unsubscribe(kind, camera)

    @contextmanager
    def _waiting_for_server(self) -> Iterator[None]:
        """No Python runs meanwhile, so there is no heartbeat, and a handler could not end the process."""
        handler = signal.signal(signal.SIGTERM, signal.SIG_DFL)
        try:
            with self._worker.extended_deadline(_CONNECT_S):
                yield
        finally:
            signal.signal(signal.SIGTERM, handler)
