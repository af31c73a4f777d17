"""Panasonic AW and Canon XC on real sockets: logins, the emergency stop, and servers that are no camera."""

import time

import pytest

from foveate import logins
from foveate.errors import FoveateError
from foveate.ptz.address import parse_ptz
from foveate.ptz.emergency_stop import stop_heads
from foveate.ptz.link import Reading
from foveate.ptz.motion import Drive, Zoom
from foveate.ptz.probe import probe
from foveate.sim.servers.cameras import camera_for, head_for, virtual_address
from foveate.sim.servers.http_server import Login
from foveate.sim.servers.serving import serve
from support.heads import LiveBench
from support.streams import serving
from support.waiting import wait_for

LOGIN = {"username": "operator", "password": "p@ss: wörd"}
pytestmark = pytest.mark.usefixtures("runtime", "patient_stops", "unpaced_panasonic")
each_login = pytest.mark.parametrize(
    ("server", "digest"), [("panasonic", False), ("canon", True)], indirect=["server"]
)


@pytest.fixture
def server(request):
    address = virtual_address(request.param)
    camera = camera_for(head_for(address), address)
    with serve(address, camera) as server:
        server.head = camera.head
        yield server


@each_login
def test_it_logs_in_and_steers_and_the_emergency_stop_ends_what_it_left_going(server, digest):
    server.login = Login(*LOGIN.values(), digest)
    with LiveBench(server.url, server.head, **LOGIN) as bench:
        bench.ready().send(Drive(3, 0), Zoom(1))
        bench.until(lambda: any(each.pan_deg > 0 and each.zoom_position > 0 for each in bench.seen(Reading)))
    assert stop_heads({"main": bench.address}, deadline_s=60) and not server.denials
    assert server.head.velocity(time.monotonic_ns() + 10**9) == (0, 0, 0)


@each_login
def test_a_wrong_password_is_named_and_costs_one_login_whoever_asks(server, digest):
    server.login = Login("operator", "another", digest)
    address = parse_ptz(server.url, **LOGIN)
    with pytest.raises(FoveateError, match="needs a username and password"):
        probe(parse_ptz(server.url))
    for _ in range(2):
        with pytest.raises(FoveateError, match="refuses the username and password"):
            probe(address)
    assert not stop_heads({"main": address}, deadline_s=0.5) and server.denials == 1


@pytest.mark.parametrize("server", ["canon"], indirect=True)
def test_a_password_that_is_changed_meanwhile_does_not_lock_the_account(server):
    server.login = Login(*LOGIN.values())
    with LiveBench(server.url, **LOGIN) as bench:
        bench.ready()
        server.login = Login("operator", "another")
        bench.until(bench.outages)
        bench.run(1.5)
    assert 1 <= server.denials < 5


@pytest.mark.parametrize("server", ["canon"], indirect=True)
def test_a_head_without_a_login_is_steered_although_the_streams_login_is_refused(server):
    address = parse_ptz(server.url, **LOGIN)
    for stream in "ab":
        logins.LoginGate(address.host, address.username, address.password, stream).refused()
    assert wait_for(lambda: probe(address).reading)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (b"SSH-2.0-OpenSSH\r\n\r\n", "is not HTTP"),
        (b"HTTP/1.0 302 Found\r\nLocation: /login\r\n\r\n", "redirects"),
        (b"HTTP/1.0 200 OK\r\n\r\n<html>Welcome", "'<html>Welcome', which is not Panasonic AW"),
        (
            b'HTTP/1.0 401 No\r\nWWW-Authenticate: Digest realm="a", nonce="b", domain="?"\r\n\r\n',
            "malformed",
        ),
    ],
    ids=["ssh", "redirect", "web page", "bad challenge"],
)
def test_a_server_that_is_no_camera_gets_a_reason(answer, reason):
    with (
        serving(lambda peer, _: peer.recv(4096) and peer.sendall(answer)) as port,
        pytest.raises(FoveateError, match=reason),
    ):
        probe(parse_ptz(f"panasonic://127.0.0.1:{port}", **LOGIN))
