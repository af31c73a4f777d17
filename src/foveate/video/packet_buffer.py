"""The last seconds of a source as it was coded, from which decoding or a clip can start at a keyframe."""

import threading
from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import av
    from av.video.codeccontext import VideoCodecContext

    from foveate.video.frame import Frame

KEPT_CODECS = frozenset({"h264", "hevc", "mjpeg", "mpeg4"})
"""Those that cameras send. The others are uncompressed, or rare and not all fit for MP4."""
MAX_BYTES = 48 << 20
_MAX_PACKETS = 20_000


@dataclass(eq=False, slots=True)
class CodedStream:
    """One connection, or one pass through a file."""

    codec: str
    extradata: bytes
    tick_ns: float
    """The unit of its timestamps, or 0 if they mean nothing."""
    kept: bool = True
    """Whether a PacketBuffer takes its packets."""
    width: int = 0
    """As coded. This and the fields below are known once a picture has been decoded."""
    height: int = 0
    pixel_aspect: float = 1.0
    turns: int = 0
    """The quarter turns against the clock that set the picture upright."""

    @classmethod
    def of(cls, decoder: "VideoCodecContext", tick_ns: float) -> "CodedStream":
        return cls(decoder.name, decoder.extradata or b"", tick_ns, decoder.name in KEPT_CODECS)

    def describe(self, upright: "Frame", turns: int) -> None:
        """Take the shape from a frame that was turned by `turns`."""
        self.turns = turns
        if turns % 2:
            self.pixel_aspect = 1 / upright.pixel_aspect
            self.height, self.width = upright.width, upright.height
        else:
            self.pixel_aspect = upright.pixel_aspect
            self.height, self.width = upright.height, upright.width


class CodedPacket(NamedTuple):
    number: int
    """Counts the packets of one buffer, so that a reader can tell what it has missed."""
    stream: CodedStream
    data: bytes
    pts_ns: int | None
    arrival_ns: int
    key: bool


class PacketBuffer:
    """Whole groups of pictures in decoding order. One thread adds and never waits; any other may read.

    A reader keeps the number of the packet that it wants next. If it falls behind, it goes on at a keyframe.
    """

    def __init__(self) -> None:
        self._keep_ns: int | None = None
        self._lock = threading.Lock()
        self._packets: deque[CodedPacket] = deque()
        self._keyframes: deque[CodedPacket] = deque()
        self._bytes = self._count = 0

    def keep(self, seconds: float | None) -> None:
        """Reach back to the last keyframe that is this old, within MAX_BYTES. With None, hold nothing."""
        with self._lock:
            self._keep_ns = None if seconds is None else round(seconds * 1e9)
            while seconds is None and self._packets:
                self._drop_oldest_group()

    def add(self, stream: CodedStream, packet: "av.Packet[Any]", arrival_ns: int) -> None:
        if self._keep_ns is None or not stream.kept:
            return
        stamp = packet.dts if packet.pts is None else packet.pts
        pts_ns = round(stamp * stream.tick_ns) if stream.tick_ns and stamp is not None else None
        key, data = packet.is_keyframe or stream.codec == "mjpeg", bytes(packet)
        with self._lock:
            packets, keyframes = self._packets, self._keyframes
            if self._keep_ns is None or not (key or (packets and packets[-1].stream is stream)):
                return
            packets.append(CodedPacket(self._count, stream, data, pts_ns, arrival_ns, key))
            if key:
                keyframes.append(packets[-1])
            self._count += 1
            self._bytes += len(data)
            while (
                (len(keyframes) > 1 and keyframes[1].arrival_ns <= arrival_ns - self._keep_ns)
                or self._bytes > MAX_BYTES
                or len(packets) > _MAX_PACKETS
            ):
                self._drop_oldest_group()

    def keyframe_before(self, t_ns: int) -> int:
        """The number of the last keyframe that had come by then, or else of the first that is or will be."""
        with self._lock:
            first = self._packets[0].number if self._packets else self._count
            return max((key.number for key in self._keyframes if key.arrival_ns <= t_ns), default=first)

    def read(self, number: int) -> list[CodedPacket]:
        """That packet and all later ones. If it is gone, all that there are, which begin with a keyframe."""
        with self._lock:
            return list(islice(reversed(self._packets), max(self._count - number, 0)))[::-1]

    def _drop_oldest_group(self) -> None:
        self._keyframes.popleft()
        while self._packets and not (self._keyframes and self._packets[0] is self._keyframes[0]):
            self._bytes -= len(self._packets.popleft().data)
