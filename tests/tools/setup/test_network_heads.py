"""The search of a host for the protocol and port that its head answers on."""

import socket
from pathlib import Path
from unittest import mock

import pytest

from foveate.ptz import host_scan
from foveate.ptz.host_scan import usual_ports as real_usual_ports
from foveate.sim.quirks import Quirks
from foveate.sim.servers.cameras import camera_for, head_for, virtual_address
from foveate.sim.servers.http_server import Login
from foveate.sim.servers.serving import serve
from foveate.tools.setup import daemons
from foveate.tools.setup.network_heads import bare_host
from support.streams import LoginCounter, serving

pytestmark = pytest.mark.usefixtures("patient_stops", "unpaced_panasonic")


def test_each_transport_is_a_candidate_on_its_usual_port(monkeypatch):
    monkeypatch.setattr(host_scan, "usual_ports", real_usual_ports)
    found = {str(address).replace("://cam", "") for address in host_scan.candidates("cam")}
    visca = {"visca+udp:52381", "visca+udp:52381?framing=raw", "visca+udp:1259", "visca+tcp:5678"}
    assert found >= visca | {"pelco-d+tcp:4001", "panasonic:80", "canon:80", "onvif:80", "onvif:2020"}


@pytest.mark.parametrize(
    "text", ["/dev/ttyS0", "./a.b", "digital", "canon://a.b", "a.b:80", "me:x@a.b", None]
)
def test_only_a_host_alone_is_searched(text):
    assert bare_host(" Cam.Local ") == "cam.local" and bare_host("[::1]") == "::1" and not bare_host(text)


@pytest.mark.parametrize("kind", ["visca+udp", "visca+udp?framing=raw", "onvif"])
def test_doctor_prints_the_address_that_works_and_moves_nothing(doctor, served, usual_ports, kind):
    with served(kind) as server:
        usual_ports[kind.partition("?")[0]] = (server.port,)
        status, found = doctor("--ptz", f"visca+tcp://127.0.0.1:{usual_ports['visca+tcp'][0]}")
        assert status == 1 and f'Set ptz = "{server.url}"' in found["head"]
        assert server.camera.head.pose(10**18) == (0, 0, 0)


def test_a_check_leaves_the_cameras_settings_alone(doctor, served):
    address = virtual_address("visca+tcp")
    visca = camera_for(head_for(address, Quirks(own_tracking=True)), address)
    with serve(address, visca) as server, served("panasonic") as panasonic:
        panasonic.camera.tracks = True
        assert doctor("--ptz", server.url)[0] == 0
        status, found = doctor("--ptz", panasonic.url)
    assert visca.tracks
    assert panasonic.camera.tracks and not panasonic.camera.eeprom_writes
    assert status == 0 and found["head"].count("Foveate switches it off when it steers") == 2


def test_the_right_port_with_the_wrong_protocol_is_mended(doctor, served, usual_ports):
    with served("canon") as server:
        usual_ports["onvif"] = (server.port,)
        _, found = doctor("--ptz", server.url.replace("canon", "panasonic"))
    assert "HTTP 404" in found["head"] and f'Set ptz = "{server.url}"' in found["head"]


def test_a_camera_with_visca_over_ip_switched_off_is_told_from_a_dead_one(doctor):
    address = virtual_address("visca+udp")
    with serve(address, camera_for(head_for(address, Quirks(switched_off=True)), address)) as server:
        status, found = doctor("--ptz", server.url)
    assert status == 1 and "The host is up" in found["head"] and "VISCA over IP off" in found["head"]


def test_the_search_spends_no_login(doctor, usual_ports):
    web, (closed,) = LoginCounter(), usual_ports["visca+tcp"]
    with serving(web) as port:
        usual_ports |= dict.fromkeys(("panasonic", "canon", "onvif"), (port,))
        _, found = doctor("--ptz", f"onvif://admin:guess@127.0.0.1:{closed}")
    assert "asks for a login" in found["head"] and f"canon://127.0.0.1:{port}" in found["head"]
    assert not web.failed


def test_a_camera_that_sleeps_or_refuses_the_login_is_not_searched(doctor, served):
    with served("panasonic") as server, mock.patch.object(host_scan, "_scan_port") as scan_port:
        server.camera.standby = True
        assert "in standby; switch it on" in doctor("--ptz", server.url)[1]["head"]
        server.login = Login("admin", "right")
        assert (
            "refuses the username" in doctor("--ptz", server.url.replace("//", "//admin:wrong@"))[1]["head"]
        )
    assert not scan_port.called and server.denials == 1


def test_a_host_that_a_daemon_steers_is_not_searched(doctor, usual_ports, monkeypatch):
    monkeypatch.setattr(daemons.Daemons, "steering", lambda *_: True)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        usual_ports["canon"] = (listener.getsockname()[1],)
        assert "was not searched" in doctor("--ptz", "127.0.0.1")[1]["head"]
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_init_and_doctor_take_a_host_alone(command, doctor, served, usual_ports):
    with served("canon") as server:
        usual_ports["canon"] = (server.port,)
        assert command("init", "--ptz", "127.0.0.1").returncode == 0
        status, found = doctor("--ptz", "127.0.0.1")
    written = Path("foveate.toml").read_text()
    assert server.url in written and "rtsp://127.0.0.1/rtpstream/config1" in written
    assert status == 0 and f'Set ptz = "{server.url}"' in found["head"]
    done = command("init", "other.toml", "--ptz", "127.0.0.1")
    assert done.returncode == 1 and "no head answers" in done.stderr and not Path("other.toml").exists()
