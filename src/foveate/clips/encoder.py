"""Encodes a source whose own packets cannot be stored, such as uncompressed video, on a thread of its own."""

from functools import partial

import av
from av.video.codeccontext import VideoCodecContext

from foveate.background import BackgroundWriter
from foveate.video.encoding import TIME_BASE, configure_h264, picture_for
from foveate.video.frame import Frame
from foveate.video.packet_buffer import CodedStream, PacketBuffer

MAX_FPS, MAX_PIXELS = 15, 1280 * 720
"""It has to run all the time, for the seconds before a visit. These keep that to a small part of a core."""
_PERIOD_NS = 10**9 // MAX_FPS
_WAITING_FRAMES = 3
_CRF, _KEYFRAME_S = "26", 2


def configure_reduced(encoder: VideoCodecContext, like: Frame) -> None:
    """Set `libx264` up for pictures of this shape, with no more than MAX_PIXELS."""
    configure_h264(encoder, like, MAX_FPS, live=True)
    scale = min(1.0, (MAX_PIXELS / (like.width * like.height)) ** 0.5)
    encoder.width, encoder.height = (
        max(2 * round(scale * side / 2), 2) for side in (like.width, like.height)
    )
    encoder.options |= {"crf": _CRF, "g": str(_KEYFRAME_S * MAX_FPS)}


class RateLimit:
    """Thins frames out to MAX_FPS on average, with some allowance for jitter."""

    def __init__(self) -> None:
        self._due_ns = 0

    def admits(self, t_ns: int) -> bool:
        if t_ns < self._due_ns - _PERIOD_NS // 4:
            return False
        self._due_ns = max(self._due_ns, t_ns - _PERIOD_NS // 2) + _PERIOD_NS
        return True


class ClipEncoder:
    """Fills a packet buffer with H.264, as a network camera would."""

    def __init__(self, packets: PacketBuffer) -> None:
        self.dropped = 0
        """Frames for which the encoder had no time. It only counts up."""
        self._packets = packets
        self._thread = BackgroundWriter("clip encoder", capacity=_WAITING_FRAMES)
        self._rate = RateLimit()
        self._shape: tuple[object, ...] = ()
        self._encoder: tuple[VideoCodecContext, CodedStream] | None = None

    def submit(self, frame: Frame, t_ns: int) -> None:
        """Never waits. The frame's memory must stay as it is for as long as the frame is held."""
        if self._rate.admits(t_ns):
            job = self._thread.submit(partial(self._encode, frame, t_ns))
            self.dropped += job.done() and job.exception() is not None

    def close(self) -> None:
        self._thread.finish()

    def _encode(self, frame: Frame, t_ns: int) -> None:
        shape = frame.width, frame.height, frame.colours, frame.pixel_aspect
        if self._encoder is None or shape != self._shape:
            self._encoder, self._shape = _new_encoder(frame), shape
        encoder, stream = self._encoder
        for packet in encoder.encode(picture_for(encoder, frame, t_ns / 1e9)):
            self._packets.add(stream, packet, t_ns)


def _new_encoder(like: Frame) -> tuple[VideoCodecContext, CodedStream]:
    """With no container to ask for a header, each keyframe carries its parameter sets."""
    encoder = av.CodecContext.create("libx264", "w")
    assert isinstance(encoder, VideoCodecContext)
    configure_reduced(encoder, like)
    tick_ns = float(TIME_BASE) * 1e9
    return encoder, CodedStream("h264", b"", tick_ns, True, encoder.width, encoder.height, like.pixel_aspect)
