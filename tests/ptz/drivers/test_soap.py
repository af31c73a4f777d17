"""ONVIF over HTTP: logins, clocks, addresses, and servers that misbehave."""

import asyncio
import logging
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foveate import logins
from foveate.errors import FoveateError, UsageError
from foveate.ptz.address import parse_ptz
from foveate.ptz.connect import check_reachable
from foveate.ptz.drivers.onvif.loader import load_client
from foveate.ptz.drivers.onvif.model import ONVIF_DOME
from foveate.ptz.emergency_stop import stop_heads
from foveate.ptz.link import Exchange, Reading, Receipt
from foveate.ptz.motion import Drive, StopAll, TurnTo, UsePreset
from foveate.ptz.probe import probe, stream_uri
from foveate.ptz.transport.rpc import RpcCall
from foveate.sim.head import VirtualHead
from foveate.sim.servers.http_server import Login
from foveate.sim.servers.onvif import OnvifCamera
from foveate.sim.servers.serving import serve
from support.heads import LiveBench

PASSWORD = "a@b:/#?%41 &z<é"
LOGIN = {"username": "operator", "password": PASSWORD}


@pytest.fixture
def camera():
    return OnvifCamera(VirtualHead(ONVIF_DOME))


@pytest.fixture
def server(camera):
    with serve("onvif", camera) as server:
        server.login = Login("operator", PASSWORD)
        yield server


@pytest.mark.parametrize("http_digest", [False, True], ids=["token", "digest"])
def test_it_logs_in_and_steers_and_the_password_shows_nowhere(server, camera, http_digest, caplog):
    caplog.set_level(logging.DEBUG)
    server.login = Login("operator", PASSWORD, http_digest)
    with LiveBench(server.url, camera.head, **LOGIN) as bench:
        bench.ready().send(TurnTo(-9, 4.5), UsePreset(1, store=True))
        bench.until(
            lambda: any(reading.pose[:2] == pytest.approx((-9, 4.5)) for reading in bench.seen(Reading))
        )
        bench.send(Drive(2, 0))
        bench.until(bench.moving)
        bench.send(StopAll())
        bench.until(bench.link.stopped)
    assert camera.presets == ["1"] and not server.denials and not bench.warnings()
    wire = b"".join(exchange.data for exchange in bench.seen(Exchange)).decode()
    for text in wire, caplog.text, repr(bench.reports), repr(bench.address):
        assert not any(secret in text for secret in (PASSWORD[:8], "a%40b", "Nonce", "operator"))


@pytest.mark.parametrize("http_digest", [False, True], ids=["token", "digest"])
@pytest.mark.parametrize(
    ("login", "reason"),
    [
        ({"username": "operator", "password": "wrong-secret"}, "refuses the username"),
        ({}, "needs a username"),
    ],
)
def test_a_refused_login_is_named_without_the_password(server, http_digest, login, reason):
    server.login = Login("operator", PASSWORD, http_digest)
    with pytest.raises(FoveateError, match=reason) as caught:
        probe(parse_ptz(server.url, **login))
    assert "secret" not in str(caught.value) and server.denials == len(login) // 2


@pytest.mark.parametrize("http_digest", [False, True], ids=["token", "digest"])
def test_once_the_password_is_changed_only_a_stop_that_is_asked_for_goes_out(server, http_digest):
    def denied_calls():
        return [e for e in bench.seen(Exchange) if b'"denied"' in e.data and b"GetProfiles" in e.data]

    server.login = right = Login("operator", PASSWORD, http_digest)
    with LiveBench(server.url, **LOGIN) as bench:
        bench.ready()
        server.login = right._replace(password="another")
        bench.until(lambda: len(denied_calls()) >= 2)
        # The call that was refused, with Digest its retry for an expired nonce, and one Stop.
        assert server.denials == 2 + http_digest
        server.login = right
        bench.link.send("main", StopAll(), ticket=1)
        assert not bench.next(Receipt).error
        bench.next(Reading)


@pytest.mark.parametrize("http_digest", [False, True], ids=["token", "digest"])
@pytest.mark.usefixtures("patient_stops")
def test_a_wrong_password_costs_one_login_whoever_asks(server, http_digest):
    server.login = Login("operator", "another", http_digest)
    address = parse_ptz(server.url, **LOGIN)
    for ask in (probe, stream_uri, probe):
        with pytest.raises(FoveateError, match="refuses the username"):
            ask(address)
    assert not stop_heads({"main": address}, deadline_s=0.5)
    assert server.denials == 1
    assert probe(parse_ptz(server.url, "operator", "another")).reading


@pytest.mark.parametrize("http_digest", [False, True], ids=["token", "digest"])
@pytest.mark.usefixtures("patient_stops")
def test_the_emergency_stop_of_a_head_whose_login_has_worked_is_not_held_back(server, http_digest):
    address, right = parse_ptz(server.url, **LOGIN), Login("operator", PASSWORD, http_digest)
    server.login = right
    stream_uri(address)
    server.login = right._replace(password="another")
    with pytest.raises(FoveateError, match="next tried in some minutes"):
        stream_uri(address)
    assert not stop_heads({"main": address}, deadline_s=0.7)
    assert server.denials <= 2  # It does not go on trying.
    server.login = right
    with pytest.raises(FoveateError, match="next tried in some minutes"):
        probe(address)
    assert stop_heads({"main": address}, deadline_s=60)


