"""One connection to a camera: how it is opened, its packets, and why it failed in words that hide the URL."""

import errno
import os
import re
import ssl
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, TypeAlias, cast

import av
from av.container import Flags, InputContainer

from foveate import logins
from foveate.errors import FoveateError
from foveate.video.files.reader import prepare_decoder, video_stream
from foveate.video.live import digest
from foveate.video.live.access_units import SYNTAXES, AccessUnitAssembler
from foveate.video.live.digest_relay import DigestRelay, ask_challenges
from foveate.video.settings import VideoSettings, ffmpeg_format
from foveate.video.source import Source, check_source

Packet: TypeAlias = "av.Packet[Any]"

CONNECT_S = 5.0
"""The least time allowed for logging in, and as much again for the first packet."""

# Streams only. A playlist could send us to hosts that the config does not name.
_HTTP_FORMATS = "mpjpeg,mjpeg,jpeg_pipe,mpegts,flv,live_flv,matroska,h264,hevc"
# These carry no timestamps, and FFmpeg makes some up at 25 a second.
_UNSTAMPED_FORMATS = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")
# A pixel's width over its height in digitised television, by lines (ITU-R BT.601).
_TELEVISION_ASPECTS = {480: 10 / 11, 576: 12 / 11}
# How long RTP over UDP waits for a packet that is out of order.
_REORDER_US = 50_000

_SILENT = "it does not answer"
_UDP_BLOCKED = (
    "the camera sends its video only over UDP, and none arrives: let UDP from it through any firewall, NAT or"
    " container network, or allow TCP in its RTSP settings"
)
_REASONS: dict[int | None, str] = {
    errno.ECONNREFUSED: "the connection was refused: check the address and port, and that the camera is on",
    errno.ECONNRESET: "the camera ended the stream",
    errno.EPIPE: "the camera ended the stream",
    errno.EHOSTUNREACH: "the host cannot be reached: check the address and the network",
    errno.ENETUNREACH: "the host cannot be reached: check the address and the network",
    errno.EPROTONOSUPPORT: (
        "the camera refuses RTP over TCP, and UDP is refused too or cannot go with its kind of login or"
        " encryption: allow TCP in its RTSP settings"
    ),
    errno.ENOENT: "it does not exist",
    errno.EBUSY: "another program is using the device",
    errno.ENODEV: "the device was unplugged, or does not capture video",
    errno.ENOTTY: "it is not a V4L2 video device",
}


class StreamError(FoveateError):
    """Its text never holds the source's address."""


class LoginError(StreamError):
    def __init__(self) -> None:
        super().__init__(f"the camera refused the login: check `username` and `password`. {logins.ADVICE}")


