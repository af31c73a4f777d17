"""A live source as a Feed: it hands out the newest frame as early as it can, and drops stale ones."""

import os
import time
from collections import Counter

from foveate.video.feed import MAX_AGE_NS, MAX_SKIP_NS, Captured, FeedState, SourceEvent
from foveate.video.live.connection import Connection
from foveate.video.live.decoding import StreamDecoder
from foveate.video.live.outage_reporter import OutageReporter
from foveate.video.live.packet_queue import ReceivedPacket
from foveate.video.live.receiver import Receiver
from foveate.video.packet_buffer import CodedStream, PacketBuffer
from foveate.video.settings import VideoSettings
from foveate.video.source import Source

# Silence is a stall after this long, or after this many frame periods of a slow camera.
_STALL_NS = 1_000_000_000
_STALL_PERIODS = 3
# A connection that yields no usable frame for this long is made afresh. It outlasts any wait for a keyframe.
_UNDECODABLE_NS = 15_000_000_000
# Frames that keep arriving too late for this long are queued up on the way, and only reconnecting sheds them.
_LATE_NS = 1_000_000_000
# If decoding what waits would take longer than this, waiting for the next keyframe is the quicker way back.
_MAX_BACKLOG_NS = 1_000_000_000
# Decoding gets more threads when it takes this share of a frame period. Each adds a frame of delay.
_BUSY_SHARE = 0.9
_MAX_THREADS = 4

_LATE = (
    "frames arrive ever later: lower the camera's bit rate or, if its clock is at fault,"
    " set `timestamps = false`"
)


class LiveStream:
    def __init__(self, source: Source, settings: VideoSettings) -> None:
        self.state: FeedState = "connecting"
        self.drops: Counter[str] = Counter()
        self.events: list[SourceEvent] = []
        self._settings = settings
        self._outages = OutageReporter(str(source), self.events)
        self.packets = PacketBuffer()
        self.stream: CodedStream | None = None
        self._receiver = Receiver(source, settings, self.packets)
        self.filenos: tuple[int, ...] = (self._receiver.fileno(),)
        self.decoding: StreamDecoder | None = None
        """That of the latest connection to have sent anything."""
        self._number = self._shown_ns = 0

    def idle_s(self) -> float:
        return 0 if self._receiver.packets else _STALL_NS / 1e10

    def read(self) -> Captured | None:
        for reason in self._receiver.failures():
            self._fail("connecting", reason)
        received, dropped = self._receiver.packets.take()
        self._drop("overload", dropped)
        captured = self._decode(received) if received else None
        now_ns = time.monotonic_ns()
        if captured:
            self.state, self._shown_ns = "running", now_ns
            self._outages.flowing(now_ns / 1e9)
        elif self.state == "running" and now_ns - self._shown_ns > self._stall_ns():
            busy = received or dropped
            self._fail("stalled", "its frames come late, or too fast to decode" if busy else "it has stalled")
        return captured

    def close(self) -> None:
        self._receiver.close()

    def _stall_ns(self) -> float:
        return max(_STALL_NS, _STALL_PERIODS * self.decoding.period_ns if self.decoding else 0)

    def _decode(self, received: ReceivedPacket) -> Captured | None:
        connection, _, arrival_ns, _ = received
        if self.decoding is None or self.decoding.connection is not connection:
            self.decoding = StreamDecoder(received, self._settings)
        decoding, packets = self.decoding, self._receiver.packets
        pictures = decoding.decode(received)
        now_ns = time.monotonic_ns()
        if len(packets) * decoding.wall_ns > _MAX_BACKLOG_NS:
            packets.skip_to_keyframe(now_ns)
        if now_ns - arrival_ns > MAX_AGE_NS and decoding.cpu_ns > _BUSY_SHARE * decoding.period_ns > 0:
            self._add_threads(connection)
        if arrival_ns - max(decoding.began_ns, self._shown_ns) > _UNDECODABLE_NS:
            self._reconnect(connection, "nothing that it sends can be decoded")
        if pictures is None:
            self._drop("damaged")
        if not pictures:
            return None
        self._drop("overload", len(pictures) - 1)
        t_ns = decoding.place(pictures[-1], arrival_ns)
        if arrival_ns - t_ns > MAX_AGE_NS or not decoding.clock.settled:
            if arrival_ns - decoding.late_since_ns > _LATE_NS:
                self._reconnect(connection, _LATE)
            self._drop("late", int(self._shown_ns > 0))
        elif now_ns - t_ns > MAX_AGE_NS or (packets and now_ns - self._shown_ns < MAX_SKIP_NS):
            self._drop("overload")
        else:
            self._number, self.stream = self._number + 1, decoding.stream
            return Captured(decoding.frame(pictures[-1]), self._number - 1, t_ns)
        return None

    def _add_threads(self, connection: Connection) -> None:
        threads = min(2 * connection.decoder.thread_count, _MAX_THREADS, len(os.sched_getaffinity(0)))
        if threads > self._receiver.threads:
            self._receiver.threads = threads
            self._receiver.reconnect(connection)
            advice = "a smaller picture would cost less and arrive sooner"
            self.events.append(SourceEvent("overload", f"decoding now takes {threads} threads: {advice}"))

    def _reconnect(self, connection: Connection, reason: str) -> None:
        self._receiver.reconnect(connection)
        self._fail("connecting", reason)

    def _fail(self, state: FeedState, reason: str) -> None:
        self.state = state
        self._outages.failed(reason, time.monotonic())

    def _drop(self, cause: str, count: int = 1) -> None:
        if count:
            self.drops[cause] += count
            self._number += count
