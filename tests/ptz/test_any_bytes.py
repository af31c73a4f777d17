"""No stream of bytes crashes or hangs a parser, a driver or a virtual camera."""

from contextlib import suppress

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foveate.errors import UsageError
from foveate.ptz.address import parse_ptz
from foveate.ptz.dissect import describe
from foveate.ptz.drivers.pelco import codec as pelco
from foveate.ptz.drivers.visca import codec as visca
from foveate.ptz.drivers.visca.ip_framing import Datagram
from foveate.ptz.link import Reading
from foveate.ptz.motion import Drive, StopAll
from foveate.ptz.transport.rpc import RpcCall
from foveate.sim.servers.cameras import camera_for, framed, head_for, virtual_address
from foveate.sim.servers.device import Packet
from support.heads import Bench

# Uniform noise seldom gets past a header or a sum, so most of this is nearly right.
_bodies = st.lists(
    st.sampled_from([*range(10), 0x0F, 0x18, 0x30, 0x38, 0x3F, 0x41, 0x47, 0x50, 0x51, 0x61]), max_size=14
)
_starts = st.sampled_from([b"", b"\x50", b"\x01\x06\x01", b"\x01\x06\x02", b"\x01\x06\x07", b"\x01\x04"])
_visca = st.builds(
    lambda head, start, body: bytes([head, *start, *body, 0xFF]),
    st.sampled_from([0x81, 0x88, 0x90]),
    _starts,
    _bodies,
)
_pelco = st.builds(
    lambda command, data: pelco.frame(1, pelco.Body(command, data)),
    st.integers(0, 0x61),
    st.integers(0, 0xFFFF),
)
_sony = st.builds(
    lambda *fields: Datagram(*fields).encode(),
    st.sampled_from([0x0100, 0x0110, 0x0111, 0x0200, 0x0201]),
    st.integers(0, 40),
    _visca | st.sampled_from([b"\x01", b"\x0f\x01", b"\x0f\x02"]),
)
CHUNKS = st.lists(st.binary(max_size=40) | _visca | _pelco | _sony, max_size=12)

_keys = st.sampled_from(
    ["Position", "PanTilt", "Zoom", "x", "y", "token", "PTZConfiguration", "Spaces", "pan_absolute"]
)
RESULTS = st.recursive(
    st.none() | st.integers(-(2**31), 2**31) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_keys, inner, max_size=3),
    max_leaves=8,
)


@given(
    CHUNKS,
    st.sampled_from(["visca", "visca-ip", "pelco-d", "onvif", "uvc", "?"]),
    st.sampled_from(["tx", "rx"]),
)
def test_any_bytes_have_words(chunks, protocol, direction):
    for chunk in [*chunks, msgspec.json.encode(RpcCall(str(chunks) + "\x1b\n", 1)), b"[" * 5000]:
        words = describe(protocol, direction, chunk)
        assert words and words.isprintable()


@pytest.mark.parametrize(
    ("framer", "good"),
    [
        (visca.ReplyFramer, bytes.fromhex("90 50 0F 0C 09 00 0F 0E 0D 04 FF")),
        (pelco.PelcoFramer, bytes.fromhex("FF 01 00 59 8C FF E5")),
    ],
)
@given(CHUNKS)
def test_a_framer_ignores_how_the_stream_is_cut_and_recovers(framer, good, chunks):
    stream, bytewise = b"".join(chunks) + good * 2, framer()
    found = framer().feed(stream)
    assert found == [packet for byte in stream for packet in bytewise.feed(bytes([byte]))]
    assert found[-1] == (1, good)


@pytest.mark.parametrize("byte", [b"\x90", b"\xff", b"\x00"])
def test_an_endless_stream_is_not_kept(byte):
    framers = visca.PacketSplitter(), pelco.PelcoFramer()
    for _ in range(20):
        framers[0].cut(byte * 1024), framers[1].feed(byte * 1024)
    assert all(len(framer._rest) <= visca.MAX_PACKET_BYTES for framer in framers)


@pytest.mark.parametrize("kind", ["visca", "visca+udp", "pelco-d"])
@settings(max_examples=60)
@given(CHUNKS)
def test_a_virtual_camera_stays_within_its_travel(kind, chunks):
    address = virtual_address(kind)
    head = head_for(address)
    camera = framed(camera_for(head, address), address)
    for step, chunk in enumerate(chunks):
        camera.receive(Packet(step * 10**8, chunk))
        camera.advance((step + 1) * 10**8)
    assert abs(head.pose(10**11).tilt_deg) <= head.profile.tilt.max_deg


@pytest.mark.parametrize("kind", ["visca", "visca+udp", "visca+udp?framing=raw", "pelco-d"])
@settings(max_examples=40)
@given(CHUNKS, st.booleans())
def test_a_driver_steers_again_after_any_bytes(kind, chunks, greeted):
    bench = Bench(kind).ready() if greeted else Bench(kind)
    read = bench.port.read
    for chunk in chunks:
        waiting = [chunk]
        bench.port.read = lambda now_ns, waiting=waiting: ([waiting.pop()] if waiting else []) + read(now_ns)
        bench.send(Drive(2, 0))
        bench.run(0.03)
    bench.send(StopAll())
    bench.run(2)
    assert not bench.moving()
    assert bench.next(Reading).pan_deg == pytest.approx(bench.pose().pan_deg, abs=0.12)


@pytest.mark.parametrize("kind", ["onvif", "uvc"])
@settings(max_examples=60)
@given(st.dictionaries(st.integers(0, 8), RESULTS, max_size=4))
def test_a_driver_survives_answers_of_any_shape(kind, results):
    bench, count = Bench(kind), iter(range(10**6))
    perform = bench.camera.perform
    bench.camera.perform = lambda *call: results.get(next(count), perform(*call))
    bench.run(0.5)
    bench.send(Drive(2, 1))
    bench.run(0.5)
    assert all(abs(value) <= 180 for reading in bench.seen(Reading) for value in reading.pose)


_PIECES = [
    "visca",
    "+udp",
    "onvif",
    "digital",
    "://",
    ":",
    "/",
    "?",
    "&",
    "=",
    "@",
    "[",
    "%",
    "host",
    "pan=",
    "1,",
    "9",
    "²",
    "width=",
]


@given(st.lists(st.sampled_from(_PIECES) | st.text(max_size=2), max_size=9))
def test_any_address_is_refused_or_reads_back_the_same(pieces):
    with suppress(UsageError):
        if address := parse_ptz("".join(pieces)):
            assert str(parse_ptz(str(address))) == str(address)
