"""A file played at its own rate, as if it were a camera."""

import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator

import av

from foveate.video.feed import MAX_AGE_NS, MAX_SKIP_NS, Captured, FeedState, SourceEvent
from foveate.video.files.reader import VideoFile
from foveate.video.idle import IdleDecoder
from foveate.video.packet_buffer import CodedStream, PacketBuffer
from foveate.video.settings import VideoSettings

# A longer gap in a file is a joint between recordings, and is not sat out.
_MAX_GAP_NS = 5_000_000_000
# With more pixels a second than this, one core of a small box does not keep up.
_ONE_CORE_PIXELS_PER_S = 1920 * 1088 * 31
# While idle, packets are read in batches, this often.
_BATCH_NS = 250_000_000


class Playback:
    """A Feed whose clock starts at the first `read`. A bad file raises FoveateError, now or at its end."""

    filenos: tuple[int, ...] = ()

    def __init__(
        self,
        path: str,
        settings: VideoSettings,
        *,
        loop: bool,
        now_ns: Callable[[], int] = time.monotonic_ns,
        phase: float = 0.0,
    ) -> None:
        """`phase`, from 0 to 1, shifts the batches, so that idle files do not all decode at one moment."""
        self._phase_ns = round(phase * _BATCH_NS)
        self.state: FeedState = "running"
        self.drops: Counter[str] = Counter()
        self.events: list[SourceEvent] = []
        self.packets = PacketBuffer()
        self.stream: CodedStream | None = None
        self._now_ns = now_ns
        with VideoFile(path, settings) as video:
            self._period_ns = round(1e9 / video.fps)
            threads = int(video.width * video.height * video.fps <= _ONE_CORE_PIXELS_PER_S)
        self._decoder = IdleDecoder()
        self._frames = self._play(path, settings, threads, loop)
        self._held: Captured | None = None
        self._number = self._due_ns = self._wake_ns = self._shown_ns = 0
        self._packet_ns = 0
        """When a camera would have sent the last packet."""
        self._catching_up = False

    @property
    def idle(self) -> bool:
        return self._decoder.idle

    def allow_idle(self, allowed: bool) -> None:
        if self.idle and not (allowed or self._held):
            self._wake_ns = 0
        self._decoder.allow(allowed)

    def sleep_s(self) -> float:
        return max(0, self._wake_ns - self._now_ns()) / 1e9

    def read(self) -> Captured | None:
        # A frame is decoded when it is due and not ahead, when it would compete with tracking the one before.
        if self._now_ns() < self._wake_ns:
            return None
        if (captured := self._held or self._next()) is None:
            return None
        now_ns = self._now_ns()
        if now_ns < captured.t_ns:
            self._held, self._wake_ns = captured, captured.t_ns
            return None
        self._held, self._wake_ns = None, captured.t_ns + self._period_ns
        if self._decoder.backlog and self._catching_up:
            self._shown_ns = now_ns
            return None
        if now_ns - captured.t_ns > MAX_SKIP_NS > now_ns - self._shown_ns and not captured.idle_s:
            if not self._catching_up:
                self.drops["overload"] += 1
            return None
        self._shown_ns, self._catching_up = now_ns, self.idle
        return captured

    def close(self) -> None:
        self._frames.close()

    def _next(self) -> Captured | None:
        try:
            return next(self._frames)
        except StopIteration:
            self.state = "ended"
            return None

    def _play(
        self, path: str, settings: VideoSettings, threads: int, loop: bool
    ) -> Generator[Captured | None, None, None]:
        """Each frame. While idle it also gives None, when the next packet is not due."""
        while True:
            last_ns = -self._period_ns
            with VideoFile(path, settings, threads=threads) as video:
                stream = self.stream = _coded_stream(video)
                for picture in self._pictures(video, stream):
                    if picture is None:
                        yield None
                        continue
                    skipped, self._decoder.skipped = self._decoder.skipped, 0
                    frame, time_s = video.place(picture, skipped)
                    stream.describe(frame, video.turns)
                    time_ns = round(time_s * 1e9)
                    self._advance(time_ns - last_ns, skipped)
                    last_ns = time_ns
                    idle_s = 0.0 if self._decoder.backlog else self._decoder.inspect(picture, frame)
                    yield Captured(frame, self._number - 1, self._due_ns, idle_s)
                video.check_whole()
            if not loop:
                return

    def _pictures(self, video: VideoFile, stream: CodedStream) -> Iterator[av.VideoFrame | None]:
        decoder, last_dts = self._decoder, None
        decoder.attach(video.stream.codec_context)
        for packet in video.packets():
            step_ns = (
                0 if packet.dts is None or last_dts is None else (packet.dts - last_dts) * stream.tick_ns
            )
            self._packet_ns += round(step_ns) if 0 < step_ns <= _MAX_GAP_NS else self._period_ns
            last_dts = packet.dts
            while decoder.idle and self._now_ns() < self._packet_ns:
                self._wake_ns = self._packet_ns + (self._phase_ns - self._packet_ns) % _BATCH_NS
                yield None
            self.packets.add(stream, packet, self._packet_ns if decoder.idle else self._now_ns())
            decoder.put(packet, self._packet_ns)
            while decoder.backlog:
                pictures = decoder.decode()
                video.damaged += pictures is None
                yield from pictures or ()
        if not decoder.idle:
            yield from video.decode(None)

    def _advance(self, gap_ns: int, skipped: int) -> None:
        """Number and time the next frame, which the file has this long after the last."""
        skipped_ns, now_ns = skipped * self._period_ns, self._now_ns()
        self._due_ns += gap_ns if gap_ns <= _MAX_GAP_NS + skipped_ns else self._period_ns + skipped_ns
        if not (self._decoder.backlog and self._catching_up):
            if not self._number or now_ns - self._due_ns > MAX_AGE_NS:
                self._due_ns = now_ns  # Decoding itself is too slow, so the file plays slower.
            self._packet_ns = self._due_ns
        self._number += 1 + skipped


def _coded_stream(video: VideoFile) -> CodedStream:
    decoder = video.stream.codec_context
    stream = CodedStream.of(decoder, float(video.stream.time_base or 0) * 1e9)
    if not video.stamped:
        stream.tick_ns = 0
    if decoder.has_b_frames and (not video.stamped or video.stream.container.format.name == "avi"):
        stream.kept = False  # Only decoding tells in which order its pictures are shown.
    return stream
