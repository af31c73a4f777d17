"""Lets FFmpeg watch an RTSP camera that wants a SHA-256 digest, by relaying one connection over loopback.

FFmpeg logs in to the relay with a password that is made up for this connection, and the relay puts the
camera's login in its place. So another user of this box who connects first gets nothing, and the camera's
password costs one failed login at most, as it does without the relay.
"""

import base64
import re
import secrets
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from io import BufferedReader

from foveate.urls import Url
from foveate.video.live import digest
from foveate.video.settings import VideoSettings

MAX_HEAD_BYTES, MAX_BODY_BYTES = 16_384, 1 << 20
_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
_CHALLENGES = re.compile(r"^WWW-Authenticate:.*\n", re.IGNORECASE | re.MULTILINE)


def _connect(url: Url, timeout_s: float) -> socket.socket:
    return socket.create_connection((url.host, url.port or _PORTS[url.scheme]), timeout_s)


def _read_head(stream: BufferedReader) -> str:
    """Up to and with the empty line. Raises ConnectionError if that does not come."""
    head = b""
    while not head.endswith((b"\n\r\n", b"\n\n")):
        if not (line := stream.readline(MAX_HEAD_BYTES - len(head))):
            raise ConnectionError
        head += line
    return head.decode(errors="surrogateescape")


def ask_challenges(url: Url, settings: VideoSettings, timeout_s: float) -> list[digest.Challenge]:
    """The camera's Digest challenges, from a request that bears no login."""
    bare = url._replace(username="").reveal()
    request = f"DESCRIBE {bare} RTSP/1.0\r\nCSeq: 1"
    if url.scheme.startswith("http"):
        request = f"GET {bare.partition(url.authority)[2] or '/'} HTTP/1.0\r\nHost: {url.authority}"
    with suppress(OSError), _connect(url, timeout_s) as plain:
        connection = plain
        if url.scheme.endswith("s"):
            context = ssl.create_default_context(cafile=settings.ca_file)
            if not settings.verify_tls:
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            connection = context.wrap_socket(plain, server_hostname=url.host)
        with connection, connection.makefile("rb") as stream:
            connection.sendall(f"{request}\r\n\r\n".encode(errors="surrogateescape"))
            return digest.digest_challenges(_read_head(stream))
    return []


class DigestRelay:
    """Its threads end when either side hangs up, or if nobody connects within `timeout_s`."""

    def __init__(self, camera: Url, timeout_s: float) -> None:
        self._camera, self._timeout_s = camera, timeout_s
        self._challenge: digest.Challenge | None = None
        self._count = 0
        listener = socket.create_server(("127.0.0.1", 0))
        listener.settimeout(timeout_s)
        self._authority, login = f"127.0.0.1:{listener.getsockname()[1]}", f"relay:{secrets.token_hex(16)}"
        self._own_login = f"Authorization: Basic {base64.b64encode(login.encode()).decode()}\r\n"
        self.url = camera._replace(username="", authority=f"{login}@{self._authority}").reveal()
        """For FFmpeg."""
        threading.Thread(target=self._serve, args=(listener,), name="rtsp relay", daemon=True).start()

    def _serve(self, listener: socket.socket) -> None:
        with suppress(OSError):
            with listener:
                client, _ = listener.accept()
            with client, _connect(self._camera, self._timeout_s) as camera:
                for side in (client, camera):
                    side.settimeout(None)  # FFmpeg notices a silence, and hangs up.
                    side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                responses = threading.Thread(target=_pump, args=(camera, client, self._response), daemon=True)
                responses.start()
                _pump(client, camera, self._request)
                responses.join()

    def _request(self, head: str) -> str:
        head = head.replace(f"//{self._authority}", f"//{self._camera.authority}", 1)
        if self._own_login not in head or not self._challenge:
            return head.replace(self._own_login, "")
        method, uri, *_ = *head.split(" ", 2), ""
        self._count += 1
        answer = digest.authorization(self._challenge, self._camera, method, uri, self._count)
        return head.replace(self._own_login, f"Authorization: {answer}\r\n")

    def _response(self, head: str) -> str:
        if not (challenge := digest.answerable(digest.digest_challenges(head))):
            return head
        self._challenge, self._count = challenge, 0
        return _CHALLENGES.sub("", head).replace("\n", '\nWWW-Authenticate: Basic realm="relay"\r\n', 1)


def _pump(source: socket.socket, sink: socket.socket, rewrite: Callable[[str], str]) -> None:
    """Copy messages with their heads rewritten, and the RTP packets between them (RFC 2326, 10.12)."""
    with suppress(OSError), source.makefile("rb") as stream:
        while first := stream.peek(1)[:1]:
            if first == b"$":
                head = stream.read(4)
                length = int.from_bytes(head[2:])
            else:
                text = _read_head(stream)
                stated = re.search(r"^Content-Length: *([0-9]{1,9})", text, re.IGNORECASE | re.MULTILINE)
                head, length = rewrite(text).encode(errors="surrogateescape"), int(stated[1]) if stated else 0
            sink.sendall(head + stream.read(min(length, MAX_BODY_BYTES)), socket.MSG_NOSIGNAL)
    for side in (source, sink):
        with suppress(OSError):
            side.shutdown(socket.SHUT_RDWR)
