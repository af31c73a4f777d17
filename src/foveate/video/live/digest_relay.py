"""Lets FFmpeg watch an RTSP camera that wants a SHA-256 digest, by relaying one connection over loopback.

FFmpeg logs in to the relay with a password that is made up for this connection, and the relay puts the
camera's login in its place. Another user of this box who connects is relayed with no login. The port stays
ours for as long as FFmpeg may connect, so nobody can take it over and be sent the made-up password. The
camera's password costs one failed login at most, as it does without the relay.
"""

import base64
import re
import secrets
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from io import BufferedReader

from foveate.urls import Url
from foveate.video.live import digest
from foveate.video.settings import VideoSettings

MAX_HEAD_BYTES, MAX_BODY_BYTES = 16_384, 1 << 20
MAX_CLIENTS = 8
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
    """It listens for `timeout_s`. A connection's threads end when either side hangs up."""

    def __init__(self, camera: Url, timeout_s: float) -> None:
        listener = socket.create_server(("127.0.0.1", 0))
        authority, login = f"127.0.0.1:{listener.getsockname()[1]}", f"relay:{secrets.token_hex(16)}"
        self.url = camera._replace(username="", authority=f"{login}@{authority}").reveal()
        """For FFmpeg."""

        def listen() -> None:
            end_s = time.monotonic() + timeout_s
            with suppress(OSError), listener:
                for _ in range(MAX_CLIENTS):
                    listener.settimeout(max(end_s - time.monotonic(), 0))
                    _start(
                        _RelayedConnection(camera, authority, login).serve, listener.accept()[0], timeout_s
                    )
                time.sleep(max(end_s - time.monotonic(), 0))

        _start(listen)


def _start(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, name="rtsp relay", daemon=True)
    thread.start()
    return thread


class _RelayedConnection:
    def __init__(self, camera: Url, authority: str, login: str) -> None:
        """`authority` and `login` are the relay's own."""
        self._camera, self._authority = camera, authority
        self._own_login = f"Authorization: Basic {base64.b64encode(login.encode()).decode()}\r\n"
        self._challenge: digest.Challenge | None = None
        self._count = 0

    def serve(self, client: socket.socket, timeout_s: float) -> None:
        with suppress(OSError), client, _connect(self._camera, timeout_s) as camera:
            for side in (client, camera):
                side.settimeout(None)  # FFmpeg notices a silence, and hangs up.
                side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            responses = _start(_pump, camera, client, self._response)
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
