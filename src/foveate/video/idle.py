"""Decodes only the keyframes of a video in which nothing happens, and catches up when something does.

Idling begins at a keyframe that looks like the one before. The packets after each keyframe are held until the
next one makes them needless. Waking decodes them, since the present picture is predicted from them.
"""

from collections import deque
from typing import Any, NamedTuple

import av
from av.video.codeccontext import VideoCodecContext
from av.video.frame import PictureType

from foveate.video.activity import KeyframeChange, PacketGrowth
from foveate.video.frame import Frame

MAX_INTERVAL_NS = 5_100_000_000
"""With keyframes further apart a video never idles: people could pass unseen, and waking would take long."""

_MIN_INTERVAL_NS = 250_000_000
"""Keyframes that come sooner, as every picture of MJPEG or raw video does, are not all decoded."""
_AWAKE_NS = 2_000_000_000
"""How long every frame is decoded after the last reason for it."""
_OVERDUE, _PROMISED = 1.5, 2.0
"""In keyframe intervals: when the wait for a keyframe is given up, and by when a frame follows even then."""
_MAX_HELD_BYTES, _MAX_HELD_PACKETS = 32 << 20, 1000
_KNOWN_INTERVALS = 3


class _Waiting(NamedTuple):
    packet: "av.Packet[Any]"
    t_ns: int


class IdleDecoder:
    """`put` a packet, `decode` while there is a `backlog`, and `inspect` each picture that is passed on.

    Until `allow` is called it decodes every packet as it comes.
    """

    def __init__(self) -> None:
        self.idle = False
        self.skipped = 0
        """How many pictures were left undecoded before the next. It is for the caller to reset."""
        self.decoded_ns = 0
        """The time of the packet last decoded."""
        self.repeating = False
        """The decoder holds pictures back, and was drained for the last keyframe, so it restarts there."""
        self._decoder: VideoCodecContext
        self._allowed = self._keyframe_due = False
        self._comparing = False
        """Once idling has been allowed, keyframes are always looked at, so that it can resume at the next."""
        self._waiting: deque[_Waiting] = deque()
        self._held_bytes = self._t_ns = self._inspected_ns = 0
        self._key_ns: int | None = None
        self._awake_until_ns: int | None = None
        self._intervals_ns: deque[int] = deque(maxlen=_KNOWN_INTERVALS)
        self._change, self._growth = KeyframeChange(), PacketGrowth()

    def attach(self, decoder: VideoCodecContext) -> None:
        """Go on with the decoder of a new connection, or of the next pass through a file."""
        self._decoder, self._intra_only = decoder, decoder.codec.intra_only
        self.discard()

    def discard(self) -> None:
        """Skip the packets that are held."""
        self.skipped += max(len(self._waiting) - self.repeating, 0)
        self._waiting.clear()
        self.repeating = False

    def allow(self, allowed: bool) -> None:
        """Say whether the video may idle: nobody is in view, and nobody needs its frames."""
        if allowed != self._allowed:
            self._allowed = allowed
            self._growth.discard()
            if not (allowed and self._comparing):
                self._comparing = True
                self._change.discard()
                self.wake()

    def wake(self) -> None:
        """Decode every frame for a while, beginning with those that are held."""
        self.idle = self._keyframe_due = False
        self._awake_until_ns = None

    @property
    def backlog(self) -> bool:
        """Whether `decode` has work to do."""
        return self._keyframe_due if self.idle else bool(self._waiting)

    def put(self, packet: "av.Packet[Any]", t_ns: int) -> None:
        self._t_ns = t_ns
        if self._awake_until_ns is None:
            self._awake_until_ns = t_ns + _AWAKE_NS
        if self._intra_only or packet.is_keyframe:
            self._on_keyframe(t_ns)
        elif self._allowed and (self._growth.grown(packet.size) or self._holds_too_much(packet.size)):
            self.wake()
        self._waiting.append(_Waiting(packet, t_ns))

    def decode(self) -> list[av.VideoFrame] | None:
        """The pictures that the next packet yields, or None if it is damaged."""
        packet, self.decoded_ns = self._waiting.popleft()
        try:
            pictures = self._decode_keyframe(packet) if self.idle else self._decoder.decode(packet)
        except av.FFmpegError:
            self.wake()
            return None
        while self.repeating and pictures and not self.idle:
            self.repeating = not pictures.pop(0).key_frame
            self.skipped += self.repeating
        return pictures

    def inspect(self, picture: av.VideoFrame, frame: Frame) -> float:
        """Begin or end idling. Returns the most seconds until the next frame if idle, and otherwise 0."""
        if not self._comparing:
            return 0.0
        # With intra refresh, what is marked as a keyframe is predicted, and cannot be decoded alone.
        whole = picture.key_frame and picture.pict_type == PictureType.I
        if self.idle or (whole and self._t_ns - self._inspected_ns >= _MIN_INTERVAL_NS):
            self._inspected_ns = self._t_ns
            if not self._allowed:
                self._change.discard()
                self._change.changed(frame, self._t_ns)
            elif self._change.changed(frame, self._t_ns) or not whole:
                self.wake()
            elif self._awake_until_ns is not None and self._t_ns >= self._awake_until_ns:
                self.idle = bool(self._intervals_ns) and self._interval_ns <= MAX_INTERVAL_NS
        return _PROMISED * self._interval_ns / 1e9 if self.idle else 0.0

    @property
    def _interval_ns(self) -> int:
        """The longest of late between the keyframes that are decoded."""
        longest_ns = max(self._intervals_ns)
        return longest_ns if longest_ns >= _MIN_INTERVAL_NS else longest_ns + _MIN_INTERVAL_NS

    def _on_keyframe(self, t_ns: int) -> None:
        if self._key_ns is not None:
            self._intervals_ns.append(t_ns - self._key_ns)
        self._key_ns, self._held_bytes = t_ns, 0
        self._growth.end_group()
        if self.idle:
            self.discard()
            self.skipped += len(self._drain())
            self._keyframe_due = t_ns - self._inspected_ns >= _MIN_INTERVAL_NS

    def _holds_too_much(self, size: int) -> bool:
        self._held_bytes += size
        return self.idle and (
            self._t_ns - self._inspected_ns > _OVERDUE * self._interval_ns
            or self._held_bytes > _MAX_HELD_BYTES
            or len(self._waiting) >= _MAX_HELD_PACKETS
        )

    def _decode_keyframe(self, packet: "av.Packet[Any]") -> list[av.VideoFrame]:
        self._keyframe_due = False
        if pictures := self._decoder.decode(packet):
            return pictures
        # With B-frames or several threads, a picture comes out only after later packets have gone in.
        pictures = self._drain()
        self._waiting.appendleft(_Waiting(packet, self.decoded_ns))
        self.repeating = any(picture.key_frame for picture in pictures)
        if not pictures:
            self.wake()
        return pictures

    def _drain(self) -> list[av.VideoFrame]:
        """The pictures that the decoder holds back. It then starts afresh, as after a seek."""
        try:
            return self._decoder.decode(None)
        except av.FFmpegError:
            return []
        finally:
            self._decoder.flush_buffers()
