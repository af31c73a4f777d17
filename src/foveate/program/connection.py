"""One connection to an RTSP or RTMP server, its encoder, and why it failed in words that hide the URL."""

import errno
import os
import socket
import ssl
import time
from contextlib import suppress

import av
import psutil

from foveate.errors import FoveateError
from foveate.program.settings import ProgramSettings
from foveate.video.encoding import add_h264, picture_for
from foveate.video.frame import Frame
from foveate.video.picture_size import PictureSize

TIMEOUT_S = 3.0
"""For each step of connecting, and for each write."""
_SEND_BUFFER_BYTES = 128 * 1024
"""What waits in the kernel is delay. This is enough for 10 Mbit/s over a round trip of 100 ms."""

_SILENT = "it does not answer, or has stopped reading"
_CLOSED = (
    "it closed the connection, or has stopped reading: check that it runs, the path or stream key, "
    "and that nobody else sends there"
)
_UNREACHABLE = "the host cannot be reached: check the address and the network"
_REASONS: dict[int | None, str] = {
    errno.ECONNREFUSED: "the connection was refused: check the address and port, and that the server runs",
    errno.ECONNRESET: _CLOSED,
    errno.EPIPE: _CLOSED,
    errno.ETIMEDOUT: _SILENT,
    errno.EHOSTUNREACH: _UNREACHABLE,
    errno.ENETUNREACH: _UNREACHABLE,
}


class PushError(FoveateError):
    """Its text never holds the address."""


class PushLoginError(PushError):
    pass


def _tcp_descriptors() -> set[int]:
    """FFmpeg does not give out its socket, so it is found as the one that is new."""
    return {each.fd for each in psutil.Process().net_connections("tcp")}


def _tune(descriptor: int) -> None:
    """The RTSP muxer ignores a write that times out, so the kernel must end a connection that stalls."""
    with socket.socket(fileno=os.dup(descriptor)) as tcp:
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, round(TIMEOUT_S * 1000))
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        tcp.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)


class PushConnection:
    """Connecting and closing hold the GIL while they wait, so this belongs in a process of its own."""

    def __init__(self, settings: ProgramSettings, like: Frame, size: PictureSize, fps: float) -> None:
        """Raises PushError. Of `like`, only the colours count."""
        url = settings.address
        assert url is not None
        self.fps, self._size, self._encrypted = fps, size, url.scheme.endswith("s")
        self._first_s: float | None = None
        timeout_us = str(round(TIMEOUT_S * 1e6))
        if url.scheme.startswith("rtsp"):
            muxer, options = "rtsp", {"rtsp_transport": "tcp", "timeout": timeout_us}
        else:
            muxer = "flv"
            options = {"rw_timeout": timeout_us, "flvflags": "no_duration_filesize", "flush_packets": "1"}
        if self._encrypted:
            options["tls_verify"] = str(int(settings.verify_tls))
            if ca_file := settings.ca_file or ssl.get_default_verify_paths().cafile:
                options["ca_file"] = ca_file
        self._container = av.open(url.reveal(), "w", muxer, container_options=options)
        picture = Frame((), size.width, size.height, like.colours)
        self._stream = add_h264(
            self._container, picture, fps, bit_rate=settings.bit_rate_kbps * 1000, live=True
        )
        earlier, started_s = _tcp_descriptors(), time.monotonic()
        try:
            self._container.start_encoding()
        except av.FFmpegError as error:
            silent = time.monotonic() - started_s >= TIMEOUT_S and error.errno not in _REASONS
            self.close()
            raise PushError(_SILENT) if silent else self._explained(error) from None
        for descriptor in _tcp_descriptors() - earlier:
            _tune(descriptor)

    def picture(self, frame: Frame) -> av.VideoFrame:
        """A copy in the stream's size, cut to its shape. It may raise TornFrameError."""
        return picture_for(self._stream.codec_context, frame.middle(self._size), 0)

    def send(self, picture: av.VideoFrame, time_s: float) -> None:
        """Raises PushError."""
        self._first_s = time_s if self._first_s is None else self._first_s
        assert picture.time_base
        picture.pts = round((time_s - self._first_s) / picture.time_base)
        try:
            self._container.mux(self._stream.encode(picture))
        except av.FFmpegError as error:
            raise self._explained(error) from None

    def close(self) -> None:
        with suppress(av.FFmpegError):
            self._container.close()

    def _explained(self, error: av.FFmpegError) -> PushError:
        if isinstance(error, av.error.HTTPUnauthorizedError | av.error.HTTPForbiddenError):
            return PushLoginError("it refused the login: check the user name and password in `program.url`")
        if isinstance(error, av.error.EOFError):
            return PushError(_CLOSED)
        if error.errno in _REASONS:
            return PushError(_REASONS[error.errno])
        if self._first_s is not None:
            return PushError(f"the connection broke ({error.strerror})")
        advice = "check the host, protocol, port, path, stream key and login"
        if self._encrypted:
            advice += ". If the server signed its own certificate, set `program.ca_file`"
        return PushError(f"it is unknown, or did not accept the stream ({error.strerror}): {advice}")
