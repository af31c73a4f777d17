"""What the controller may count on, whatever the protocol."""

import math

import pytest

from foveate.ptz.link import Reading, Ready, Receipt, Sent
from foveate.ptz.motion import Drive, GoHome, StopAll, TurnTo, UsePreset, Zoom, ZoomTo
from foveate.ptz.software_head import presets_path
from support.heads import Bench
from support.waiting import wait_for

VISCA = ["visca", "visca+udp", "visca+udp?framing=raw", "visca+tcp"]
WIRED = [*VISCA, "pelco-d", "pelco-d+tcp", "panasonic", "canon", "onvif", "uvc"]
ONE_WAY = ["visca?replies=no&profile=evi-d30", "pelco-d?replies=no"]
WITH_POSE = [*WIRED, "digital"]
BLIND = [*ONE_WAY, "uvc?goto=no"]
ALL = [*WITH_POSE, *BLIND]
PHYSICAL = [*WIRED, *BLIND]


def each(kinds):
    return pytest.mark.parametrize("bench", kinds, indirect=True)


@pytest.fixture
def bench(request, runtime):
    bench = Bench(request.param).ready()
    yield bench
    bench.link.close()


def set_going(bench):
    bench.send(Drive(4, 2), Zoom(1))
    bench.until(lambda: all(value > 0.01 for value in bench.pose()))


def receipts(bench, *motions, within_s=1.5):
    """The error in each motion's receipt, or None where none has come."""
    since = len(bench.reports)
    for ticket, motion in enumerate(motions):
        bench.link.send("main", motion, ticket)
    bench.run(within_s)
    found = bench.seen(Receipt, since)
    errors = {receipt.ticket: receipt.error for receipt in found}
    assert len(errors) == len(found)
    return [errors.get(ticket) for ticket in range(len(motions))]


@each(ALL)
def test_each_motion_with_a_ticket_gets_one_receipt(bench):
    assert receipts(bench, Drive(3, 1), Zoom(1)) == ["", ""] and bench.moving()
    assert receipts(bench, Drive(0, 0), Zoom(0)) == ["", ""]
    assert receipts(bench, StopAll(), StopAll()) == ["", ""] and not bench.moving()
    replaced, newest = receipts(bench, Drive(-3, 0), Drive(3, 0))
    assert "newer motion" in replaced and newest == ""
    overtaken, stop = receipts(bench, UsePreset(2, store=True), StopAll())
    assert overtaken and stop == ""


@each(WITH_POSE)
def test_moves_to_a_position_are_accepted_and_nothing_replaces_a_stop(bench):
    assert receipts(bench, TurnTo(10, 5), ZoomTo(0.2)) == ["", ""]
    assert receipts(bench, GoHome()) == [""]
    bench.settle(UsePreset(1, store=True))
    bench.settle(StopAll())
    since = len(bench.reports)
    bench.settle(StopAll(), UsePreset(1))
    assert [sent.motion for sent in bench.seen(Sent, since)] == [StopAll(), UsePreset(1)]


@each([*WITH_POSE, *ONE_WAY])
def test_a_preset_is_stored_by_the_time_of_its_receipt(bench, request):
    bench.link.send("main", UsePreset(3, store=True), 0)
    kind = request.node.callspec.params["bench"]
    if kind == "uvc":
        wait_for(lambda: bench.run(0.05) or bench.seen(Receipt))
        assert b'"3"' in presets_path("main", "uvc").read_bytes()
    else:
        wait_for(lambda: bench.run(0.01) or bench.seen(Receipt))
        bench.run(0.05 if kind in ONE_WAY else 0)
        assert len(bench.head.presets) == 1
    assert [receipt.error for receipt in bench.seen(Receipt)] == [""]


@each([*WIRED, "uvc?goto=no"])
@pytest.mark.parametrize("motion", [Drive(-3, 0), GoHome(), UsePreset(3)], ids=str)
def test_a_deaf_head_accepts_nothing_and_confirms_stop_only_when_it_hears_again(bench, motion):
    set_going(bench)
    bench.faults.cut = True
    assert receipts(bench, motion, within_s=5)[0]
    assert receipts(bench, StopAll(), within_s=5) == [None]
    bench.faults.cut = False
    assert bench.next(Receipt, 10).error == ""
    bench.run(0.3)
    assert not bench.moving()


@each([*WIRED, "uvc?goto=no"])
def test_a_stop_that_meets_a_deaf_head_is_not_confirmed(bench):
    set_going(bench)
    bench.faults.cut = True
    assert receipts(bench, StopAll(), within_s=5) == [None] and not bench.link.stopped()


@each(ALL)
@pytest.mark.parametrize("way", [1, -1])
def test_positive_is_right_and_up(bench, way):
    bench.send(Drive(5 * way, 3 * way))
    bench.run(1)
    assert bench.pose().pan_deg * way > 1 and bench.pose().tilt_deg * way > 0.3
    assert [sent.motion for sent in bench.seen(Sent)][-1] == Drive(5 * way, 3 * way)


@each(ALL)
def test_a_drive_lasts_until_it_is_changed(bench):
    bench.send(Drive(1, 0))
    bench.run(6)
    before = bench.pose()
    bench.run(1)
    assert bench.pose().pan_deg > before.pan_deg and bench.pose().tilt_deg == 0


@each(ALL)
def test_stop_ends_pan_tilt_and_zoom(bench):
    set_going(bench)
    bench.send(StopAll())
    assert not bench.link.stopped()
    bench.until(bench.link.stopped, 1)
    bench.run(0.3)
    stopped_at = bench.pose()
    bench.run(3)
    assert bench.pose() == stopped_at and not bench.outages()


