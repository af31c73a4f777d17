"""Other people's commands, sent to a VISCA head between our own."""

import itertools

import pytest

from foveate.ptz.drivers.visca import codec
from foveate.ptz.drivers.visca.commands import may_pass_through
from foveate.ptz.link import Reading, Ready, Receipt
from foveate.ptz.motion import Drive, StopAll, Verbatim
from foveate.sim.servers.visca import ASK_FOCUS, FOCUS_POSITION
from support.heads import Bench

AUTO_FOCUS = bytes.fromhex("01 04 38 02")
FOCUS_ANSWER = b"\x50" + codec.to_nibbles(FOCUS_POSITION)
TICKETS = itertools.count()

each_link = pytest.mark.parametrize("kind", ["visca", "visca+udp", "visca+udp?framing=raw", "visca+tcp"])


def passed(bench, body):
    bench.link.send("main", Verbatim(body), ticket := next(TICKETS))
    bench.until(lambda: any(receipt.ticket == ticket for receipt in bench.seen(Receipt)), 2)
    (receipt,) = (receipt for receipt in bench.seen(Receipt) if receipt.ticket == ticket)
    return receipt.error or receipt.reply


@each_link
def test_each_kind_of_reply_comes_back(kind):
    bench = Bench(kind).ready()
    assert passed(bench, AUTO_FOCUS) == b"\x51"
    assert passed(bench, ASK_FOCUS) == FOCUS_ANSWER
    assert passed(bench, bytes.fromhex("09 04 00")) == b"\x50\x02"
    assert passed(bench, bytes.fromhex("01 04 7A 02")) == b"\x60\x02"
    assert [packet.data for packet in bench.camera.handled].count(codec.packet(1, AUTO_FOCUS)) == 1


@each_link
def test_polling_the_focus_while_steering_disturbs_neither(kind):
    bench = Bench(kind).ready()
    since = len(bench.reports)
    for turn in range(30):
        bench.send(Drive(1 + turn % 3, 0))
        assert passed(bench, ASK_FOCUS) == FOCUS_ANSWER
    readings = bench.seen(Reading, since)
    assert len(readings) > 10 and {reading.zoom_position for reading in readings} == {0}
    assert readings[-1].pan_deg > 5 and not bench.outages()


@each_link
def test_a_head_in_standby_can_be_woken(kind):
    bench = Bench(kind).ready()
    assert passed(bench, codec.POWER_OFF) == b"\x51"
    bench.send(StopAll())
    bench.until(bench.outages)
    since = len(bench.reports)
    assert passed(bench, codec.POWER_ON) == b"\x51"
    bench.until(lambda: bench.seen(Ready, since))


@each_link
@pytest.mark.parametrize("after_s", [0, 0.02, 0.05, 0.08])
def test_stop_overtakes_them_and_each_gets_one_receipt(kind, after_s):
    bench = Bench(kind).ready()
    bench.send(Drive(5, 0))
    bench.run(0.5)
    for ticket in range(20):
        bench.link.send("main", Verbatim(ASK_FOCUS), ticket)
    bench.run(after_s)
    stops = len(bench.camera.stops_ns)
    bench.send(StopAll())
    bench.until(lambda: len(bench.camera.stops_ns) > stops, 0.08)
    bench.run(3)
    assert sorted(receipt.ticket for receipt in bench.seen(Receipt)) == list(range(20))
    assert {receipt.reply for receipt in bench.seen(Receipt)} == {b"", FOCUS_ANSWER}
    assert {reading.zoom_position for reading in bench.seen(Reading)} == {0}


@pytest.mark.parametrize(
    "body",
    [
        "01 06 01 05 05 01 03",
        "01 06 05",
        "01 04 07 25",
        "01 04 47 01 00 00 00 01 00 00 00",
        "01 04 3F 02 01",
        "0A 11 54 02",
        "01 7E 04 3A 01",
        "01 7E 04 17 02 07 0F 0F 0E",
        "01 7E 04 20 01 00 02",
        "01 00 01",
        "01 04 38 FF 81 01 06 04",
        "01 04",
        "55 04 38 02",
    ],
)
def test_nothing_that_moves_the_head_passes(body):
    assert not may_pass_through(bytes.fromhex(body))


@pytest.mark.parametrize("body", ["01 04 0B 02", "01 05 34 02", "09 05 39", "09 7E 7E 00", "0A 04 68 02"])
def test_the_settings_and_inquiries_of_companions_modules_pass(body):
    assert may_pass_through(bytes.fromhex(body))
