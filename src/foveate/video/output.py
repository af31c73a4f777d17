"""Writes frames, each at its own time, to a video file that ordinary players open."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
from av.video.stream import VideoStream

from foveate.errors import FoveateError, UsageError
from foveate.video.encoding import add_h264, picture_for
from foveate.video.files.reader import VideoFile
from foveate.video.frame import Frame
from foveate.video.sound import SoundTrack

_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}
_INDEXED = ("mp4", "mov")
_MAX_SLOTS_PER_S = 120.0
_MAX_LEAD_S = 10.0
"""Sound from before the first picture is kept, unless it is so early that it must run on another clock."""


def container_for(path: Path) -> str:
    if (kind := _CONTAINERS.get(path.suffix.lower())) is None:
        raise UsageError(f"cannot write video to {path}: end its name in {', '.join(_CONTAINERS)}")
    return kind


class VideoWriter(AbstractContextManager["VideoWriter"]):
    """H.264. The first frame sets the size, colours and pixel shape, and later ones are converted to them."""

    def __init__(
        self, path: str | Path, fps: float, *, sound_of: VideoFile | None = None, draft: Path | None = None
    ) -> None:
        """`sound_of`, a file yet to be read, gives the sound. A `draft` is written in place of `path`."""
        self.path, self._fps, self._source = Path(path), fps, sound_of
        kind = container_for(self.path)
        # The index goes first, so that a browser can play the file while it loads.
        options = {"movflags": "+faststart"} if kind in _INDEXED else {}
        with self._user_errors():
            self._container = av.open(f"file:{draft or self.path}", "w", kind, container_options=options)
        self._stream: VideoStream | None = None
        self._sounds: dict[int, SoundTrack] = {}
        self._lead_s, self._pts = 0.0, -1
        self._reordering: int | None = None
        """How long before it is shown the first frame is decoded."""
        self._early: list[av.Packet[av.AudioStream]] = []
        if sound_of:
            sound_of.on_sound = self._early.append

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self.close()
        else:
            with suppress(av.FFmpegError, OSError):
                self._container.close()

    def write(self, frame: Frame, time_s: float) -> None:
        """`time_s` counts from the first frame."""
        with self._user_errors():
            stream = self._stream = self._stream or self._start(frame)
            picture = picture_for(stream.codec_context, frame, self._lead_s + time_s)
            assert picture.pts is not None and picture.time_base
            if picture.pts < self._pts:
                return  # An AVI has fixed slots, and this frame would be two of them late.
            picture.pts = self._pts = max(picture.pts, self._pts + 1)
            self._mux(stream.encode(picture), last=False)

    def close(self) -> None:
        with self._user_errors(), self._container:
            if stream := self._stream:
                self._stream = None
                self._mux(stream.encode(None), last=True)

    def _start(self, first: Frame) -> VideoStream:
        source, fps = self._source, self._fps
        slots = self._container.format.name == "avi"  # It stores no times, only the order of decoding.
        if slots and source:  # Where the rate varies, the fastest stretch needs a slot for each frame.
            fps = max(fps, min(float(source.stream.guessed_rate or 0), _MAX_SLOTS_PER_S))
        stream = add_h264(self._container, first, fps)
        encoder = stream.codec_context
        if slots:
            encoder.time_base, encoder.max_b_frames = 1 / Fraction(encoder.framerate), 0
        if source and source.timeline.origins_s:
            starts_s = [
                float((each.start_time or 0) * (each.time_base or 0)) for each in source.sound_streams
            ]
            leads_s = [source.timeline.origins_s[0] - start_s for start_s in starts_s]
            lead_s = max([0.0, *(each_s for each_s in leads_s if each_s <= _MAX_LEAD_S)])
            self._lead_s = round(lead_s * fps) / fps  # The picture stays on its grid of times.
            for each in source.sound_streams:
                if each.codec_context.sample_rate:  # A broadcast may list a stream that it never sends.
                    self._sounds[each.index] = SoundTrack(each, self._container, self._lead_s)
            source.on_sound = self._queue
            while self._early:
                self._queue(self._early.pop(0))
        return stream

    def _queue(self, packet: "av.Packet[av.AudioStream]") -> None:
        if sound := self._sounds.get(packet.stream_index):
            sound.waiting.append(packet)

    def _mux(self, packets: "list[av.Packet[VideoStream]]", *, last: bool) -> None:
        for packet in packets:
            assert packet.pts is not None and packet.dts is not None
            self._reordering = packet.pts - packet.dts if self._reordering is None else self._reordering
            packet.duration = max(round(1 / self._fps / packet.time_base), 1)
            if last and packet is packets[-1] and self._container.format.name in _INDEXED:
                # These add up the packets' durations, which would end a video of uneven rate too early.
                packet.duration += max(self._pts - packet.dts - self._reordering, 0)
            self._container.mux(packet)
        for sound in self._sounds.values():
            assert self._source
            sound.write(self._source.timeline.origins_s, last=last)

    @contextmanager
    def _user_errors(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError) as error:
            raise FoveateError(f"cannot write the video {self.path}: {error.strerror}") from None
