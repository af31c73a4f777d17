"""Live video, from a real RTSP server where the protocol is RTSP."""

import os
import shutil
import socket
import subprocess
import time

import pytest

from foveate.errors import FoveateError
from foveate.video.convert import to_bgr
from foveate.video.feed import MAX_AGE_NS
from foveate.video.live import receiver
from foveate.video.live.decoding import StreamDecoder
from support.needs import need
from support.streams import (
    RTSP_PASSWORD,
    USER,
    Relay,
    RtspServer,
    Sender,
    free_port,
    send_mjpeg,
    serving,
    watching,
)
from support.video import colour_error, number_in

# Slack for the time from a card leaving until its first, quickest delivery.
DELIVERY_NS = 250_000_000


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with RtspServer(tmp_path_factory.mktemp("rtsp")) as server:
        yield server


def assert_right(captured):
    """In order, and in the right colours."""
    numbers = [number_in(c.frame) for c in captured]
    assert numbers == sorted(set(numbers))
    assert max(colour_error(to_bgr(c.frame)) for c in captured) <= 8
    assert [c.t_ns for c in captured] == sorted(c.t_ns for c in captured)


def assert_fresh(watcher, sender):
    for captured, read_ns in zip(watcher.captured, watcher.read_ns, strict=True):
        assert read_ns - sender.sent_ns[number_in(captured.frame)] < MAX_AGE_NS + DELIVERY_NS


@pytest.mark.parametrize(
    ("codec", "settings", "count"),
    [
        ("libx264", {"slices": "2"}, 45),
        ("libx265", {}, 45),
        ("libx264", {"tune": "psnr", "bf": "2", "threads": "1"}, 8),
        ("mjpeg", {"huffman": "default", "force_duplicated_matrix": "1"}, 5),
        ("mpeg4", {}, 5),
    ],
)
def test_each_codec_arrives_whole_and_in_order(server, codec, settings, count):
    with Sender(server.url("cam"), codec, **settings), watching(server.url("cam")) as watcher:
        assert_right(watcher.frames(count))
    assert "damaged" not in watcher.stream.drops


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_the_size_may_change_within_a_connection(server, codec):
    with Sender(server.url("cam"), codec) as sender, watching(server.url("cam")) as watcher:
        watcher.frames(2)
        sender.size = (320, 176)
        watcher.until(lambda: watcher.captured[-1].frame.width == 320)
        watcher.frames(2)
    assert_right(watcher.captured)


def test_a_login_works_and_a_wrong_one_is_named(server):
    with Sender(server.url("locked")):
        with watching(server.url("locked"), USER, RTSP_PASSWORD) as watcher:
            assert_right(watcher.frames(2))
        with watching(server.url("locked"), USER, "hunter2") as watcher:
            watcher.told("refused the login")
    assert "hunter2" not in str(watcher.stream.events)


def test_a_server_may_start_after_us_and_come_back_with_another_size(tmp_path):
    server = RtspServer(tmp_path)
    with watching(server.url("cam")) as watcher:
        watcher.told("was refused")
        watcher.idle(0.4)
        assert (watcher.stream.state, len(watcher.stream.events)) == ("connecting", 1)
        with server, Sender(server.url("cam")):
            assert watcher.frames(2)[-1].frame.width == 192
            watcher.told("recovered")
        watcher.until(lambda: watcher.stream.state == "connecting")
        with server, Sender(server.url("cam"), "libx265", (320, 180)):
            assert watcher.frames(2)[-1].frame.width == 320
    numbers = [captured.number for captured in watcher.captured]
    assert numbers == sorted(set(numbers))


def test_a_silent_server_is_given_up_and_no_stale_frame_gets_out(server):
    relay = Relay(server.port)
    with (
        Sender(server.url("cam")) as sender,
        serving(relay) as port,
        watching(f"rtsp://127.0.0.1:{port}/cam", timeout_s=0.8) as watcher,
    ):
        watcher.frames(3)
        relay.open.clear()
        watcher.told("does not answer")
        watcher.until(lambda: relay.connections > 1)
        relay.open.set()
        assert_right(watcher.frames(3))
        watcher.until(lambda: watcher.stream.events[-1].event == "recovered")
    assert_fresh(watcher, sender)


def test_a_burst_of_old_frames_is_dropped(server):
    relay = Relay(server.port)
    with (
        Sender(server.url("cam")) as sender,
        serving(relay) as port,
        watching(f"rtsp://127.0.0.1:{port}/cam", timeout_s=20) as watcher,
    ):
        watcher.frames(10)
        relay.open.clear()
        watcher.told("has stalled")
        assert watcher.stream.state == "stalled"
        watcher.idle(0.3)
        relay.open.set()
        watcher.frames(5)
    assert_right(watcher.captured)
    assert_fresh(watcher, sender)
    assert watcher.stream.drops.total() >= 20
    assert len({number_in(c.frame) - c.number for c in watcher.captured}) == 1, "skipped frames count too"
    assert relay.connections == 1


