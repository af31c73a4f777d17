"""Quirks are named as on the command line, and change what a virtual head does."""

import msgspec
import pytest

from foveate.errors import UsageError
from foveate.ptz.link import Reading
from foveate.ptz.motion import Drive, TurnTo, Zoom
from foveate.sim.head import EVI_D30, VirtualHead
from foveate.sim.live.protocol import Setup
from foveate.sim.quirks import Quirks, parse_quirks
from foveate.sim.servers.device import Packet
from foveate.sim.servers.visca import ViscaCamera
from support.heads import Bench

S = 10**9


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("one-sped", "did you mean one-speed"),
        ("", "--help` lists them"),
        ("ignores-timeout", "a quirk of onvif, not of visca"),
        ("position-scale", "as position-scale=5..1000"),
        ("position-scale=nan", "as position-scale=5..1000"),
        ("model-id=12345", "as model-id=HEX"),
        ("one-speed=no", "as one-speed,"),
    ],
)
def test_a_wrong_quirk_is_explained(word, message):
    with pytest.raises(UsageError, match=message):
        parse_quirks([word], "visca")


def test_quirks_reach_the_live_camera():
    quirks = parse_quirks(["One_Speed", "position-scale=178,200"])
    setup = msgspec.json.decode(msgspec.json.encode(Setup(quirks=quirks)), type=Setup)
    assert setup.head().quirks == Quirks(one_speed=True, position_scale=(178, 200))


@pytest.mark.parametrize(
    ("scale", "reply"),
    [("5", "9050 00000302 0f0f0e07 ff"), ("1000", "9050 0002070100 0f0e0c0708 ff")],
)
def test_the_position_has_any_scale(scale, reply):
    camera = ViscaCamera(VirtualHead(EVI_D30, 10, -5, quirks=parse_quirks([f"position-scale={scale}"])))
    camera.receive(Packet(0, bytes.fromhex("81090612ff")))
    assert [packet.data for packet in camera.advance(S)] == [bytes.fromhex(reply)]


@pytest.mark.parametrize("kind", ["visca", "pelco-d", "onvif", "uvc"])
def test_a_reversed_axis_is_reversed_in_moves_and_readings_alike(kind):
    bench = Bench(kind, quirks=["reversed-pan"]).ready()
    assert bench.settle(TurnTo(20, 10))[:2] == pytest.approx((-20, 10), abs=0.2)
    assert bench.next(Reading).pan_deg == pytest.approx(20, abs=0.2)


@pytest.mark.parametrize("kind", ["visca", "pelco-d", "onvif"])
def test_a_head_may_ignore_moves_and_have_one_speed(kind):
    bench = Bench(kind, quirks=["ignores-goto", "one-speed"]).ready()
    assert bench.settle(TurnTo(20, 10))[:2] == (0, 0)
    bench.send(Drive(1, -20))
    bench.run(0.5)
    assert bench.head.velocity(bench.now_ns)[:2] == (20, -20)


def test_speeds_fall_while_the_head_zooms_in():
    head = VirtualHead(exact=True, quirks=Quirks(slows_with_zoom=True))
    head.apply(Drive(3, 0), 0)
    head.apply(Zoom(6), S)
    assert head.velocity(S)[0] == pytest.approx(10)
    assert head.velocity(2 * S)[0] == pytest.approx(10 / 12**0.5, rel=0.1)
    assert head.velocity(4 * S)[0] == pytest.approx(10 / 12)
    head.apply(Drive(0, 0), 4 * S)
    assert not head.moving(5 * S)
