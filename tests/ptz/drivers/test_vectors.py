"""Bytes from the manuals, and from other implementations, in both directions."""

import pytest

from foveate.ptz.dissect import describe
from foveate.ptz.drivers.pelco import codec as pelco
from foveate.ptz.drivers.pelco.model import PelcoModel
from foveate.ptz.drivers.visca import codec, ip_framing, units
from foveate.ptz.drivers.visca.codec import (
    Ack,
    ChainLength,
    Done,
    Error,
    NetworkChange,
    PanTiltPosition,
    Version,
    ZoomPosition,
)
from foveate.ptz.drivers.visca.ip_framing import Datagram
from foveate.ptz.drivers.visca.models import MODELS, model_by_id
from foveate.ptz.motion import Drive, GoHome, TurnTo, UsePreset, Zoom, ZoomTo
from foveate.sim.head import VirtualHead
from foveate.sim.servers.cameras import virtual_address
from foveate.sim.servers.device import Packet
from foveate.sim.servers.visca import ViscaCamera

D30 = MODELS["evi-d30"]
raw = bytes.fromhex


@pytest.mark.parametrize(
    ("what", "packet", "words"),
    [
        (codec.IF_CLEAR, "81 01 00 01 FF", "clear the command buffers"),
        (codec.POWER_ON, "81 01 04 00 02 FF", "power on"),
        (codec.AUTO_TRACKING_OFF, "81 01 07 01 03 FF", "auto-tracking off"),
        (codec.ASK_POSITION, "81 09 06 12 FF", "position?"),
        (codec.ASK_ZOOM, "81 09 04 47 FF", "zoom?"),
        (codec.cancel(1), "81 21 FF", "cancel socket 1"),
        (Drive(-5, 0), "81 01 06 01 05 01 01 03 FF", "left 5"),
        (Drive(24, 20), "81 01 06 01 18 14 02 01 FF", "right 24, up 20"),
        (Drive(0, 0), "81 01 06 01 01 01 03 03 FF", "stop pan and tilt"),
        (TurnTo(100, 25), "81 01 06 02 18 14 00 03 07 00 00 01 02 0C FF", "go to pan 880, tilt 300 at 24"),
        (
            TurnTo(-100, -25),
            "81 01 06 02 18 14 0F 0C 09 00 0F 0E 0D 04 FF",
            "go to pan -880, tilt -300 at 24",
        ),
        (GoHome(), "81 01 06 04 FF", "go home"),
        (Zoom(6), "81 01 04 07 27 FF", "zoom in 7"),
        (Zoom(-1), "81 01 04 07 32 FF", "zoom out 2"),
        (Zoom(0), "81 01 04 07 00 FF", "stop zoom"),
        (bytes([1, 4, 7, 2]), "81 01 04 07 02 FF", "zoom in"),
        (bytes([1, 4, 7, 3]), "81 01 04 07 03 FF", "zoom out"),
        (ZoomTo(1), "81 01 04 47 00 03 0F 0F FF", "zoom to 1023"),
        (UsePreset(0, store=True), "81 01 04 3F 01 00 FF", "store preset 0"),
        (UsePreset(5), "81 01 04 3F 02 05 FF", "recall preset 5"),
    ],
)
def test_visca_requests(what, packet, words):
    assert codec.packet(1, what if isinstance(what, bytes) else units.body_of(D30, what)) == raw(packet)
    assert describe("visca", "tx", raw(packet)) == words


def test_the_address_set_is_a_broadcast():
    assert codec.packet(codec.BROADCAST, codec.ADDRESS_SET) == raw("88 30 01 FF")


@pytest.mark.parametrize(
    ("packet", "reply", "words"),
    [
        ("88 30 02 FF", ChainLength(1), "1 on the chain"),
        ("90 50 FF", Done(0), "done"),
        ("90 50 0F 0C 09 00 0F 0E 0D 04 FF", PanTiltPosition(-880, -300), "at pan -880, tilt -300"),
        ("90 50 00 03 0F 0F FF", ZoomPosition(1023), "zoom is 1023"),
        ("90 50 00 01 04 02 01 00 02 FF", Version(1, 0x0402), "vendor 0001, model evi-d30"),
        (
            "90 50 0F 06 03 05 09 0E 04 05 0B FF",
            PanTiltPosition(-40103, -7077, (5, 4)),
            "at pan -40103, tilt -7077",
        ),
        ("90 42 FF", Ack(2), "accepted into socket 2"),
        ("90 52 FF", Done(2), "socket 2 done"),
        ("90 60 02 FF", Error(0, 2), "refused: syntax error"),
        ("90 60 03 FF", Error(0, 3), "refused: command buffer full"),
        ("90 61 41 FF", Error(1, 0x41), "socket 1: not executable now"),
        ("90 61 04 FF", Error(1, 4), "socket 1: cancelled"),
        ("90 61 05 FF", Error(1, 5), "socket 1: nothing to cancel"),
        ("A0 38 FF", NetworkChange(), "the chain has changed"),
    ],
)
def test_visca_replies(packet, reply, words):
    assert codec.parse(raw(packet)) == reply
    assert describe("visca", "rx", raw(packet)).startswith(words)