def test_delay_does_not_build_up_when_decoding_is_too_slow(server, monkeypatch):
    def slowly(self, decode=StreamDecoder.decode):
        time.sleep(0.08)
        return decode(self)

    monkeypatch.setattr(StreamDecoder, "decode", slowly)
    with Sender(server.url("cam")) as sender, watching(server.url("cam")) as watcher:
        watcher.until(lambda: len(watcher.captured) >= 8 and watcher.stream.drops["overload"] >= 30)
    assert_right(watcher.captured)
    assert_fresh(watcher, sender)


def test_a_stream_too_heavy_for_one_core_gets_more(server, monkeypatch):
    def heavily(self, decode=StreamDecoder.decode):
        if self.connection.decoder.thread_count == 1:
            time.sleep(0.1)
            self.cpu_ns = 1e9
        return decode(self)

    monkeypatch.setattr(StreamDecoder, "decode", heavily)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    with Sender(server.url("cam"), g="20"), watching(server.url("cam")) as watcher:
        watcher.told("overload decoding now takes 2 threads")
        assert_right(watcher.frames(12))


def test_a_stream_that_falls_ever_further_behind_is_not_believed(server):
    with Sender(server.url("cam"), clock_rate=0.25, g="2"):
        with watching(server.url("cam")) as watcher:
            watcher.told("`timestamps = false`")
        with watching(server.url("cam"), timestamps=False) as watcher:
            assert_right(watcher.frames(8))
        assert "late" not in watcher.stream.drops


def test_rtsp_over_udp(tmp_path):
    rtp = free_port(socket.SOCK_DGRAM) & ~1
    udp = {
        "rtspTransports": ["udp", "tcp"],
        "rtpAddress": f"127.0.0.1:{rtp}",
        "rtcpAddress": f"127.0.0.1:{rtp + 1}",
    }
    with RtspServer(tmp_path, **udp) as server, Sender(server.url("cam")):  # noqa: SIM117
        with watching(server.url("cam"), transport="udp") as watcher:
            assert_right(watcher.frames(5))


def test_a_self_signed_certificate_is_refused_until_it_is_trusted(tmp_path):
    key, certificate, port = str(tmp_path / "key.pem"), str(tmp_path / "camera.pem"), free_port()
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    openssl = need(shutil.which("openssl"), "needs the openssl program")
    subprocess.run([openssl, *make.split(), "-keyout", key, "-out", certificate], check=True)
    tls = {"rtspEncryption": "optional", "rtspServerKey": key, "rtspServerCert": certificate}
    with RtspServer(tmp_path, rtspsAddress=f"127.0.0.1:{port}", **tls) as server, Sender(server.url("cam")):
        url = f"rtsps://localhost:{port}/cam"
        with watching(url) as watcher:
            watcher.told("`ca_file`")
        with watching(url, ca_file=f"{certificate}.absent") as watcher:
            watcher.told("camera.pem.absent")
        for trust in ({"ca_file": certificate}, {"verify_tls": False}):
            with watching(url, **trust) as watcher:
                assert_right(watcher.frames(2))


def test_mjpeg_over_http_may_change_its_size_and_goes_past_any_proxy(monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.delenv("no_proxy", raising=False)
    with serving(send_mjpeg) as port, watching(f"http://127.0.0.1:{port}/video") as watcher:
        watcher.until(lambda: len({c.frame.width for c in watcher.captured}) == 2)
    assert_right(watcher.captured)


@pytest.mark.parametrize("muxer", ["mpegts", "flv", "matroska", "h264"])
def test_h264_over_http(muxer):
    def send(peer, ended):
        peer.recv(4096)
        peer.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
        with Sender(f"pipe:{peer.fileno()}", muxer=muxer):
            ended.wait()

    with serving(send) as port, watching(f"http://127.0.0.1:{port}/video") as watcher:
        assert_right(watcher.frames(3))


def test_a_device_that_hangs_ends_the_process_that_holds_it(monkeypatch):
    monkeypatch.setattr(receiver, "CONNECT_S", 0)
    monkeypatch.setattr(receiver, "Connection", lambda *_: time.sleep(60))
    with watching("/dev/video0", timeout_s=0.05) as watcher, pytest.raises(FoveateError, match="has hung"):
        watcher.frames(1)
