"""Copies coded packets into an MP4 file that plays at every moment of its making."""

import io
import os
import re
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import av

from foveate.clips.files import open_private
from foveate.clips.timeline import TICKS_PER_S, ClipTimeline
from foveate.video.packet_buffer import CodedPacket

_TIME_BASE = Fraction(1, TICKS_PER_S)
_LAST_PICTURE_TICKS = TICKS_PER_S // 30
_OPTIONS = {
    # Fragments while it grows, which outlast a kill; at the end an ordinary index, with which players seek.
    # The header waits for the first fragment, since some cameras send their parameter sets only in band.
    "movflags": "hybrid_fragmented+delay_moov+default_base_moof",
    "frag_duration": "500000",
    "flush_packets": "1",
}
_BUFFER_BYTES = 1 << 18
# A sequence parameter set after a start code.
_SPS = {"h264": re.compile(rb"\0\0\x01[\x07\x27\x47\x67]"), "hevc": re.compile(rb"\0\0\x01\x42")}


class _Output:
    """A file for FFmpeg that keeps its first error, and writes nothing after it.

    Python's own calls let the capture loop run while the disk stalls, which not all of FFmpeg's would. And
    once a fragment is cut short, the closing index must not be written over the header that still works.
    """

    def __init__(self, path: Path) -> None:
        self.size = 0
        self.error: OSError | None = None
        self._file = open(path, "xb", buffering=0, opener=open_private)  # noqa: SIM115
        self._position = 0

    def write(self, data: bytes) -> int:
        done = 0
        try:
            while done < len(data) and not self.error:
                done += os.pwrite(self._file.fileno(), data[done:], self._position + done)
                self.size = max(self.size, self._position + done)
        except OSError as error:
            self.error = error
        self._position += len(data)
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

    def check(self) -> None:
        if self.error:
            raise self.error

    def close(self) -> None:
        with self._file:
            self.check()
            os.fsync(self._file.fileno())


class Mp4File:
    """A new private file for packets from the keyframe `first` on. It raises OSError or FFmpegError."""

    def __init__(self, path: Path, first: CodedPacket) -> None:
        self.playable = False
        """Whether a whole fragment has been stored."""
        self._format, self._source = _format(first), first.stream
        self._timeline = ClipTimeline()
        with ExitStack() as stack:
            self._output = _Output(path)
            stack.callback(self._output.close)
            self._container = stack.enter_context(
                av.open(self._output, "w", "mp4", container_options=_OPTIONS, buffer_size=_BUFFER_BYTES)
            )
            self._stream = _add_copied_stream(self._container, first)
            self._stack = stack.pop_all()

    @property
    def size(self) -> int:
        return self._output.size

    def takes(self, coded: CodedPacket) -> bool:
        """Whether the header holds for that packet too. A new size that is announced in band needs none."""
        return coded.stream is self._source or _format(coded) == self._format

    def write(self, coded: CodedPacket) -> None:
        self._source = coded.stream
        if (times := self._timeline.place(coded)) is None:
            return
        packet = av.Packet(coded.data)
        packet.stream, packet.time_base, packet.is_keyframe = self._stream, _TIME_BASE, coded.key
        packet.pts, packet.dts = times
        # It counts only for the last packet, up to which the times of decoding lag behind those of showing.
        packet.duration = self._timeline.newest - times[1] + _LAST_PICTURE_TICKS
        self._container.mux_one(packet)
        self._output.check()
        self.playable = self.size > 0

    def close(self) -> None:
        self._stack.close()
        self.playable = self.size > 0


def _add_copied_stream(container: av.container.OutputContainer, first: CodedPacket) -> av.VideoStream:
    source = first.stream
    # Only a stream that is made from a template takes these settings and yet opens no encoder.
    with av.open(io.BytesIO(), "w", "null") as spare:
        template = spare.add_stream(source.codec, width=source.width, height=source.height)
        stream = container.add_stream_from_template(template, opaque=True)
    assert isinstance(stream, av.VideoStream)
    stream.time_base = _TIME_BASE
    stream.codec_context.extradata = _extradata(first) or None
    stream.codec_context.sample_aspect_ratio = Fraction(source.pixel_aspect).limit_denominator(255)
    if source.turns:
        stream.set_display_rotation(90 * source.turns)
    return stream


def _format(keyframe: CodedPacket) -> tuple[object, ...]:
    source = keyframe.stream
    return source.codec, _extradata(keyframe), source.turns, source.pixel_aspect


def _extradata(keyframe: CodedPacket) -> bytes:
    """Parameter sets in band go before those of the session's description, which some cameras get wrong."""
    extradata, sps = keyframe.stream.extradata, _SPS.get(keyframe.stream.codec)
    length_prefixed = extradata.startswith(b"\1")
    return b"" if sps and not length_prefixed and sps.search(keyframe.data) else extradata
