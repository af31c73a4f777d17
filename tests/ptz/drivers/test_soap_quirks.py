"""ONVIF cameras whose HTTP or XML is out of order, on a real port."""

import logging

import pytest

from foveate.errors import FoveateError
from foveate.ptz.address import parse_ptz
from foveate.ptz.drivers.onvif.model import ONVIF_DOME
from foveate.ptz.link import Reading
from foveate.ptz.motion import Drive, StopAll
from foveate.ptz.probe import probe, stream_uri
from foveate.sim.head import VirtualHead
from foveate.sim.quirks import parse_quirks
from foveate.sim.servers.http_server import Login
from foveate.sim.servers.onvif import OnvifCamera
from foveate.sim.servers.serving import serve
from support.heads import LiveBench

pytestmark = pytest.mark.usefixtures("patient_stops")

LACKING = "lacks-calls=GetServices,GetSystemDateAndTime,GetConfigurationOptions,Stop"


def camera_with(*quirks):
    return OnvifCamera(VirtualHead(ONVIF_DOME, quirks=parse_quirks(quirks)))


@pytest.mark.parametrize(
    "quirks",
    [("garbled-refusals", LACKING), ("hangs-up", LACKING), ("doubled-port",), ("broken-time",)],
    ids=lambda quirks: quirks[0],
)
def test_the_camera_is_steered_and_stopped_with_nothing_logged(quirks, caplog):
    camera = camera_with(*quirks)
    with serve("onvif", camera) as server:
        server.login = Login("operator", "secret")
        with LiveBench(server.url, camera.head, username="operator", password="secret") as bench:
            bench.ready().send(Drive(5, 0))
            bench.until(lambda: any(reading.pan_deg > 0 for reading in bench.seen(Reading)))
            bench.send(StopAll())
            bench.until(lambda: bench.link.stopped() and not bench.moving())
    assert not server.denials and not bench.warnings()
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


@pytest.mark.parametrize(("quirk", "cause"), [("hangs-up", "hangs up on"), ("garbled-refusals", "not HTTP")])
def test_a_needed_call_that_is_refused_so_is_named(quirk, cause):
    with serve("onvif", camera_with(quirk, "lacks-calls=GetProfiles")) as server:
        with pytest.raises(FoveateError, match=cause) as caught:
            stream_uri(parse_ptz(server.url))
        assert "GetProfiles" in str(caught.value)


def test_the_stream_address_survives_bare_ampersands_and_a_doubled_port():
    with serve("onvif", camera_with("bare-ampersands", "doubled-port")) as server:
        assert stream_uri(parse_ptz(server.url)) == f"rtsp://127.0.0.1:{server.port}/main?channel=1&stream=0"


def test_a_wrong_password_does_not_lock_the_account():
    with serve("onvif", camera_with("locks-account")) as server:
        server.login = Login("operator", "secret")
        for _ in range(7):
            with pytest.raises(FoveateError, match="refuses the username and password"):
                stream_uri(parse_ptz(server.url, "operator", "wrong"))
        assert probe(parse_ptz(server.url, "operator", "secret")).reading
