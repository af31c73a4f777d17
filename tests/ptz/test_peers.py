"""Against programs that we did not write. Both would listen on every interface, and are held to loopback."""

import threading
from http.server import ThreadingHTTPServer

import pytest

from foveate.errors import FoveateError
from foveate.ptz.address import parse_ptz
from foveate.ptz.drivers.visca.models import MODELS
from foveate.ptz.link import Reading
from foveate.ptz.motion import Drive, GoHome, StopAll, TurnTo, UsePreset, Zoom
from foveate.ptz.probe import probe, stream_uri
from foveate.sim.head import VirtualHead
from foveate.sim.servers.serving import UdpServer
from foveate.sim.servers.sony import SonyDevice
from foveate.sim.servers.visca import ViscaCamera
from support.heads import LiveBench
from support.peers import peer, visca_over_ip_client
from support.waiting import wait_for

LOGIN = {"username": "operator", "password": "a@b:/#?%41 &z"}


def test_the_visca_over_ip_client_drives_the_simulator():
    camera = ViscaCamera(VirtualHead(MODELS["srg-300h"].profile))
    with UdpServer(SonyDevice(camera), "127.0.0.2") as server:
        client = visca_over_ip_client(server.port)
        try:
            client.pantilt(-8, 6)  # Its positive tilt is down.
            wait_for(lambda: max(client.get_pantilt_position()) < -20)
            client.pantilt(0, 0)
            client.pantilt(24, 23, -512, 256)
            wait_for(lambda: client.get_pantilt_position() == (-512, 256))
            client.zoom_to(0.25)
            wait_for(lambda: client.get_zoom_position() == 0x1000)
            client.save_preset(2)
            client.pantilt_home()
            wait_for(lambda: client.get_pantilt_position() == (0, 0))
            client.recall_preset(2)
            wait_for(lambda: client.get_pantilt_position() == (-512, 256))
        finally:
            client.close_connection()
    assert camera.head.pose(2**62) == pytest.approx((-10, 5, 0.25)) and not camera.refused


@pytest.fixture
def ipycam(monkeypatch, tmp_path):
    """Its `start` would also begin multicast discovery, so its handler is served from a server of ours."""
    library = peer("ipycam")
    monkeypatch.chdir(tmp_path)  # It keeps its presets in the working folder.
    with ThreadingHTTPServer(("127.0.0.1", 0), library.IPCameraHTTPHandler) as web:
        config = library.CameraConfig(local_ip="127.0.0.1", onvif_port=web.server_port, **LOGIN)
        camera = library.IPCamera(config)
        camera.url = f"onvif://127.0.0.1:{web.server_port}"
        monkeypatch.setattr(library.IPCameraHTTPHandler, "camera", camera, raising=False)
        threading.Thread(target=web.serve_forever, args=(0.01,)).start()
        try:
            yield camera
        finally:
            web.shutdown()
            camera.ptz.stop()


def test_the_onvif_driver_drives_ipycam_as_it_is(ipycam):
    state = ipycam.ptz.state
    with LiveBench(ipycam.url, **LOGIN) as bench:
        bench.ready().send(Drive(10, -10), Zoom(2))
        bench.until(lambda: state.pan > 0 > state.tilt and state.zoom > 0)
        bench.send(StopAll())
        bench.until(bench.link.stopped)
        assert not any(vars(ipycam.ptz.velocity).values())
        bench.send(GoHome())
        bench.until(lambda: state.pan == state.tilt == 0)
    assert not bench.warnings()
    assert stream_uri(bench.address) == ipycam.config.main_stream_rtsp


def test_positions_and_presets_work_once_ipycam_declares_its_xml_prefixes(ipycam):
    declared = " ".join(f'xmlns:{prefix}="http://www.onvif.org/ver20/ptz/wsdl"' for prefix in ("ptz", "tptz"))
    templates = ipycam.onvif._templates
    templates["envelope"] = templates["envelope"].replace("<s:Envelope ", f"<s:Envelope {declared} ")

    def arrive(motion, pose):
        since = len(bench.reports)
        bench.send(motion)
        bench.until(
            lambda: any(reading.pose[:2] == pytest.approx(pose) for reading in bench.seen(Reading, since))
        )

    with LiveBench(ipycam.url, **LOGIN) as bench:
        assert bench.ready().profile.reports_position
        arrive(TurnTo(90, -9), (90, -9))
        assert (ipycam.ptz.state.pan, ipycam.ptz.state.tilt) == (0.5, -0.2)
        bench.send(UsePreset(4, store=True))
        arrive(GoHome(), (0, 0))
        arrive(UsePreset(4), (90, -9))


def test_ipycam_refuses_a_wrong_password(ipycam):
    with pytest.raises(FoveateError, match="refuses the username and password"):
        probe(parse_ptz(ipycam.url, "operator", "wrong"))
