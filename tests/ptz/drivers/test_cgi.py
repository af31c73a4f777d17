"""Panasonic AW and Canon XC in virtual time: their requests, their pace, and what they say of a failure."""

from itertools import pairwise

import pytest

from foveate.bus.messages import Event
from foveate.control.settings import ControlSettings
from foveate.ptz.cgi.dialect import CgiAnswer
from foveate.ptz.dissect import describe
from foveate.ptz.drivers.canon.codec import CanonModel, items_in
from foveate.ptz.drivers.panasonic import codec as panasonic
from foveate.ptz.link import Exchange, Reading, Ready, Receipt
from foveate.ptz.motion import Drive, GoHome, StopAll, TurnTo, UsePreset, Zoom, ZoomTo
from foveate.ptz.transport import rpc
from foveate.sim.head import VirtualHead
from foveate.sim.rig import Rig
from foveate.sim.scenarios import scenario
from foveate.sim.servers.cameras import CAMERA_TYPES
from foveate.sim.servers.channel_model import LineFaults
from foveate.sim.servers.memory import memory_link
from foveate.sim.servers.panasonic import PanasonicCamera
from foveate.tools.rehearsal.closed_loop import ClosedLoop
from foveate.tools.rehearsal.perception import NoisyGroundTruth
from support.heads import Bench

both = pytest.mark.parametrize("kind", ["panasonic", "canon"])


def sent(bench, since=0):
    return [exchange for exchange in bench.seen(Exchange, since) if exchange.direction == "tx"]


def first_request(kind, motion):
    bench = Bench(kind).ready()
    since = len(bench.reports)
    bench.send(motion)
    bench.run(0.5)
    exchange = next(each for each in sent(bench, since) if rpc.decode(each.data).name != "Get")
    return rpc.decode(exchange.data).arguments["path"], describe(kind, "tx", exchange.data)


@pytest.mark.parametrize(
    ("motion", "command", "words"),
    [
        (Drive(21, 0), "PTS7550", "right 25"),
        (Drive(-45, 45), "PTS0199", "left 49, up 49"),
        (StopAll(), "PTS5050", "stop"),
        (Zoom(9), "Z99", "zoom in 49"),
        (GoHome(), "APC80008000", "go to pan 8000, tilt 8000"),
        (TurnTo(175, -30), "APCD2F58E39", "go to pan D2F5, tilt 8E39"),
        (TurnTo(-175, 90, speed=45), "APS2D0B55561D2", "go to pan 2D0B, tilt 5556"),
        (ZoomTo(1), "AXZFFF", "zoom to FFF"),
        (UsePreset(1), "R00", "recall preset 1"),
        (UsePreset(100, store=True), "M99", "store preset 100"),
    ],
    ids=str,
)
def test_panasonic_requests(motion, command, words):
    assert first_request("panasonic", motion) == (f"/cgi-bin/aw_ptz?cmd=%23{command}&res=1", words)


def test_panasonic_positions_are_those_of_its_specification():
    assert panasonic.angles_deg("2D095555") == pytest.approx((-175, 90), abs=0.02)
    assert panasonic.angles_deg("D2F58E38") == pytest.approx((175, -30), abs=0.02)