@pytest.mark.parametrize("emergency", [True, False], ids=["emergency", "behind another call"])
def test_a_stop_goes_out_while_the_disk_with_the_count_of_logins_hangs(server, monkeypatch, emergency):
    hanging, disk_back, timed_out = threading.Event(), threading.Event(), []
    address = parse_ptz(server.url, **LOGIN)

    def begin(gate, *, stopping):
        hanging.set()
        timed_out.append(not disk_back.wait(20))
        return True

    async def stop_behind_a_login():
        client = load_client()(address)
        other = asyncio.create_task(client.perform(RpcCall("GetProfiles", 1)))
        await asyncio.to_thread(hanging.wait, 20)
        answer = await client.perform(RpcCall("Stop", 2, {"ProfileToken": "main"}))
        await other
        await client.close()
        return not answer.failure

    monkeypatch.setattr(logins.LoginGate, "begin", begin)
    try:
        assert (
            stop_heads({"main": address}, deadline_s=60) if emergency else asyncio.run(stop_behind_a_login())
        )
        assert hanging.is_set() and not timed_out
    finally:
        disk_back.set()


def test_a_digest_nonce_that_expires_is_no_refusal(server):
    server.login = Login("operator", PASSWORD, http_digest=True)
    with LiveBench(server.url, **LOGIN) as bench:
        bench.ready()
        server._nonce = "new"
        bench.until(lambda: server.denials)
        bench.next(Reading), bench.next(Reading)
    assert not bench.outages()


def test_a_fault_that_echoes_the_password_is_scrubbed(server, camera):
    def echo(name, arguments, t_ns, perform=camera.perform):
        if name == "GetProfiles":
            raise ValueError(f"no such user: {PASSWORD}")
        return perform(name, arguments, t_ns)

    camera.perform = echo
    with pytest.raises(FoveateError, match=r"no such user: \*\*\*$"):
        probe(parse_ptz(server.url, **LOGIN))


def test_it_follows_a_camera_clock_that_is_wrong_and_then_jumps(server, camera):
    camera.quirks.clock_offset_s = -20 * 365 * 86400
    with LiveBench(server.url, **LOGIN) as bench:
        bench.ready()
        assert not server.denials
        camera.quirks.clock_offset_s = 3600
        bench.until(lambda: server.denials)
        bench.next(Reading), bench.next(Reading)


@pytest.mark.parametrize("missing", [set(), {"GetServices"}, {"GetSystemDateAndTime"}], ids=str)
def test_only_the_configured_place_is_called_whatever_the_camera_names(server, camera, missing):
    with socket.create_server(("127.0.0.2", 0)) as elsewhere:
        elsewhere.setblocking(False)
        port = elsewhere.getsockname()[1]
        camera.place, camera.refuses = f"127.0.0.2:{port}", missing
        address = parse_ptz(server.url, **LOGIN)
        assert probe(address).reading and stream_uri(address) == f"rtsp://127.0.0.1:{port}/main"
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


def test_a_closed_port_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(FoveateError, match=r"127\.0\.0\.1.*ONVIF port"):
            probe(parse_ptz(f"onvif://127.0.0.1:{closed.getsockname()[1]}", **LOGIN))


def test_preparing_an_emergency_stop_loads_the_library_and_leaves_logging_alone():
    script = """
import logging, sys, threading
from foveate.ptz import address, emergency_stop
emergency_stop.prepare({"main": address.parse_ptz("onvif://127.0.0.1")})
for thread in threading.enumerate()[1:]:
    thread.join()
print("zeep" in sys.modules, logging.root.handlers, logging.root.level)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True [] 30\n"


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("foveate.ptz.drivers.onvif.plugin.find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"foveate\[onvif\]"):
        check_reachable(parse_ptz("onvif://127.0.0.1"))


@pytest.fixture(scope="module")
def web():
    """A web server whose `answer` is a status and the chunks of a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            web.paths.add(self.path)
            self.send_response(web.answer[0])
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            with suppress(OSError):
                for chunk in web.answer[1]:
                    self.wfile.write(chunk)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as web:
        web.paths = set()
        threading.Thread(target=web.serve_forever, args=(0.01,)).start()
        try:
            yield web
        finally:
            web.shutdown()


def ask(web, status, chunks):
    async def once():
        client = load_client()(parse_ptz(f"onvif://127.0.0.1:{web.server_port}", **LOGIN))
        try:
            return await client.perform(RpcCall("GetProfiles", 1))
        finally:
            await client.close()

    web.answer = status, chunks
    return asyncio.run(once())


@pytest.mark.parametrize(
    ("status", "chunks", "reason"),
    [
        (307, [], "redirects"),
        (404, [b"<html><body>Not found</body></html>"], "HTTP 404"),
        (200, [b" " * 65536] * 2000, "longer than"),
        (
            500,
            [b'<Envelope xmlns="http://www.w3.org/2003/05/soap-envelope"><Body><Fault/></Body></Envelope>'],
            "no reason",
        ),
    ],
    ids=["redirect", "web page", "flood", "empty fault"],
)
def test_a_server_that_is_no_camera_gets_a_reason(web, status, chunks, reason):
    assert reason in ask(web, status, chunks).error
    assert web.paths == {"/onvif/device_service"}


_XML = [
    b'<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"><s:Body>',
    b'<GetServicesResponse xmlns="http://www.onvif.org/ver10/device/wsdl"><Service>',
    b"<s:Fault><s:Code><s:Subcode><s:Value>x:y",
    b'<!DOCTYPE a [<!ENTITY e "eeee">]>',
    b"&e;",
    b"</s:Body></s:Envelope>",
]


@settings(max_examples=30)
@given(
    st.sampled_from([200, 202, 400, 500]), st.lists(st.sampled_from(_XML) | st.binary(max_size=8), max_size=5)
)
def test_any_answer_ends_in_a_failure_that_has_words(web, status, chunks):
    answer = ask(web, status, chunks)
    assert answer.failure and answer.error
