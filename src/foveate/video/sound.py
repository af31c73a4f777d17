"""Carries a file's sound into another file, in step with the picture."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from math import inf
from typing import Any

import av
import av.filter
from av.audio.stream import AudioStream
from av.container import OutputContainer

_IN_MP4 = {"aac", "mp3", "ac3", "eac3", "opus", "alac", "flac"}
_PCM = {"pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be", "pcm_s32le", "pcm_f32le"}
_COPIED = {
    "mp4": _IN_MP4,
    "mov": _IN_MP4 - {"opus", "flac"} | _PCM,
    "matroska": _IN_MP4 | _PCM | {"mp2", "vorbis", "truehd"},
    "avi": set(),  # It has no timestamps, so every gap must be filled with silence.
}
"""By container: the codecs that players expect in it. FFmpeg would store more."""
_RATE, _BIT_RATE_PER_CHANNEL = 48_000, 96_000
_LAYOUTS = {1: "mono", 6: "5.1"}
_MAX_SLIP_S = 0.02
"""When encoded sound is this far from its timestamps, silence is put in or samples are left out."""
_MAX_SILENCE_S = 10.0
"""A longer gap is left as a gap."""
_JOINT_S = 0.1
"""Sound whose clock steps back by more than this belongs to the next recording."""
_MAX_WAITING = 500
"""The packets that may wait for the picture to reach that recording too."""


class SoundTrack:
    """One stream, copied if the container takes its codec, and else encoded."""

    def __init__(self, source: AudioStream, container: OutputContainer, lead_s: float) -> None:
        """`lead_s` is the time of the first picture in the new file."""
        self.waiting: deque[av.Packet[Any]] = deque()
        """The owner adds the source's packets."""
        self._container, self._lead_s, self._decoder = container, lead_s, source.codec_context
        self._tick = source.time_base or Fraction(1, _RATE)
        self._recording, self._stamp, self._length, self._written = 0, -inf, 0, -inf
        self._encoder: _SoundEncoder | None = None
        if self._decoder.codec.canonical_name in _COPIED[container.format.name]:
            self._stream = container.add_stream_from_template(source)
        else:
            self._encoder = _SoundEncoder(container, self._decoder.layout.nb_channels)
            self._stream = self._encoder.stream
        self._stream.disposition = source.disposition
        self._stream.metadata.update({k: v for k, v in source.metadata.items() if k in ("language", "title")})

    def write(self, origins_s: Sequence[float], *, last: bool = False) -> None:
        """Write what waits. `origins_s` are those of the source's `Timeline`."""
        while self.waiting:
            packet = self.waiting[0]
            stamp = packet.pts if packet.pts is not None else max(self._stamp, 0) + self._length
            if stamp < self._stamp - _JOINT_S / self._tick:
                if self._recording + 1 < len(origins_s):
                    self._recording += 1
                elif len(self.waiting) < _MAX_WAITING and not last:
                    return
            self.waiting.popleft()
            self._stamp, self._length = stamp, packet.duration or 0
            origin_s = origins_s[self._recording] if origins_s else 0.0
            if (pts := round(stamp + (self._lead_s - origin_s) / self._tick)) > self._written:
                packet.pts = packet.dts = self._written = pts
                self._write(packet)
        if last and self._encoder:
            self._encoder.close()

    def _write(self, packet: "av.Packet[Any]") -> None:
        if self._encoder is None:
            packet.stream = self._stream
            self._container.mux(packet)
            return
        pieces = []
        with suppress(av.FFmpegError):  # A damaged packet becomes silence.
            pieces = self._decoder.decode(packet)
        for piece in pieces:
            self._encoder.write(piece, None if piece.pts is None else float(piece.pts * self._tick))


class _SoundEncoder:
    def __init__(self, container: OutputContainer, channels: int) -> None:
        self._container, self._gapless = container, container.format.name == "avi"
        stream = container.add_stream("pcm_s16le" if self._gapless else "aac", _RATE)
        assert isinstance(stream, AudioStream)
        self.stream, stream.layout = stream, _LAYOUTS.get(channels, "stereo")
        stream.bit_rate = _BIT_RATE_PER_CHANNEL * stream.layout.nb_channels
        self._graph: av.filter.Graph | None = None
        self._form: tuple[object, ...] = ()
        self._end_s = self._written_s = 0.0

    def write(self, piece: av.AudioFrame, time_s: float | None) -> None:
        time_s, rate = self._end_s if time_s is None else time_s, piece.sample_rate
        piece.time_base, piece.pts = Fraction(1, rate), round(time_s * rate)
        form = rate, piece.format.name, piece.layout.name
        gap = time_s - self._end_s > _MAX_SILENCE_S and not self._gapless
        if self._graph is None or gap or form != self._form:
            self._pass(None)
            first = round((time_s if gap else self._written_s) * rate)
            self._graph, self._form = self._resampler(piece, first), form
        self._end_s = time_s + piece.samples / rate
        self._pass(piece)

    def close(self) -> None:
        self._pass(None)
        self._container.mux(self.stream.encode(None))

    def _pass(self, piece: av.AudioFrame | None) -> None:
        if self._graph is None:
            return
        self._graph.push(piece)
        with suppress(av.BlockingIOError, av.EOFError):
            while isinstance(resampled := self._graph.pull(), av.AudioFrame):
                self._written_s = (resampled.time or 0) + resampled.samples / _RATE
                self._container.mux(self.stream.encode(resampled))

    def _resampler(self, like: av.AudioFrame, first_sample: int) -> av.filter.Graph:
        """It keeps the sound to its timestamps, stretching it by up to 0.5% where its clock drifts."""
        graph, rate, stream = av.filter.Graph(), like.sample_rate, self.stream
        graph.threads = 1
        graph.link_nodes(
            graph.add_abuffer(
                sample_rate=rate, format=like.format.name, layout=like.layout.name, time_base=like.time_base
            ),
            graph.add(
                "aresample",
                f"{_RATE}:async={rate / 200}:min_hard_comp={_MAX_SLIP_S}:first_pts={first_sample}",
            ),
            graph.add("aformat", sample_fmts=stream.format.name, channel_layouts=stream.layout.name),
            graph.add("abuffersink"),
        ).configure()
        return graph