@pytest.mark.parametrize(
    ("motion", "request_", "words"),
    [
        (
            Drive(-50, 0),
            "control.cgi?c.1.pan.speed.mode.dir=manual&c.1.pan.speed.dir=10000&c.1.pan=left&c.1.tilt=stop",
            "left 10000, stop tilt",
        ),
        (Zoom(-8), "control.cgi?c.1.zoom.speed.dir=15&c.1.zoom=wide", "wide 15"),
        (ZoomTo(1), "control.cgi?c.1.zoom=570", "zoom to 570"),
        (UsePreset(7), "control.cgi?p=7", "recall preset 7"),
        (UsePreset(7, store=True), "preset/set?p=7&all=enabled", "store preset 7"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_canon_requests(motion, request_, words):
    assert first_request("canon", motion) == (f"/-wvhttp-01-/{request_}", words)


def test_a_canon_is_taken_at_its_own_limits_unless_they_are_nonsense():
    told = "c.1.tilt.min:=-9000\nc.1.tilt.max==3000\nc.1.zoom.speed.min:=0\nc.1.zoom.speed.max:=127"
    model = CanonModel.of(items_in(f"{told}\nc.1.pan.min:=5\nc.1.pan.max:=5"))
    assert (model.profile.tilt.min_deg, model.profile.pan.max_deg) == (-90, 170)
    assert "speed.dir=127" in model.path_for(Zoom(8))


@pytest.mark.parametrize(("kind", "gap_ms"), [("panasonic", 130), ("canon", 30)])
def test_a_flood_of_motions_keeps_the_pace_and_leaves_room_for_readings(kind, gap_ms):
    bench = Bench(kind).ready()
    for step in range(300):
        bench.send(*[Drive(step % 7 - 3, 1), Zoom(step % 3 - 1), StopAll()][: 2 if step % 50 else 3])
        bench.run(0.02)
    assert min(after.t_ns - before.t_ns for before, after in pairwise(sent(bench))) >= gap_ms * 10**6
    assert len(bench.seen(Reading)) >= 6 and not bench.camera.hurried and not bench.outages()


@both
def test_the_head_turns_as_fast_zoomed_in_as_out(kind):
    bench = Bench(kind).ready()
    bench.settle(ZoomTo(1))
    bench.send(Drive(15, 0))
    bench.run(1)
    assert bench.head.velocity(bench.now_ns)[0] == pytest.approx(bench.profile.pan.speeds_dps[14], rel=0.01)


def test_panasonics_setting_is_written_once_and_only_if_it_is_on():
    bench = Bench("panasonic").ready()
    assert "is now off" in bench.warnings()[0]
    bench.reopen()
    bench.ready()
    assert bench.camera.eeprom_writes == 1


def test_a_setting_that_comes_back_is_named_and_not_written_again():
    bench = Bench("panasonic").ready()
    for _ in range(3):
        bench.faults.cut = bench.camera.speed_with_zoom = True
        bench.run(6)
        bench.faults.cut = False
        bench.ready()
    assert bench.camera.eeprom_writes == 1 and "off in its menu" in bench.warnings()[-1]


def test_panasonics_own_tracking_is_switched_off():
    bench = Bench("panasonic", quirks=["own-tracking"]).ready()
    bench.send(Drive(9, 0))
    bench.until(bench.moving)
    assert "Auto Tracking was on, and is now off" in bench.warnings()[-1]


@pytest.mark.parametrize("answer", [CgiAnswer("ER1:QSL"), CgiAnswer("ER2:QSL"), CgiAnswer("", 404)])
def test_a_panasonic_that_will_not_tell_of_its_tracking_is_steered(answer):
    bench = Bench("panasonic")
    usual = bench.camera._answer
    bench.camera._answer = lambda path, query, *rest: (
        answer if query["cmd"] == "QSL:B6" else usual(path, query, *rest)
    )
    assert not bench.ready().outages()


def test_an_older_panasonic_is_read_and_moved_with_the_commands_that_it_has():
    bench = Bench("panasonic")
    bench.camera.lacks = ("#PTV", "#APS", "#INS", "#SWZ")
    truth = bench.ready().settle(TurnTo(20, -10, speed=30), ZoomTo(0.5))
    assert truth == pytest.approx((20, -10, 0.5), abs=0.02)
    assert bench.next(Reading).pose == pytest.approx(truth, abs=0.02) and not bench.warnings()


def test_a_hanging_panasonic_looks_straight_down():
    bench = Bench("panasonic", PanasonicCamera(VirtualHead(panasonic.HANGING_AW_HEAD, exact=True))).ready()
    assert bench.settle(TurnTo(0, -90)).tilt_deg == pytest.approx(-90, abs=0.02)


@both
@pytest.mark.parametrize("at_first", [True, False])
@pytest.mark.parametrize(
    ("state", "words"), [("standby", "in standby; switch it on"), ("busy", "stays busy")]
)
def test_a_sleeping_or_busy_camera_is_named_once_and_steered_when_it_is_back(kind, at_first, state, words):
    bench = Bench(kind) if at_first else Bench(kind).ready()
    setattr(bench.camera, state, True)
    for _ in range(20):
        bench.send(Drive(5, 0))
        bench.run(0.5)
    assert len(bench.outages()) == 1 and words in bench.outages()[0]
    setattr(bench.camera, state, False)
    bench.ready().send(Drive(5, 0))
    bench.until(bench.moving)


@both
def test_a_camera_that_is_busy_for_a_moment_still_gets_its_motion_and_its_stop(kind):
    bench = Bench(kind).ready()
    for motion, moving in ((Drive(9, 0), True), (Drive(0, 0), False), (Zoom(1), True), (StopAll(), False)):
        bench.camera.busy = True
        bench.link.send("main", motion, 1)
        bench.run(0.6)
        bench.camera.busy = False
        assert bench.next(Receipt).error == ""
        bench.run(0.3)
        assert bench.moving() == moving
    assert not bench.outages()


def test_a_canon_that_another_controller_holds_says_so_and_does_not_count_as_stopped():
    bench = Bench("canon")
    bench.camera.held = True
    bench.until(bench.outages)
    assert "another controller holds it" in bench.outages()[0] and not bench.link.stopped()


@pytest.mark.parametrize(("kind", "name"), [("panasonic", "Panasonic AW"), ("canon", "Canon XC")])
@pytest.mark.parametrize(
    ("answer", "shown"), [(CgiAnswer("<html>\x1b"), r"'<html>\x1b'"), (CgiAnswer("", 404), "HTTP 404")]
)
def test_garbage_for_an_answer_is_shown_with_the_mend(kind, name, answer, shown):
    bench = Bench(kind)
    bench.camera._answer = lambda *_: answer
    bench.run(5)
    (reason,) = bench.outages()
    assert f"it answers {shown}, which is not {name}; check the protocol" in reason
    assert not bench.seen(Ready) and not bench.link.stopped()


@both
@pytest.mark.parametrize("late_s", [0.3, 2.5])
def test_a_move_that_arrives_after_the_stop_is_stopped_too(kind, late_s):
    bench = Bench(kind).ready()
    bench.faults.delay_s, since = late_s, len(bench.reports)
    bench.send(Drive(9, 0))
    bench.until(lambda: sent(bench, since))
    bench.faults.delay_s = 0
    bench.send(StopAll())
    bench.until(bench.link.stopped)
    bench.run(3)
    assert not bench.moving()


@both
def test_a_head_does_not_drive_on_when_the_preset_that_it_is_sent_to_is_empty(kind):
    bench = Bench(kind).ready()
    bench.send(Drive(5, 0), Zoom(1))
    bench.run(1)
    bench.send(UsePreset(9))
    bench.run(1)
    assert not bench.moving()


@both
def test_an_uncalibrated_head_follows_a_walker(kind):
    rig = Rig(scenario("walk", 0), head=VirtualHead(CAMERA_TYPES[kind].profile, zoom_position=0.15))
    link = memory_link(rig.head, kind, faults=LineFaults(delay_s=0.01))
    stage = ClosedLoop.following(rig, NoisyGroundTruth(0), None, ControlSettings(style="tight"), link)
    stage.run(16)
    events = [message.reason for message in stage.messages if isinstance(message, Event)]
    assert stage.rms_deg() < 2.5 and all("is now off" in reason for reason in events)
