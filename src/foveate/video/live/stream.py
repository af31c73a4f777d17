"""A live source as a Feed: it hands out the newest frame as early as it can, and drops stale ones."""

import os
import time
from collections import Counter

from foveate.video.feed import MAX_AGE_NS, MAX_SKIP_NS, Captured, FeedState, SourceEvent
from foveate.video.live.connection import Connection
from foveate.video.live.decoding import StreamDecoder
from foveate.video.live.outage_reporter import OutageReporter
from foveate.video.live.receiver import Receiver
from foveate.video.packet_buffer import CodedStream, PacketBuffer
from foveate.video.settings import VideoSettings
from foveate.video.source import Source

# Silence is a stall after this long, or after this many frame periods of a slow camera.
_STALL_NS = 1_000_000_000
_STALL_PERIODS = 3
# How often to look for a stall and, while idle, at the packets between keyframes.
_POLL_S = 0.1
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
        self._idle_allowed = False
        self._catching_up = False
        """From the first idle frame until the next that is not. Frames skipped meanwhile are no drops."""

    @property
    def idle(self) -> bool:
        return self.decoding is not None and self.decoding.decoder.idle

    def allow_idle(self, allowed: bool) -> None:
        self._idle_allowed = allowed
        if self.decoding:
            self.decoding.decoder.allow(allowed)

    def sleep_s(self) -> float:
        return 0 if self._backlog or self._receiver.packets else _POLL_S

    def read(self) -> Captured | None:
        for reason in self._receiver.failures():
            self._fail("connecting", reason)
        busy = self._take_packets()
        captured = self._decode(self.decoding) if self.decoding and self._backlog else None
        self._receiver.keyframes_wake = self.idle
        now_ns = time.monotonic_ns()
        if captured:
            self.state, self._shown_ns, self._catching_up = "running", now_ns, self.idle
            self._outages.flowing(now_ns / 1e9)
        elif self._catching_up and ((busy and self.idle) or self._backlog):
            self._shown_ns = now_ns
        elif self.state == "running" and now_ns - self._shown_ns > self._stall_ns():
            self._fail("stalled", "its frames come late, or too fast to decode" if busy else "it has stalled")
        return captured

    def close(self) -> None:
        self._receiver.close()

    def _stall_ns(self) -> float:
        return max(_STALL_NS, _STALL_PERIODS * self.decoding.period_ns if self.decoding else 0)

    @property
    def _backlog(self) -> bool:
        return self.decoding is not None and self.decoding.decoder.backlog

    def _take_packets(self) -> bool:
        """Hand packets to the decoder until it has one to decode. Returns whether any had come."""
        busy = False
        while not self._backlog:
            received, dropped = self._receiver.packets.take()
            self._drop("overload", dropped)
            if received is None:
                return busy or dropped > 0
            if self.decoding is None or self.decoding.connection is not received.connection:
                self.decoding, self._catching_up = StreamDecoder(received, self._settings), False
                self.decoding.decoder.allow(self._idle_allowed)
            self.decoding.put(received)
            busy = True
        return busy

    def _decode(self, decoding: StreamDecoder) -> Captured | None:
        connection, decoder, packets = decoding.connection, decoding.decoder, self._receiver.packets
        pictures, arrival_ns = decoding.decode(), decoder.decoded_ns
        self._number, decoder.skipped = self._number + decoder.skipped, 0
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
        overtaken = packets and now_ns - self._shown_ns < MAX_SKIP_NS
        if arrival_ns - t_ns > MAX_AGE_NS or not decoding.clock.settled:
            if arrival_ns - decoding.late_since_ns > _LATE_NS:
                self._reconnect(connection, _LATE)
            self._drop("late", int(self._shown_ns > 0))
        elif now_ns - t_ns > MAX_AGE_NS or decoder.backlog or (overtaken and not decoder.idle):
            self._drop("overload")
        else:
            self._number, self.stream = self._number + 1, decoding.stream
            frame = decoding.frame(pictures[-1])
            return Captured(frame, self._number - 1, t_ns, decoder.inspect(pictures[-1], frame))
        if decoder.idle:  # This keyframe is not seen, and the next is too long to wait for.
            decoder.wake()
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
        self.state, self._catching_up = state, self.idle
        if self.decoding:
            if state == "connecting":  # Its last frame would pass for the end of the outage.
                self.decoding.decoder.discard()
            self.decoding.decoder.wake()
        self._outages.failed(reason, time.monotonic())

    def _drop(self, cause: str, count: int = 1) -> None:
        self._number += count
        if count and not (self._catching_up and cause == "overload"):
            self.drops[cause] += count
