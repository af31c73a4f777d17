"""Video files, read from start to end as fast as they decode."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from foveate.errors import FoveateError, UsageError
from foveate.video.files.timeline import Timeline
from foveate.video.frame import Frame
from foveate.video.normalise import Normaliser
from foveate.video.settings import MAX_SIDE_PX, VideoSettings, ffmpeg_format
from foveate.video.source import check_file

# FFmpeg would draw a text file as a film of a terminal.
_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")
# Bare pixels, of which only the settings can give the size and the format.
RAW_SUFFIXES = (".yuv", ".raw")
_UNSPECIFIED, _MAX_SD_ROWS = 2, 576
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
        self._container = _open(self.path, self._settings)
        stream = video_stream(self._container)
        if stream is None:
            self.close()
            raise FoveateError(f"{self.path} holds no video that can be decoded")
        self.stream, self._is_avi = stream, self._container.format.name == "avi"
        self._decoder = prepare_decoder(stream, threads)
        self.width, self.height = self._decoder.width, self._decoder.height
        """As stored. Frames are turned upright, and may change their size."""
        # FFmpeg gives a bare stream a rate of 25, whatever the stream itself says.
        bare = Flags.no_timestamps in Flags(self._container.format.flags)
        self.stamped = self._settings.timestamps and not bare
        stated = self._decoder.framerate if bare else stream.average_rate
        told = None if self.stamped else self._settings.fps
        self.fps = float(told or stated or stream.guessed_rate or _ASSUMED_FPS)
        self._duration_s = (self._container.duration or 0) / av.time_base
        self.frame_count: int | None = stream.frames or round(self._duration_s * self.fps) or None
        """What the header promises, good for a progress bar. None if it does not say."""
        self.timeline = Timeline(1 / self.fps)
        self.sound_streams = [each for each in self._container.streams.audio if each.codec_context]
        self.on_sound: Callable[[av.Packet[Any]], None] | None = None
        """It is given each packet of `sound_streams`."""
        self._normalise = Normaliser(self._settings.deinterlace, self._settings.rotate)
        self.damaged = 0
        """How many packets could not be decoded."""
        self._aspect = self._settings.pixel_aspect or float(stream.sample_aspect_ratio or 1)
        self._tick_s = float(stream.time_base or 0)
        self._count, self._time_s, self._whole = 0, 0.0, True

    @property
    def turns(self) -> int:
        """The quarter turns against the clock that the last frame was given."""
        return self._normalise.turns

    def as_played(self, frame: Frame) -> Frame:
        """The frame with the colours that players give it: they take unmarked HD video for BT.709."""
        unmarked = self._decoder.colorspace == _UNSPECIFIED and (self._decoder.pix_fmt or "").startswith(
            "yuv"
        )
        if unmarked and frame.colours == "bt601" and min(self.width, self.height) > _MAX_SD_ROWS:
            return replace(frame, colours="bt709")
        return frame

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._container.close()

    def __iter__(self) -> Iterator[tuple[Frame, float]]:
        for packet in self.packets():
            yield from map(self.place, self.decode(packet))
        yield from map(self.place, self.decode(None))
        self.check_whole()

    def place(self, picture: av.VideoFrame, skipped: int = 0) -> tuple[Frame, float]:
        """The next decoded picture as a frame, and its time. That many before it were left undecoded."""
        stamp = picture.dts if self._is_avi else picture.pts  # AVI keeps only the order of decoding.
        known = stamp is not None and (self.stamped or not self._count)
        self._time_s = self.timeline.place(
            stamp * self._tick_s if stamp is not None and known else None, skipped
        )
        self._count += 1 + skipped
        return self._normalise(picture, self._aspect), self._time_s

    def check_whole(self) -> None:
        """After the last picture, raise FoveateError if the file was cut off or damaged."""
        count, time_s = self._count, self._time_s
        if not count:
            raise FoveateError(f"{self.path} holds no picture that can be decoded: it is cut off or damaged")
        if not self._whole:
            raise FoveateError(f"{self.path} is cut off: it ends after {count} frames, at {time_s:.1f} s")
        if self.damaged:
            raise FoveateError(
                f"{self.path} is damaged: {count} frames were read, and at least {self.damaged} could not be"
            )

    def packets(self) -> "Iterator[av.Packet[Any]]":
        """Those of the video, for a caller that decodes only some."""
        packets, start_s, end_s, broken = 0, 0.0, 0.0, False
        video, sound = self.stream.index, {stream.index for stream in self.sound_streams}
        ticks_s: dict[int, float] = {}
        try:
            # Sound is demuxed too, since the file's stated duration may be that of its sound.
            for packet in self._container.demux():
                index = packet.stream_index
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    tick_s = ticks_s.get(index) or ticks_s.setdefault(index, float(packet.time_base))
                    start_s = min(start_s, stamp * tick_s)
                    end_s = max(end_s, (stamp + (packet.duration or 0)) * tick_s)
                if packet.size and index == video:
                    packets, broken = packets + 1, packet.is_corrupt
                    yield packet
                elif packet.size and self.on_sound and index in sound:
                    self.on_sound(packet)
        except av.FFmpegError:
            broken = True
        # A duration counts from zero or from the start, which is negative if the clock is about to wrap.
        self._whole = not broken and not self._falls_short(packets, end_s - start_s)

    def decode(self, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
        """With None, the pictures that the decoder still holds at the end."""
        try:
            return self._decoder.decode(packet)
        except av.FFmpegError:
            self.damaged += 1
            return []

    def _falls_short(self, packets: int, end_s: float) -> bool:
        # In MPEG's own containers, the duration is only FFmpeg's estimate.
        estimated = Flags(self._container.format.flags) & (Flags.ts_discont | Flags.no_timestamps)
        if not end_s or estimated or 0 < self.stream.frames <= packets:
            return False
        # FFmpeg shortens a cut AVI's duration to fit its size, but keeps the count of frames.
        promised_s = (
            self.stream.frames * float(self.stream.time_base or 0) if self._is_avi else self._duration_s
        )
        return promised_s - end_s > _DURATION_SLACK_FRAMES / self.fps


def _open(path: Path, settings: VideoSettings) -> InputContainer:
    kind, options = None, {}
    if path.suffix.lower() in RAW_SUFFIXES and settings.width:
        kind = "rawvideo"
        options = {
            "video_size": f"{settings.width}x{settings.height}",
            "pixel_format": ffmpeg_format(settings.format or "yuv420p"),
            "framerate": str(settings.fps or _ASSUMED_FPS),
        }
    try:
        return av.open(f"file:{path}", format=kind, container_options=options, metadata_errors="replace")
    except av.FFmpegError:
        if path.suffix.lower() in RAW_SUFFIXES:
            raise UsageError(
                f"{path} holds bare pixels: give their `width` and `height`, and a `format` such as yuv420p"
            ) from None
        raise FoveateError(
            f"{path} is not a video file, or was cut off before its index was written"
        ) from None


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