@each(ALL)
def test_turning_and_zooming_stop_apart(bench):
    set_going(bench)
    bench.send(Drive(0, 0))
    bench.run(0.5)
    before = bench.pose()
    bench.run(0.5)
    assert bench.pose()[:2] == before[:2] and bench.pose().zoom_position > before.zoom_position
    bench.send(Drive(-4, 0), Zoom(0))
    bench.run(0.8)
    before = bench.pose()
    bench.run(0.8)
    assert bench.pose().pan_deg < before.pan_deg and bench.pose().zoom_position == before.zoom_position


@each(ALL)
def test_stop_overtakes_whatever_waits(bench):
    set_going(bench)
    since = len(bench.reports)
    bench.send(Drive(-9, -9), Zoom(-2), StopAll())
    bench.run(2)
    assert {sent.motion for sent in bench.seen(Sent, since)} == {StopAll()} and not bench.moving()


@each(WITH_POSE)
def test_stop_ends_a_move_to_a_position(bench):
    bench.send(TurnTo(29, 0, speed=8))
    bench.until(lambda: bench.pose().pan_deg > 1)
    assert bench.settle(StopAll()).pan_deg < 15


@each(WITH_POSE)
def test_the_pose_is_read_in_degrees(bench):
    assert bench.profile.reports_position and bench.profile.can_goto
    truth = bench.settle(TurnTo(-20, 10), ZoomTo(0.5))
    assert truth == pytest.approx((-20, 10, 0.5), abs=0.1)
    assert bench.next(Reading).pose == pytest.approx(truth, abs=0.02)
    assert bench.settle(GoHome())[:2] == pytest.approx((0, 0), abs=0.1)


@each(WITH_POSE)
def test_a_reading_carries_the_time_at_which_it_was_true(bench):
    bench.send(Drive(6, 3))
    bench.run(0.8)
    since = len(bench.reports)
    bench.run(1)
    readings = bench.seen(Reading, since)
    assert len(readings) >= 4
    for reading in readings:
        assert reading.pose[:2] == pytest.approx(bench.head.pose(reading.t_ns)[:2], abs=0.3)


@each(BLIND)
def test_a_head_without_a_pose_says_so(bench):
    bench.run(2)
    assert not bench.profile.reports_position and not bench.seen(Reading)


@each([*WITH_POSE, *ONE_WAY])
def test_a_preset_brings_the_head_back(bench):
    set_going(bench)
    stored = bench.settle(StopAll())
    bench.settle(UsePreset(3, store=True))
    bench.send(Drive(-8, -4), Zoom(-3))
    bench.run(1)
    assert bench.settle(UsePreset(3)) == pytest.approx(stored, abs=0.11)


@each(ALL)
@pytest.mark.parametrize(
    "motion", [UsePreset(-1), UsePreset(70_000), TurnTo(math.nan, 0), ZoomTo(math.inf)], ids=str
)
def test_an_impossible_motion_moves_nothing_and_is_reported(bench, motion):
    since = len(bench.reports)
    assert receipts(bench, motion)[0] and bench.settle() == (0, 0, 0)
    assert len(bench.warnings(since)) == 1 and not bench.outages()


@each(ALL)
def test_speeds_and_positions_out_of_range_are_brought_within_it(bench):
    since = len(bench.reports)
    bench.send(Drive(999, -999), Zoom(999))
    bench.run(0.5)
    assert bench.pose().pan_deg > 0 > bench.pose().tilt_deg and bench.pose().zoom_position > 0
    if bench.profile.reports_position:
        assert bench.settle(TurnTo(0, 1e9, speed=999), ZoomTo(-7)).tilt_deg == pytest.approx(
            bench.profile.tilt.max_deg, abs=0.1
        )
    assert not bench.warnings(since)


@each([*WIRED, "uvc?goto=no"])
def test_a_lost_link_is_reported_and_the_head_is_stopped_when_it_returns(bench):
    set_going(bench)
    bench.faults.cut = True
    bench.until(bench.outages, 4)
    assert not bench.link.stopped()
    bench.send(Drive(-9, 0))
    bench.run(12)
    assert len(bench.outages()) <= 4
    bench.faults.cut = False
    bench.ready()
    bench.run(0.4)
    assert not bench.moving() and bench.pose().pan_deg > 0
    bench.send(Drive(-4, 0))
    bench.until(bench.moving, 1)


@each(PHYSICAL)
def test_an_unplugged_port_is_reopened_stopped_and_read_within_two_seconds(bench):
    set_going(bench)
    bench.port.plugged = False
    bench.until(bench.outages, 0.1)
    bench.run(3)
    bench.port.plugged, since = True, len(bench.reports)
    bench.until(lambda: bench.seen(Reading if bench.profile.reports_position else Ready, since), 2)
    bench.run(0.3)
    assert not bench.moving()


@each(PHYSICAL)
def test_a_new_link_stops_what_a_dead_one_left_going(bench):
    set_going(bench)
    bench.reopen()
    bench.until(bench.link.stopped, 1)
    bench.run(0.3)
    assert not bench.moving()


@each(PHYSICAL)
def test_a_lost_stop_is_repeated(bench):
    set_going(bench)
    getattr(bench.camera, "faults", bench.camera).lost_stops = 1
    bench.send(StopAll())
    bench.until(lambda: not bench.moving(), 2)


@pytest.mark.parametrize("kind", [kind for kind in WIRED if not kind.startswith("pelco")])
def test_a_head_that_never_answers_is_named_and_never_counts_as_stopped(kind, runtime):
    bench = Bench(kind, cut=True)
    bench.until(bench.outages, 10)
    assert "virtual" in bench.outages()[0] and not bench.link.stopped() and not bench.seen(Ready)