def test_a_brc_x1000_counts_pan_to_the_left():
    position = codec.parse(raw("90 50 0F 06 03 05 09 0E 04 05 0B FF"))
    assert units.to_degrees(model_by_id(1, 0x0519), position) == pytest.approx((170, -30), abs=0.01)


@pytest.mark.parametrize(
    ("packets", "pose"),
    [
        (["81 01 06 03 08 08 0F 0F 0A 08 00 00 03 0C FF"], (0, 15)),
        (["81 01 06 03 01 01 0F 0F 0F 0F 00 00 00 00 FF"], (10 - 1 / 8.8, 10)),
        (["81 01 06 05 FF"], (0, 0)),
        (["81 01 06 07 00 01 00 01 0B 08 00 00 07 08 FF", "81 01 06 01 18 14 02 01 FF"], (50, 10)),
        (
            [
                "81 01 06 07 00 01 00 01 0B 08 00 00 07 08 FF",
                "81 01 06 07 01 01 07 0F 0F 0F 07 0F 0F 0F FF",
                "81 01 06 01 18 14 02 01 FF",
            ],
            (100, 25),
        ),
    ],
    ids=["move by", "move by one unit", "reset", "set a limit", "clear a limit"],
)
def test_the_simulator_obeys_what_only_other_clients_send(packets, pose):
    camera = ViscaCamera(VirtualHead(pan_deg=10, tilt_deg=10))
    camera.receive(Packet(0, raw("".join(packets))))
    assert [packet.data for packet in camera.advance(10**10)] == [raw("90 41 FF"), raw("90 51 FF")] * len(
        packets
    )
    assert camera.head.pose(10**10)[:2] == pytest.approx(pose)


@pytest.mark.parametrize(
    ("datagram", "data", "words"),
    [
        ((ip_framing.CONTROL, 1, ip_framing.RESET), "02 00 00 01 00 00 00 01 01", "#1 reset the sequence"),
        (
            (ip_framing.CONTROL_REPLY, 1, ip_framing.RESET),
            "02 01 00 01 00 00 00 01 01",
            "#1 reset the sequence",
        ),
        (
            (ip_framing.COMMAND, 3, codec.packet(1, codec.drive(5, -1))),
            "01 00 00 09 00 00 00 03 81 01 06 01 05 01 02 02 FF",
            "#3 right 5, down 1",
        ),
        (
            (ip_framing.REPLY, 3, raw("90 41 FF")),
            "01 11 00 03 00 00 00 03 90 41 FF",
            "#3 accepted into socket 1",
        ),
        (
            (ip_framing.INQUIRY, 255, codec.packet(1, codec.ASK_POSITION)),
            "01 10 00 05 00 00 00 FF 81 09 06 12 FF",
            "#255 position?",
        ),
        (
            (ip_framing.CONTROL, 3, ip_framing.BAD_SEQUENCE),
            "02 00 00 02 00 00 00 03 0F 01",
            "#3 wrong sequence number",
        ),
    ],
)
def test_sony_datagrams(datagram, data, words):
    assert Datagram(*datagram).encode() == raw(data) and Datagram.decode(raw(data)) == datagram
    assert describe("visca-ip", "rx" if datagram[0] == ip_framing.REPLY else "tx", raw(data)) == words


PELCO = PelcoModel(virtual_address("pelco-d"))


@pytest.mark.parametrize(
    ("body", "frame", "words"),
    [
        (pelco.steer(0, 0, 0), "FF 01 00 00 00 00 01", "stop"),
        (PELCO.bodies(UsePreset(1), True)[0], "FF 01 00 07 00 01 09", "recall preset 1"),
        (pelco.steer(63, -63, 0), "FF 01 00 12 3F 3F 91", "right 63, down 63"),
        (PELCO.bodies(TurnTo(45, 30), True)[0], "FF 01 00 4B 11 94 F1", "pan to 45.00°"),
        (PELCO.bodies(TurnTo(45, 30), True)[1], "FF 01 00 4D 80 E8 B6", "tilt to 30.00°"),
        (pelco.Body(pelco.Op.ASK_PAN), "FF 01 00 51 00 00 52", "pan?"),
        (pelco.Body(pelco.Op.PAN_IS, 35999), "FF 01 00 59 8C 9F 85", "pan is -0.01°"),
    ],
)
def test_pelco_frames(body, frame, words):
    assert pelco.frame(1, body) == raw(frame) and pelco.parse(raw(frame)) == body
    assert describe("pelco-d", "tx", raw(frame)) == words