class Connection(AbstractContextManager["Connection"]):
    """Opens the source, which may take a while. This and `packets` raise StreamError."""

    def __init__(self, source: Source, settings: VideoSettings, threads: int = 1) -> None:
        self._source, self._timeout_s = source, settings.timeout_s
        self._udp_only = False
        """Whether the camera has refused RTP over TCP, and no packet has come over UDP yet."""
        try:
            check_source(source)
            if source.is_encrypted and settings.ca_file and not os.access(settings.ca_file, os.R_OK):
                raise StreamError(f"`ca_file` {settings.ca_file} is missing, or this user may not read it")
            self._container = self._open(settings)
        except FoveateError as error:
            raise StreamError(str(error)) from None
        except av.FFmpegError as error:
            raise self._user_error(error) from None
        if (stream := video_stream(self._container)) is None:
            self._container.close()
            raise StreamError(
                "it sends no video that can be decoded: set the camera to H.264, H.265 or MJPEG"
            )
        self._stream = stream
        self.decoder = prepare_decoder(stream, threads)
        """It outlives the connection, and may be used by another thread."""
        stamped = settings.timestamps and self._container.format.name not in _UNSTAMPED_FORMATS
        self.tick_ns = float(stream.time_base or 0) * 1e9 if stamped else 0.0
        """The unit of timestamps, or 0 if they mean nothing."""
        aspect = television_aspect(source, self.decoder.width, self.decoder.height)
        self.analogue = source.kind == "device" and bool(aspect or settings.standard)
        self.pixel_aspect = float(stream.sample_aspect_ratio or aspect or 1)
        """Unless the pictures state their own."""

    def _open(self, settings: VideoSettings) -> InputContainer:
        """Where FFmpeg fails for want of a transport or a kind of digest, it is tried once more."""
        url, demuxer, options = request(self._source, settings)
        timeout = max(CONNECT_S, settings.timeout_s), settings.timeout_s
        attempt = partial(av.open, mode="r", format=demuxer, timeout=timeout, metadata_errors="replace")
        try:
            return attempt(url, container_options=options)
        except av.error.HTTPUnauthorizedError:
            if not (relayed_url := self._relay(settings, timeout[0])):
                raise
            url, options["rtsp_transport"] = relayed_url, "tcp"
        except av.FFmpegError as error:
            if error.errno != errno.EPROTONOSUPPORT or demuxer != "rtsp" or self._source.is_encrypted:
                raise
            self._udp_only = settings.transport == "tcp"
            options["rtsp_transport"] = "udp" if self._udp_only else "tcp"
        return attempt(url, container_options=options)

    def _relay(self, settings: VideoSettings, timeout_s: float) -> str | None:
        """A URL through which FFmpeg can log in. None if it has tried the password, or there is none."""
        url = self._source.url
        if not (url and url.username):
            return None
        challenges = ask_challenges(url, settings, timeout_s)
        if digest.ffmpeg_answers(challenges):
            return None
        if url.scheme == "rtsp" and digest.answerable(challenges):
            return DigestRelay(url, timeout_s).url
        algorithm = re.sub(r"[^A-Z0-9-]", "", digest.algorithm_of(challenges[-1]))[:20]
        raise StreamError(
            f"the camera wants a {algorithm} digest for its login, which cannot be made for {url.scheme}://."
            " Set its digest algorithm to MD5, on its page for security or authentication"
        )

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def packets(self) -> Iterator[Packet]:
        """One packet for each picture, until the stream fails."""
        if self._source.kind == "rtsp" and self.decoder.name in SYNTAXES:
            assembler = AccessUnitAssembler(self.decoder.name)
            for payload in self._demuxed():
                for picture in assembler.add(bytes(payload), payload.pts):
                    yield _packet(*picture)
        elif self._source.kind == "device":
            # The driver's buffers are few, and vanish when the device is closed.
            yield from map(_copied, self._demuxed())
        else:
            self._container.flags &= ~cast(int, (Flags.no_parse | Flags.no_fillin).value)
            yield from self._demuxed()

    def _demuxed(self) -> Iterator[Packet]:
        asked_at = time.monotonic()
        try:
            for packet in self._container.demux(self._stream):
                if time.monotonic() - asked_at >= self._timeout_s:
                    raise StreamError(
                        self._silence()
                    )  # At its first timeout FFmpeg hands out a stale picture.
                if packet.size:
                    self._udp_only = False
                    yield packet
                asked_at = time.monotonic()
        except av.FFmpegError as error:
            raise self._user_error(error) from None
        raise StreamError("the camera ended the stream")

    def _silence(self) -> str:
        return _UDP_BLOCKED if self._udp_only else _SILENT

    def _user_error(self, error: av.FFmpegError) -> StreamError:
        kind = self._source.kind
        if isinstance(error, av.error.HTTPUnauthorizedError | av.error.HTTPForbiddenError):
            return LoginError()
        if isinstance(error, av.error.HTTPNotFoundError):
            reason = "the server has no such stream: check the path in the address"
        elif isinstance(error, av.error.ExitError) or error.errno == errno.ETIMEDOUT:
            reason = self._silence()
        elif error.errno in _REASONS:
            reason = _REASONS[error.errno]
        elif kind == "device":
            reason = f"the device refused ({error.strerror}): check its format, size, fps, input and standard"
        elif kind != "unix" and error.errno == errno.EIO:
            reason = "the host is unknown, or what it sent is not a video stream: check the address"
            if self._source.is_encrypted:
                reason += ". If the camera signed its own certificate, set `ca_file` or `verify_tls`"
        elif isinstance(error, av.error.InvalidDataError) or error.errno == errno.EINVAL:
            reason = "what it sends is not a video stream: check the port and the path in the address"
        else:
            reason = f"{error.strerror}: check the address"
        return StreamError(reason)


def request(source: Source, settings: VideoSettings) -> tuple[str, str | None, dict[str, str]]:
    """FFmpeg's URL, demuxer and options for a source."""
    # Probing for longer would only delay the first frame: the decoder learns all that matters.
    options: dict[str, object] = {"fflags": "-genpts", "probesize": 32, "analyzeduration": 1}
    url, demuxer = source.location, None
    if source.kind == "unix":
        url, demuxer = f"unix:{url}", "nut"
    elif source.kind == "device":
        demuxer = "v4l2"
        options |= {
            "video_size": settings.width and f"{settings.width}x{settings.height}",
            "framerate": settings.fps,
            "input_format": settings.format and ffmpeg_format(settings.format),
            "channel": settings.input,
            "standard": settings.standard,
        }
    elif source.kind == "rtsp":
        demuxer = "rtsp"
        options |= {
            "fflags": "-genpts+noparse+nofillin",
            "rtsp_transport": "tcp" if source.is_encrypted else settings.transport,
            "allowed_media_types": "video",
            "max_delay": _REORDER_US,
        }
    else:
        options |= {"format_whitelist": _HTTP_FORMATS, "probesize": 500_000, "analyzeduration": 100_000}
        options["http_proxy"] = ""  # The environment's proxy would be handed the login and the pictures.
    if source.is_encrypted:
        options["tls_verify"] = int(settings.verify_tls)
        options["ca_file"] = settings.ca_file or ssl.get_default_verify_paths().cafile
    return url, demuxer, {name: str(value) for name, value in options.items() if value is not None}


def television_aspect(source: Source, width: int, height: int) -> float | None:
    """The shape of the pixels if this is an analogue grabber's picture, which its frames do not state."""
    return _TELEVISION_ASPECTS.get(height) if source.kind == "device" and width in (704, 720) else None


def _packet(data: bytes | memoryview, pts: int | None, key: bool) -> Packet:
    packet: Packet = av.Packet(len(data))  # Made by size, it has the padding that decoders read into.
    memoryview(packet)[:] = data
    packet.pts, packet.is_keyframe = pts, key
    return packet


def _copied(packet: Packet) -> Packet:
    return _packet(memoryview(packet), packet.pts, packet.is_keyframe)
