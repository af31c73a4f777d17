"""A file played at its own rate, as if it were a camera."""

import time
from collections import Counter
from collections.abc import Callable, Generator

from foveate.video.feed import MAX_AGE_NS, MAX_SKIP_NS, Captured, FeedState, SourceEvent
from foveate.video.files.reader import VideoFile
from foveate.video.frame import Frame
from foveate.video.packet_buffer import CodedStream, PacketBuffer
from foveate.video.settings import VideoSettings

# A longer gap in a file is a joint between recordings, and is not sat out.
_MAX_GAP_NS = 5_000_000_000
# With more pixels a second than this, one core of a small box does not keep up.
_ONE_CORE_PIXELS_PER_S = 1920 * 1088 * 31


class Playback:
    """A Feed whose clock starts at the first `read`. A bad file raises FoveateError, now or at its end."""

    filenos: tuple[int, ...] = ()

    def __init__(
        self, path: str, settings: VideoSettings, *, loop: bool, now_ns: Callable[[], int] = time.monotonic_ns
    ) -> None:
        self.state: FeedState = "running"
        self.drops: Counter[str] = Counter()
        self.events: list[SourceEvent] = []
        self.packets = PacketBuffer()
        self.stream: CodedStream | None = None
        self._now_ns = now_ns
        with VideoFile(path, settings) as video:
            self._period_ns = round(1e9 / video.fps)
            threads = int(video.width * video.height * video.fps <= _ONE_CORE_PIXELS_PER_S)
        self._frames = self._play(path, settings, threads, loop)
        self._held: Captured | None = None
        self._number = self._due_ns = self._wake_ns = self._shown_ns = 0

    def idle_s(self) -> float:
        return max(0, self._wake_ns - self._now_ns()) / 1e9

    def read(self) -> Captured | None:
        # A frame is decoded when it is due and not ahead, when it would compete with tracking the one before.
        if self._now_ns() < self._wake_ns:
            return None
        captured = self._held or self._next()
        if captured is None:
            self.state = "ended"
            return None
        now_ns = self._now_ns()
        if now_ns < captured.t_ns:
            self._held, self._wake_ns = captured, captured.t_ns
            return None
        self._held, self._wake_ns = None, captured.t_ns + self._period_ns
        if now_ns - captured.t_ns > MAX_SKIP_NS > now_ns - self._shown_ns:
            self.drops["overload"] += 1
            return None
        self._shown_ns = now_ns
        return captured

    def close(self) -> None:
        self._frames.close()

    def _next(self) -> Captured | None:
        if (upcoming := next(self._frames, None)) is None:
            return None
        frame, gap_ns = upcoming
        self._due_ns += gap_ns if gap_ns <= _MAX_GAP_NS else self._period_ns
        now_ns = self._now_ns()
        if not self._number or now_ns - self._due_ns > MAX_AGE_NS:
            self._due_ns = now_ns  # Decoding itself is too slow, so the file plays slower.
        self._number += 1
        return Captured(frame, self._number - 1, self._due_ns)

    def _play(
        self, path: str, settings: VideoSettings, threads: int, loop: bool
    ) -> Generator[tuple[Frame, int], None, None]:
        """Each frame, and the time since the one before."""
        while True:
            last_ns = -self._period_ns
            with VideoFile(path, settings, threads=threads) as video:
                stream = self._tap(video)
                for frame, time_s in video:
                    stream.describe(frame, video.turns)
                    time_ns = round(time_s * 1e9)
                    yield frame, time_ns - last_ns
                    last_ns = time_ns
            if not loop:
                return

    def _tap(self, video: VideoFile) -> CodedStream:
        """Have the file's packets go to `packets` too."""
        decoder = video.stream.codec_context
        stream = self.stream = CodedStream.of(decoder, float(video.stream.time_base or 0) * 1e9)
        if not video.stamped:
            stream.tick_ns = 0
        if decoder.has_b_frames and (not video.stamped or video.stream.container.format.name == "avi"):
            stream.kept = False  # Only decoding tells in which order its pictures are shown.
        video.on_packet = lambda packet: self.packets.add(stream, packet, self._now_ns())
        return stream
