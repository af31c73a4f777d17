from itertools import pairwise

import pytest

from foveate.ptz.drivers.pelco.codec import ANSWERS, Op
from foveate.ptz.link import Exchange, Reading
from foveate.ptz.motion import Drive, GoHome, TurnTo, UsePreset, Zoom
from support.heads import Bench


def test_a_head_that_answers_no_query_is_steered_blind_until_it_does():
    bench = Bench("pelco-d", one_way=True).ready()
    assert not bench.profile.reports_position and "?replies=no" in bench.warnings()[0]
    bench.send(Drive(9, 0))
    bench.until(bench.moving)
    bench.settle(Drive(0, 0))
    bench.faults.one_way = False
    assert bench.ready().profile.reports_position


def test_commands_are_paced_and_the_newest_wins():
    bench = Bench("pelco-d?replies=no").ready()
    for code in range(1, 61):
        bench.send(Drive(code, 0))
        bench.run(0.01)
    bench.run(0.1)
    frames = bench.seen(Exchange)
    assert min(later.t_ns - earlier.t_ns for earlier, later in pairwise(frames)) == 80_000_000
    assert frames[-1].data[4] == 60


def test_a_lost_frame_is_made_good():
    bench = Bench("pelco-d?replies=no").ready()
    bench.run(1)
    for motion, moving, within_s in (Drive(9, 0), True, 1.1), (Drive(0, 0), False, 0.2):
        bench.faults.cut = True
        bench.send(motion)
        bench.run(0.09)
        bench.faults.cut = False
        bench.until(lambda moving=moving: bench.moving() == moving, within_s + 0.1)


def test_a_resting_head_leaves_the_line_to_a_joystick():
    bench = Bench("pelco-d?replies=no").ready()
    bench.run(1)
    since = len(bench.reports)
    bench.run(30)
    assert not bench.seen(Exchange, since)


def test_zooming_does_not_cut_a_position_move_short():
    bench = Bench("pelco-d").ready()
    bench.send(TurnTo(170, -40))
    bench.run(0.4)
    bench.send(Zoom(1))
    bench.run(0.5)
    assert bench.settle(Zoom(0))[:2] == pytest.approx((170, -40))


def test_a_head_without_position_moves_does_not_drive_on_in_their_place():
    bench = Bench("pelco-d").ready()
    bench.camera.ignored = {Op.PAN_TO, Op.TILT_TO}
    bench.send(Drive(9, 0))
    bench.run(0.5)
    assert bench.settle(TurnTo(-90, 0)).pan_deg < 10


def test_the_zoom_is_reckoned_where_it_is_not_told():
    bench = Bench("pelco-d")
    bench.camera.ignored = {Op.ASK_ZOOM}
    bench.ready().send(Zoom(2))
    bench.run(2)
    truth = bench.settle(Zoom(0))
    assert bench.next(Reading).zoom_position == pytest.approx(truth.zoom_position, abs=0.03)


def test_pan_wraps_at_the_back():
    bench = Bench("pelco-d").ready()
    bench.settle(TurnTo(175, 0))
    bench.send(Drive(8, 0))
    bench.run(1.5)
    assert -180 < bench.next(Reading).pan_deg < -160


def test_a_head_that_counts_tilt_upwards_can_say_so():
    bench = Bench("pelco-d?tilt=90,-20").ready()
    assert (bench.profile.tilt.min_deg, bench.profile.tilt.max_deg) == (-20, 90)
    assert bench.settle(TurnTo(0, 30)).tilt_deg == -30 and bench.next(Reading).tilt_deg == 30


def test_home_without_a_position_is_pan_zero():
    bench = Bench("pelco-d")
    bench.camera.ignored = set(ANSWERS)
    bench.ready().send(Drive(20, 0))
    bench.run(1)
    assert bench.settle(GoHome()).pan_deg == 0


@pytest.mark.parametrize("number", [0, 33, 95, 99])
def test_presets_that_do_something_else_are_not_sent(number):
    bench = Bench("pelco-d?replies=no").ready()
    bench.settle(UsePreset(number))
    assert bench.warnings() and all(exchange.data[3] == 0 for exchange in bench.seen(Exchange))


@pytest.mark.parametrize("number", [35, 46, 200])
def test_presets_that_are_commands_on_a_hikvision_need_asking_for(number):
    bench = Bench("pelco-d", quirks=["special-presets"]).ready()
    bench.settle(TurnTo(10, 0))
    assert bench.settle(UsePreset(number)).pan_deg == 10 and "?presets=all" in bench.warnings()[0]
    bench = Bench("pelco-d?presets=all").ready()
    bench.settle(UsePreset(number, store=True))
    assert number in bench.head.presets
