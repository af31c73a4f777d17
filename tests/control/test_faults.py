"""Heads and pictures that do not behave."""

from math import inf, nan

import pytest
from msgspec.structs import replace

from foveate.bus.messages import Event
from foveate.bus.requests import Goto, Resume
from foveate.calibration import Calibration
from foveate.control.controller import Controller
from foveate.control.framing import frame_face
from foveate.control.inputs import Shutdown
from foveate.control.settings import ControlSettings
from foveate.geometry.box import Box
from foveate.ptz.link import LinkError, Ready
from foveate.ptz.motion import Drive, StopAll
from foveate.sim.head import EVI_D30
from foveate.sim.optics import Optics
from foveate.sim.scenarios import scenario
from foveate.sim.servers.channel_model import LineFaults
from foveate.sim.servers.memory import memory_link
from foveate.tools.rehearsal.closed_loop import CAMERA, ClosedLoop
from foveate.tools.rehearsal.perception import NoisyGroundTruth
from support.loop import Loop, each_style, person
from support.true_tracks import PeopleLoop
from support.walks import WAYS, Way, calibration_for, rig_for, walk

MOUNTINGS = [(Optics(mirror=True), (True, False)), (Optics(upside_down=True), (True, True))]


def stroll():
    return person().stand(1).walk_to(12, 8).stand(1).walk_to(0, 8)


@pytest.mark.parametrize(("optics", "flipped"), MOUNTINGS)
def test_a_mirrored_or_hanging_camera_follows_once_its_signs_are_known(optics, flipped):
    known = Calibration(profile=EVI_D30, video_delay_s=0.2, flipped=flipped)
    assert Loop(stroll(), rig={"optics": optics}, known=known, style="tight").until(6).fovea_share() == 1
    assert (
        Loop(stroll(), rig={"optics": optics}, known=None, flipped=flipped, style="tight")
        .until(7)
        .fovea_share(6.5)
        == 1
    )


@each_style
@pytest.mark.parametrize("delay_s", [0.07, 0.4])
@pytest.mark.parametrize("calibrated", [True, False])
@pytest.mark.parametrize("optics", [optics for optics, _ in MOUNTINGS], ids=["mirrored", "hanging"])
def test_if_the_error_grows_under_correction_it_stops_and_says_why(optics, calibrated, delay_s, style):
    loop = Loop(
        stroll(), delay_s, rig={"optics": optics}, style=style, **({} if calibrated else {"known": None})
    ).until(8)
    assert "mirrored or upside down" in loop.event("fault").reason
    assert loop.last_pose.mode == "paused" and "foveate calibrate" in loop.last_pose.reason
    assert not loop.moving and max(map(abs, loop.pans())) < 60
    assert loop.order(Resume()).until(8.2).events(8) == ["recovered", "resumed"]


@pytest.mark.parametrize(("style", "most_deg"), [("smooth", 20), ("tight", 45)])
def test_a_calibrated_head_does_not_dash_on_while_its_picture_may_be_mirrored(style, most_deg):
    loop = Loop(scenario("step"), 0.07, rig={"optics": Optics(mirror=True)}, style=style).until(7)
    assert "mirrored or upside down" in loop.event("fault").reason
    assert max(map(abs, loop.pans())) < most_deg


@each_style
@pytest.mark.parametrize("off_deg", [15, 20])
def test_a_mirrored_head_that_pushes_its_subject_out_of_the_picture_says_why(off_deg, style):
    loop = Loop(person().stand(5), rig={"optics": Optics(mirror=True)}, known=None, style=style)
    loop.head.turn_to(-(10**10), off_deg, None)
    assert "mirrored or upside down" in loop.until(4).event("fault").reason and not loop.moving


def test_a_move_whose_completion_never_comes_is_judged_by_position():
    loop = Loop(person()).until(1)
    loop.visca.faults.never_completes = True
    loop.order(Goto(pan=30)).until(4).order(Goto(pan=-10)).until(7)
    assert loop.pose.pan_deg == pytest.approx(-10, abs=0.2)
    assert loop.events() == ["manual", "arrived", "arrived"]


def test_a_move_that_never_arrives_ends_at_a_deadline_with_a_named_fault():
    loop = Loop(person()).until(1)
    loop.head.pan.high = 20
    loop.order(Goto(pan=60)).until(7)
    reason = loop.event("fault").reason
    assert "to pan 60.0°" in reason and "did not complete" in reason and "at pan 20.0°" in reason
    assert loop.motions()[-1] == StopAll()


def test_a_blocked_head_is_a_fault_is_not_driven_on_and_recovers():
    loop = Loop(person().stand(1).walk_to(20, 10).stand(3).walk_to(-5, 10))
    loop.head.pan.high = 5
    assert "blocked" in loop.until(5).event("fault").reason and loop.motions(4) == []
    assert loop.until(10).events() == ["fault", "recovered"] and loop.scored()[-1].in_fovea


