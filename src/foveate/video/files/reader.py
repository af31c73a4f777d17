"""Video files, read from start to end as fast as they decode."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from foveate.errors import FoveateError
from foveate.video.frame import Frame
from foveate.video.normalise import Normaliser
from foveate.video.settings import MAX_SIDE_PX, VideoSettings
from foveate.video.source import check_file

# FFmpeg would draw a text file as a film of a terminal.
_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")
_ASSUMED_FPS = 25.0
# A header's duration may overstate a whole file by this much, since the last frame's length is often unknown.
_DURATION_SLACK_FRAMES = 2.5


class VideoFile(AbstractContextManager["VideoFile"]):
    """Iterate once to get `(frame, time_s)`, with time counted from the first frame.

    Frames stay valid for as long as they are held. A file that is cut off or damaged yields all that can be
    decoded, and then raises FoveateError. `threads=0` decodes on every core.
    """

    def __init__(self, path: str | Path, settings: VideoSettings | None = None, *, threads: int = 0) -> None:
        self.path = Path(path)
        self._settings = settings or VideoSettings()
        check_file(self.path)
        try:
            self._container = av.open(f"file:{self.path}", metadata_errors="replace")
        except av.FFmpegError:
            raise FoveateError(
                f"{self.path} is not a video file, or was cut off before its index was written"
            ) from None
        stream = video_stream(self._container)
        if stream is None:
            self.close()
            raise FoveateError(f"{self.path} holds no video that can be decoded")
        self._stream, self._is_avi = stream, self._container.format.name == "avi"
        self._decoder = prepare_decoder(stream, threads)
        self.width, self.height = self._decoder.width, self._decoder.height
        """As stored. Frames are turned upright, and may change their size."""
        self.fps = float(stream.average_rate or stream.guessed_rate or _ASSUMED_FPS)
        self._duration_s = (self._container.duration or 0) / av.time_base
        self.frame_count: int | None = stream.frames or round(self._duration_s * self.fps) or None
        """What the header promises, good for a progress bar. None if it does not say."""
        self._damaged, self._whole = 0, True

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._container.close()

    def __iter__(self) -> Iterator[tuple[Frame, float]]:
        normalise = Normaliser(self._settings.deinterlace)
        aspect = self._settings.pixel_aspect or float(self._stream.sample_aspect_ratio or 1)
        tick_s, period_s = float(self._stream.time_base or 0), 1 / self.fps
        origin_s, time_s, count = None, -period_s, 0
        for picture in self._pictures():
            stamp = picture.dts if self._is_avi else picture.pts  # AVI keeps only the order of decoding.
            stamp_s = None if stamp is None else stamp * tick_s
            if stamp_s is None:
                time_s += period_s
            elif origin_s is None or stamp_s - origin_s <= time_s:
                # The first frame, or a joint between two recordings: time never runs backwards.
                time_s += period_s
                origin_s = stamp_s - time_s
            else:
                time_s = stamp_s - origin_s
            count += 1
            yield normalise(picture, aspect), time_s
        if not count:
            raise FoveateError(f"{self.path} holds no picture that can be decoded: it is cut off or damaged")
        if not self._whole:
            raise FoveateError(f"{self.path} is cut off: it ends after {count} frames, at {time_s:.1f} s")
        if self._damaged:
            raise FoveateError(
                f"{self.path} is damaged: {count} frames were read, and at least {self._damaged} could not be"
            )

    def _pictures(self) -> Iterator[av.VideoFrame]:
        packets, end_s, broken = 0, 0.0, False
        try:
            # Sound is demuxed too, since the file's stated duration may be that of its sound.
            for packet in self._container.demux():
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    end_s = max(end_s, (stamp + (packet.duration or 0)) * float(packet.time_base))
                if packet.size and packet.stream_index == self._stream.index:
                    packets, broken = packets + 1, packet.is_corrupt
                    yield from self._decode(packet)
        except av.FFmpegError:
            broken = True
        yield from self._decode(None)
        self._whole = not broken and not self._falls_short(packets, end_s)

    def _decode(self, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
        try:
            return self._decoder.decode(packet)
        except av.FFmpegError:
            self._damaged += 1
            return []

    def _falls_short(self, packets: int, end_s: float) -> bool:
        if not end_s or 0 < self._stream.frames <= packets:
            return False
        # FFmpeg shortens a cut AVI's duration to fit its size, but keeps the count of frames.
        promised_s = (
            self._stream.frames * float(self._stream.time_base or 0) if self._is_avi else self._duration_s
        )
        return promised_s - end_s > _DURATION_SLACK_FRAMES / self.fps


def video_stream(container: InputContainer) -> VideoStream | None:
    """The first stream of moving pictures for which there is a decoder."""
    for stream in container.streams.video:
        decoder = stream.codec_context
        if decoder and decoder.name not in _TEXT_CODECS and not stream.disposition & Disposition.attached_pic:
            return stream
    return None


def prepare_decoder(stream: VideoStream, threads: int) -> VideoCodecContext:
    """Each thread after the first holds one frame back."""
    decoder = stream.codec_context
    decoder.thread_type, decoder.thread_count = "AUTO", threads
    decoder.options["max_pixels"] = str(MAX_SIDE_PX**2)
    return decoder
