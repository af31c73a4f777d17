"""RTSP cameras that insist on a SHA-256 digest, or on one transport: mediamtx, behind a gate of our own."""

import base64
import hashlib
import re
import select
import socket
from contextlib import suppress
from urllib.parse import urlsplit
from urllib.request import parse_http_list, parse_keqv_list

import pytest

from foveate.urls import parse_url
from foveate.video.live.digest_relay import DigestRelay
from support.streams import PASSWORD, USER, RtspServer, Sender, free_port, serving, watching
from support.video import number_in

pytestmark = pytest.mark.usefixtures("runtime")


def free_rtp_port():
    """An even one, whose neighbour is free too."""
    while True:
        port = free_port(socket.SOCK_DGRAM)
        with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as neighbour:
            neighbour.bind(("127.0.0.1", port ^ 1))
            return port & ~1


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    rtp = free_rtp_port()
    udp = {"rtpAddress": f"127.0.0.1:{rtp}", "rtcpAddress": f"127.0.0.1:{rtp + 1}"}
    with (
        RtspServer(tmp_path_factory.mktemp("rtsp"), rtspTransports=["udp", "tcp"], **udp) as server,
        Sender(server.url("cam")),
    ):
        yield server


def sha256(*parts):
    return hashlib.sha256(":".join(parts).encode()).hexdigest()


class Gate:
    """A `handle` that answers for the server wherever a fussy camera would refuse."""

    def __init__(self, port, algorithms=(), qop=False, refuses=None, rewrite=lambda request: request):
        self._port, self._algorithms, self._qop = port, algorithms, qop
        self._refuses, self._rewrite = refuses, rewrite
        self.failed_logins = 0

    def _is_authorized(self, request):
        if not (header := re.search(r"Authorization: (\w+) (.*)\r", request)):
            return False
        given = parse_keqv_list(parse_http_list(header[2])) if header[1] == "Digest" else {}
        counted = [given.get(name, "") for name in ("nc", "cnonce", "qop")] if self._qop else []
        expected = sha256(sha256(USER, "cam", PASSWORD), "n0", *counted, sha256(*request.split()[:2]))
        self.failed_logins += given.get("response") != expected
        return given.get("response") == expected

    def _refusal(self, request):
        if self._algorithms and not self._is_authorized(request):
            more = ', qop="auth"' * self._qop
            line = '\r\nWWW-Authenticate: Digest realm="cam", nonce="n0", algorithm={}' + more
            return "401 Unauthorized" + "".join(map(line.format, self._algorithms))
        return self._refuses and f"Transport: RTP/AVP/{self._refuses}" in request and "461 Unsupported"

    def __call__(self, peer, ended):
        with socket.create_connection(("127.0.0.1", self._port)) as server:
            while not ended.is_set():
                for side in select.select([peer, server], [], [], 0.01)[0]:
                    if not (data := side.recv(1 << 20)):
                        return
                    if side is server or data.startswith(b"$"):
                        (server if side is peer else peer).sendall(data)
                    elif refusal := self._refusal(request := data.decode("latin-1")):
                        sequence = "".join(re.findall(r"CSeq: \d+\r\n", request))
                        peer.sendall(f"{request.split()[2]} {refusal}\r\n{sequence}\r\n".encode())
                    else:
                        request = re.sub(r"Authorization: .*\n", "", self._rewrite(request))
                        server.sendall(request.encode("latin-1"))


def assert_shows_pictures(gate, *login, **settings):
    with serving(gate) as port, watching(f"rtsp://127.0.0.1:{port}/cam", *login, **settings) as watcher:
        numbers = [number_in(captured.frame) for captured in watcher.frames(3)]
    assert numbers == sorted(set(numbers))


def assert_tells(words, gate, *login, scheme="rtsp", **settings):
    with serving(gate) as port, watching(f"{scheme}://127.0.0.1:{port}/cam", *login, **settings) as watcher:
        watcher.told(words)


@pytest.mark.parametrize(("algorithms", "qop"), [(["SHA-256"], False), (["MD5", '"SHA-256"'], True)])
def test_a_camera_that_wants_sha_256_is_watched(server, algorithms, qop):
    gate = Gate(server.port, algorithms, qop)
    assert_shows_pictures(gate, USER, PASSWORD)
    assert not gate.failed_logins


def test_another_client_of_the_relay_gets_no_login_and_does_not_free_its_port(server):
    def describe(client, login=""):
        client.sendall(f"DESCRIBE rtsp://camera/cam RTSP/1.0\r\nCSeq: 1\r\n{login}\r\n".encode())
        return client.recv(4096).decode()

    with serving(gate := Gate(server.port, ["SHA-256"])) as port:
        relay = urlsplit(
            DigestRelay(parse_url("rtsp", f"127.0.0.1:{port}").with_login(USER, PASSWORD), 60).url
        )
        with socket.create_connection(("127.0.0.1", relay.port), 60) as other:
            assert [describe(other).split()[1] for _ in range(2)] == ["401", "401"]
            with socket.create_connection(("127.0.0.1", relay.port), 60) as ours:
                token = base64.b64encode(f"{relay.username}:{relay.password}".encode()).decode()
                describe(ours)
                assert describe(ours, f"Authorization: Basic {token}\r\n").split()[1] == "200"
            assert describe(other).split()[1] == "401"
    assert not gate.failed_logins


@pytest.mark.parametrize("algorithms", [["SHA-256"], ["SHA-256", "MD5"]], ids=str)
def test_a_wrong_password_still_costs_one_login(server, algorithms):
    gate = Gate(server.port, algorithms)
    assert_tells("refused the login", gate, USER, "wrong")
    assert gate.failed_logins == 1


@pytest.mark.parametrize(("scheme", "algorithm"), [("rtsp", "SHA-512-256"), ("http", "SHA-256")])
def test_a_digest_that_cannot_be_made_is_named_and_costs_no_login(server, scheme, algorithm):
    gate = Gate(server.port, [algorithm])
    assert_tells(f"wants a {algorithm} digest", gate, USER, PASSWORD, scheme=scheme)
    assert not gate.failed_logins


@pytest.mark.parametrize(("refuses", "settings"), [("TCP", {}), ("UDP", {"transport": "udp"})])
def test_a_camera_with_one_transport_is_watched_over_that(server, refuses, settings):
    assert_shows_pictures(Gate(server.port, refuses=refuses), **settings)


def test_udp_that_does_not_arrive_is_named(server, monkeypatch):
    monkeypatch.setattr("foveate.video.live.connection.CONNECT_S", 1.5)
    with socket.socket(type=socket.SOCK_DGRAM) as rtp, socket.socket(type=socket.SOCK_DGRAM) as rtcp:
        for elsewhere in (rtp, rtcp):
            elsewhere.bind(("127.0.0.1", 0))
        ports = f"client_port={rtp.getsockname()[1]}-{rtcp.getsockname()[1]}"
        gate = Gate(
            server.port, refuses="TCP", rewrite=lambda text: re.sub(r"client_port=[\d-]+", ports, text)
        )
        assert_tells("only over UDP, and none arrives", gate, timeout_s=0.3)


def test_sha_256_with_udp_alone_gets_a_mend(server):
    assert_tells("allow TCP", Gate(server.port, ["SHA-256"], refuses="TCP"), USER, PASSWORD)