@each_style
@pytest.mark.parametrize("wobble_px", [0, 0.5])
@pytest.mark.parametrize("offset_px", [3, 60])
def test_a_target_stuck_to_the_picture_does_not_run_the_head_away(offset_px, wobble_px, style):
    def stuck(observation):
        wobble = wobble_px * (observation.arrived_ns % 7 / 3 - 1)
        return replace(observation, subject=frame_face(1, Box.around(320 + offset_px + wobble, 180, 40, 50)))

    loop = Loop(person().stand(1).walk_to(40, 10), style=style).until(2.5).distort(stuck).until(9)
    assert not loop.moving and loop.pose.pan_deg < 90
    assert "frozen" in loop.event("fault").reason


@pytest.mark.parametrize("seed", [1, 3])
def test_the_tight_style_does_not_drift_on_after_a_target_that_sticks_near_the_centre(seed):
    def stuck(observation):
        wobble = (observation.arrived_ns % 7 / 3 - 1) / 2
        return replace(observation, subject=frame_face(1, Box.around(323 + wobble, 180, 40, 50)))

    loop = Loop(person().stand(6).walk_to(40, 10), style="tight", rig={"seed": seed})
    assert not loop.until(7.5).distort(stuck).until(11).moving
    assert "frozen" in loop.event("fault").reason


@pytest.mark.parametrize("box", [Box(nan, 0, 9, 9), Box(0, inf, 9, 9), Box(9, 9, 0, 0), Box(9, 9, 9, -9)])
def test_a_senseless_box_counts_as_unseen(box):
    loop = (
        Loop(person())
        .until(1)
        .distort(lambda observation: replace(observation, subject=frame_face(1, box)))
        .until(2)
    )
    assert loop.events() == ["waiting"] and abs(loop.last_pose.pan) < 0.2


def test_after_its_end_the_controller_has_stopped_the_head_and_moves_it_no_more():
    loop = Loop(stroll()).until(2)
    loop.policy.enqueue(CAMERA, Shutdown())
    assert loop.until(4).motions(2) == [StopAll()] and not loop.moving


def cut_off(loop, until_s):
    """The link is down until then, and the head goes on as it was last told."""
    loop.policy.enqueue(CAMERA, LinkError(CAMERA, loop.rig.now_ns, "the port has gone", down=True))
    loop.until(until_s)
    loop.rig.link.send(CAMERA, StopAll())
    loop.policy.enqueue(CAMERA, Ready(CAMERA, loop.rig.now_ns, EVI_D30))
    return loop


def test_a_head_that_turned_away_while_its_link_was_down_goes_home_and_finds_its_target():
    loop = Loop(person().stand(30), home_after_s=6).until(2)
    loop.policy.enqueue(CAMERA, LinkError(CAMERA, loop.rig.now_ns, "the port has gone", down=True))
    loop.rig.link.send(CAMERA, Drive(8, 0))
    cut_off(loop, 5).until(6)
    assert loop.pose.pan_deg > 45
    assert loop.until(14).events(5)[-2:] == ["homing", "following"] and loop.worst_deg(13) < 3


def test_the_successor_of_a_controller_that_crashed_while_following_goes_home():
    loop = Loop(stroll(), home_after_s=3).until(3.5)
    assert loop.controller.engaged and loop.pose.pan_deg > 8
    successor = Controller(loop.controller.settings, engaged=True)
    loop.policy = type(loop.policy)(loop.rig.link, {CAMERA: successor})
    cut_off(loop.hide(), 3.6).until(9)
    assert successor.mode == "home" and not successor.engaged and abs(loop.pose.pan_deg) < 0.5


@pytest.mark.parametrize("length_s", [0.8, 1.5])
@pytest.mark.parametrize("silent_at_s", [4, 8, 9])
def test_a_short_silence_in_mid_pursuit_is_not_taken_for_a_mirrored_picture(silent_at_s, length_s):
    way, faults = Way("visca+udp", 0.03), LineFaults()
    rig = rig_for(way, seed=0)
    link = memory_link(rig.head, way.kind, faults=faults)
    closed_loop = ClosedLoop.following(
        rig, NoisyGroundTruth(), calibration_for(way), ControlSettings(style="tight"), link
    )
    for loss, until_s in ((0.0, silent_at_s), (1.0, silent_at_s + length_s), (0.0, silent_at_s + 6)):
        faults.loss = loss
        closed_loop.run(until_s)
    events = [message for message in closed_loop.messages if isinstance(message, Event)]
    assert length_s < 1 or "recovered" in [event.event for event in events]
    assert not [event.reason for event in events if "mirrored" in event.reason]


def test_readings_that_are_always_sparse_are_no_silence_and_the_delay_is_learnt_from_them():
    assert walk(WAYS["Pelco-D, with queries at 2400 baud"], seed=2, calibrated=False).rms_deg() < 2.5


@pytest.mark.parametrize("delay_s", [0.07, 0.4])
def test_a_picture_that_freezes_during_a_slow_walk_does_not_let_the_head_drift_away(delay_s):
    loop, frozen = PeopleLoop(person().stand(1).walk_to(45, 3), delay_s=delay_s).until(5), []

    def freeze(observation):
        frozen.append(observation.subject)
        return replace(observation, subject=frozen[0])

    loop.distort(freeze).until(20)
    assert "frozen" in loop.event("fault").reason and not loop.moving and loop.pose.pan_deg < 60
