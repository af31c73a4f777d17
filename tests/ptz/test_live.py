"""The drivers on real pseudo-terminals and sockets."""

import socket
import subprocess
import sys
from contextlib import closing

import pytest

from foveate.errors import FoveateError
from foveate.ptz.address import parse_ptz
from foveate.ptz.connect import open_link
from foveate.ptz.emergency_stop import run_until, stop_heads
from foveate.ptz.link import Reading
from foveate.ptz.motion import Drive
from foveate.ptz.probe import probe, scan
from foveate.sim.head import VirtualHead
from foveate.sim.servers.cameras import camera_for, head_for, virtual_address
from foveate.sim.servers.device import Chain
from foveate.sim.servers.serving import UdpServer, serve
from foveate.sim.servers.sony import SonyDevice
from foveate.sim.servers.visca import ViscaCamera
from support.heads import LiveBench
from support.waiting import wait_for

KINDS = ["visca", "visca+udp", "visca+udp?framing=raw", "visca+tcp", "pelco-d", "pelco-d+tcp", "onvif"]
FOREVER_NS = 2**62
OWNER = """
import sys
from foveate.ptz.address import parse_ptz
from foveate.ptz.connect import open_link
from foveate.ptz.emergency_stop import run_until
from foveate.ptz.link import Ready
from foveate.ptz.motion import Drive, Zoom

def steer(reports):
    if any(isinstance(report, Ready) for report in reports):
        link.send("main", Drive(1, 1))
        link.send("main", Zoom(1))

link = open_link({"main": parse_ptz(sys.argv[1])})
run_until(link, steer, 120)
"""


def camera_of(kind):
    address = virtual_address(kind)
    return camera_for(head_for(address), address)


@pytest.mark.parametrize("kind", [*KINDS, "pelco-d?replies=no"])
def test_an_emergency_stop_stops_the_head_of_a_killed_owner(kind):
    camera = camera_of(kind)
    if kind == "onvif":
        camera.quirks.ignores_timeout = True
    with serve(kind, camera) as server:

        def destination():
            with server.lock:
                return camera.head.pose(FOREVER_NS)

        with subprocess.Popen([sys.executable, "-c", OWNER, server.url]) as owner:
            try:
                wait_for(lambda: destination().zoom_position == 1 and destination().pan_deg != 0)
            finally:
                owner.kill()
        assert stop_heads({"main": parse_ptz(server.url)}, deadline_s=60)
        wait_for(lambda: destination().tilt_deg < camera.head.profile.tilt.max_deg)
        assert destination().zoom_position < 1


def test_an_emergency_stop_gives_up_on_a_head_that_does_not_answer():
    with serve("visca") as server:
        server.faults.cut = True
        assert not stop_heads({"main": parse_ptz(server.url)}, deadline_s=0.2)


def test_an_adapter_that_returns_behind_its_symlink_is_stopped_and_read(tmp_path):
    camera = camera_of("visca")
    with (
        serve("visca", camera, symlink=tmp_path / "tty") as server,
        LiveBench(server.url, camera.head) as bench,
    ):
        bench.ready().send(Drive(1, 0))
        bench.until(bench.moving)
        server.unplug()
        bench.until(lambda: any("does not exist" in outage for outage in bench.outages()))
        server.plug()
        assert bench.ready().next(Reading).pan_deg > 0
        assert camera.head.pose(FOREVER_NS).pan_deg < 100


def test_a_tcp_camera_that_restarts_is_reconnected():
    with serve("visca+tcp") as first:
        bench = LiveBench(first.url).ready()
    with bench:
        bench.until(bench.outages)
        with serve("visca+tcp", port=first.port):
            bench.ready().next(Reading)


def test_cameras_that_answer_to_their_own_port_number_share_one_socket():
    class ToItsOwnPort(UdpServer):
        def _deliver(self, packet):
            super()._deliver(packet._replace(peer=("127.0.0.1", self.port)))

    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    left, right = (
        ToItsOwnPort(SonyDevice(ViscaCamera(VirtualHead(pan_deg=pan_deg))), host, port)
        for host, pan_deg in (("127.0.0.2", -10), ("127.0.0.3", 10))
    )
    heads = {
        "left": parse_ptz(f"visca+udp://127.0.0.2:{port}"),
        "right": parse_ptz(f"visca+udp://127.0.0.3:{port}"),
    }
    pans = {}

    def both_read(reports):
        pans.update(
            (report.camera, round(report.pan_deg)) for report in reports if isinstance(report, Reading)
        )
        return len(pans) == 2

    with left, right, closing(open_link(heads)) as link:
        assert run_until(link, both_read, 60) and len(link.filenos()) == 1
    assert pans == {"left": -10, "right": 10}


def test_probe_tells_what_a_head_is_and_where_it_points():
    with serve("visca", ViscaCamera(VirtualHead(pan_deg=20))) as server:
        found = probe(parse_ptz(server.url))
    assert (found.profile.name, found.answers, round(found.reading.pan_deg)) == ("evi-d30", True, 20)


def test_probe_does_not_claim_an_answer_on_a_one_way_line():
    with serve("pelco-d?replies=no") as server:
        assert not probe(parse_ptz(server.url)).answers


def test_probe_names_the_baud_rate_as_a_suspect():
    with serve("visca?baud=38400") as server, pytest.raises(FoveateError, match="baud rate"):
        probe(parse_ptz(server.url.partition("?")[0]))


def test_a_port_in_use_and_a_file_are_refused(tmp_path):
    with (
        serve("visca") as server,
        LiveBench(server.url) as bench,
        pytest.raises(FoveateError, match="in use"),
    ):
        scan(bench.ready().address.device)
    (tmp_path / "file").touch()
    with pytest.raises(FoveateError, match="not a device"):
        scan(tmp_path / "file")


def test_scan_numbers_a_chain_and_finds_its_baud_rate_without_moving_it():
    cameras = [ViscaCamera(VirtualHead(), address=number, last=number == 2) for number in (1, 2)]
    for camera in cameras:
        camera.faults.unnumbered = True
    with serve("visca?baud=38400", Chain(cameras)) as server:
        found = wait_for(lambda: len(found := scan(server.path)) == 2 and found)
    assert [(head.scheme, head.baud, head.unit) for head in found] == [
        ("visca", 38400, 1),
        ("visca", 38400, 2),
    ]
    assert {packet.data[1] for camera in cameras for packet in camera.handled} == {0x09, 0x30}


def test_scan_finds_a_pelco_head(monkeypatch):
    monkeypatch.setattr("foveate.ptz.drivers.visca.plugin.PLUGIN.scan_baud_rates", ())
    with serve("pelco-d?address=3") as server:
        assert wait_for(lambda: scan(server.path)) == [parse_ptz(server.url)]
