"""An idle head tours its named shots, and gives way to everything else."""

import itertools

import msgspec
import pytest
from msgspec.structs import replace

from foveate.bus.messages import Command, Pose, Snapshot, Step
from foveate.bus.requests import Goto, Pause, Preset, Recall, Resume
from foveate.control.controller import Controller
from foveate.control.inputs import Hours, SettingsChanged, ShotsChanged
from foveate.control.settings import ControlSettings, PatrolStop
from foveate.control.shots import NamedShot
from foveate.ptz.motion import Drive
from foveate.sim.head import EVI_D30
from foveate.tools.rehearsal.closed_loop import CAMERA
from support.loop import Loop, person

DOOR, DESK, YARD = SHOTS = (
    NamedShot(name="door", direction=(-60, 5), zoom_position=0.5),
    NamedShot(name="Desk", direction=(0, 0)),
    NamedShot(name="yard", direction=(60, -5), zoom_position=0.2),
)


def give(loop, *items):
    for item in items:
        loop.policy.enqueue(CAMERA, item)
    return loop


def change(loop, **settings):
    return give(loop, SettingsChanged(replace(loop.controller.settings, **settings)))


def patrolling(shots=SHOTS, **settings):
    """Someone stands at the desk, and is hidden until `distort()`."""
    settings = {"patrol": ("door", "desk", "yard"), "dwell_s": 2, "resume_after_s": 3} | settings
    return give(Loop(person(), **settings).hide(), ShotsChanged(shots))


def stays(loop, from_s=0):
    """Each shot at which the head rested, and for how long."""
    runs = itertools.groupby(loop.seen(Pose, from_s), lambda pose: not pose.settling and pose.activity.shot)
    return [(shot, ((poses := list(run))[-1].t_ns - poses[0].t_ns) / 1e9) for shot, run in runs if shot]


def visited(loop, from_s=0):
    return [shot for shot, _ in stays(loop, from_s)]


def until_at(loop, shot, settling=False):
    for _ in range(400):
        pose = loop.until(loop.rig.now_ns / 1e9 + 0.1).last_pose if loop.messages else loop.until(1).last_pose
        if (pose.activity.shot, pose.settling) == (shot, settling):
            return loop.rig.now_ns / 1e9
    raise AssertionError(f"the tour never came to {shot}")


@pytest.mark.parametrize("known", [..., None], ids=["calibrated", "uncalibrated"])
def test_it_tours_in_order_dwells_at_rest_and_takes_its_own_moves_for_nobody_elses(known):
    loop = patrolling(patrol=("door", PatrolStop("desk", 4), "yard"), known=known).until(30)
    assert visited(loop)[:4] == ["door", "Desk", "yard", "door"] and loop.events() == ["patrolling"]
    assert [seconds for _, seconds in stays(loop)[:3]] == pytest.approx([2, 4, 2], abs=0.5)
    for pose in loop.seen(Pose):
        if pose.activity.shot == "door" and not pose.settling:
            true = loop.head.profile.magnification_at(0.5)
            assert (pose.pan, pose.tilt, pose.zoom) == pytest.approx((-60, 5, true), abs=0.3)


def test_a_tour_of_one_shot_goes_there_once():
    loop = patrolling(patrol=("yard",)).until(14)
    assert loop.pose.pan_deg == pytest.approx(60, abs=0.3) and loop.motions(7) == []


@pytest.mark.parametrize("home_after_s", [5, 0])
def test_it_breaks_off_for_a_person_and_goes_on_at_the_next_shot(home_after_s):
    loop = patrolling(home_after_s=home_after_s)
    at_s = until_at(loop, "Desk")
    activity = loop.distort().until(at_s + 6).last_pose.activity
    assert (activity.state, activity.tracks) == ("following", (1,))
    assert loop.hide().until(at_s + 10.5).last_pose.activity.state == "searching"
    assert visited(loop.until(at_s + 27), at_s + 1)[0] == "yard" and "homing" not in loop.events()


def test_the_operator_takes_it_in_mid_move_and_it_goes_on_to_the_shot_that_it_had_not_reached():
    loop = patrolling()
    at_s = until_at(loop, "yard", settling=True)
    loop.order(Goto(pan=-20)).until(at_s + 4)
    assert loop.pose.pan_deg == pytest.approx(-20, abs=0.3)
    assert visited(loop.until(at_s + 12), at_s + 0.2)[0] == "yard" and "fault" not in loop.events()


@pytest.mark.parametrize("settling", [False, True], ids=["dwelling", "on the way"])
def test_it_yields_to_a_joystick(settling):
    loop = patrolling()
    at_s = until_at(loop, "yard", settling) + (0.5 if settling else 1)
    for tenth in range(10):
        loop.until(at_s + tenth / 10).head.apply(Drive(-10, 0), loop.rig.now_ns)
    assert loop.events(at_s) == ["yielded"] and loop.last_pose.activity.state == "manual"


def test_a_hold_counts_down_and_a_pause_during_it_keeps_the_shot():
    loop = patrolling(home=(0, 0), home_after_s=1).until(1).order(Recall(name="YARD")).until(5)
    left_s = [pose.activity.resumes_in_s for pose in loop.seen(Pose, 1.1)]
    assert sorted(set(left_s), reverse=True)[:2] == [3, 2] and left_s == sorted(left_s, reverse=True)
    loop.order(Pause()).until(20)
    assert loop.pose == pytest.approx((60, -5, 0.2), abs=0.1) and loop.last_pose.activity.state == "paused"
    assert loop.events() == ["manual", "arrived", "paused"]
    assert visited(loop.order(Resume()).until(26)) == ["door"]


def test_a_deleted_shot_is_left_at_once_and_without_any_the_head_goes_home():
    loop = patrolling(dwell_s=60)
    at_s = until_at(loop, "door")
    assert visited(give(loop, ShotsChanged((DESK, YARD))).until(at_s + 4), at_s + 0.2) == ["Desk"]
    give(change(loop, home=(10, 0)), ShotsChanged(())).until(at_s + 8)
    assert loop.last_pose.activity.state == "home" and loop.pose.pan_deg == pytest.approx(10, abs=0.3)


def test_a_new_tour_that_has_the_present_shot_goes_on_from_it():
    loop = patrolling()
    at_s = until_at(loop, "Desk")
    change(loop, patrol=("yard", "gone", "desk", "door")).until(at_s + 11)
    assert visited(loop, at_s)[:3] == ["Desk", "door", "yard"] and loop.events(at_s) == []


def test_limits_bind_the_tour_and_a_recall():
    loop = patrolling(pan_limits=(-30, 70)).until(14)
    assert set(visited(loop)) == {"Desk", "yard"} and min(loop.pans()) > -1
    assert "outside the limits" in loop.controller.refusal(Recall(name="door"))
    assert "The shots are 'door', 'Desk', 'yard'" in loop.controller.refusal(Recall(name="dor"))


def test_a_restarted_controller_goes_on_where_the_last_one_was():
    first = patrolling()
    until_at(first, "yard", settling=True)
    loop = patrolling()
    loop.controller = Controller(first.controller.settings, patrol_place=first.controller.patrol_place)
    loop.policy = type(loop.policy)(loop.rig.link, {CAMERA: loop.controller})
    assert visited(give(loop.hide(), ShotsChanged(SHOTS)).until(7)) == ["yard"]


def test_a_head_that_reports_no_position_tours_its_presets():
    shots = NamedShot(name="door", preset=1), NamedShot(name="yard", preset=2), DESK
    loop = patrolling(shots, profile=replace(EVI_D30, reports_position=False), direct=True, known=None)
    loop.head.presets = {1: loop.pose._replace(pan_deg=-40), 2: loop.pose._replace(pan_deg=40)}
    assert visited(loop.until(20)) == ["door", "yard", "door"] and loop.events() == ["patrolling"]
    assert (min(loop.pans()), max(loop.pans())) == pytest.approx((-40, 40), abs=1)


def test_a_named_preset_is_toured_without_a_second_operator_being_seen():
    loop = patrolling((NamedShot(name="door", preset=3), DESK), resume_after_s=1)
    loop.until(0.5).order(Goto(pan=-70, zoom=3)).until(3).order(Preset(number=3, store=True)).until(22)
    assert visited(loop)[:3] == ["door", "Desk", "door"] and not {"yielded", "fault"} & set(loop.events())


def test_outside_its_hours_the_head_lets_go_says_why_and_can_be_steered():
    loop = Loop(person(30), resume_after_s=1).until(2)
    give(loop, Hours(following=False, follows_again="Mon 18:00")).until(6)
    pose = loop.last_pose
    assert (pose.mode, pose.reason) == ("off_schedule", "following is off schedule until Mon 18:00")
    assert loop.pose.pan_deg == pytest.approx(0, abs=0.3) and loop.events(2) == ["off_schedule", "homing"]
    held = loop.order(Goto(pan=20)).until(7).last_pose.activity
    assert (held.state, held.off_schedule) == ("manual", True)
    assert loop.until(11).pose.pan_deg == pytest.approx(20, abs=0.3)
    assert give(loop, Hours()).until(15).pose.pan_deg == pytest.approx(30, abs=2)


def test_each_schedule_limits_only_its_own_and_the_recording_replays_without_a_clock():
    loop = give(patrolling().distort(), Hours(following=False)).until(14)
    assert visited(loop) == ["door", "Desk", "yard"]
    assert give(loop, Hours(patrol=False)).until(22).last_pose.activity.state == "following"
    assert visited(loop.hide().until(42), 15) == []
    for snapshot in loop.seen(Snapshot)[:4]:
        controller = Controller.restore(msgspec.msgpack.decode(msgspec.msgpack.encode(snapshot.state)))
        steps = msgspec.msgpack.encode(loop.seen(Step)[snapshot.next_step :])
        commands = [
            c for step in msgspec.msgpack.decode(steps, type=list[Step]) for c in controller.replay(step)
        ]
        assert commands == loop.seen(Command, snapshot.t_ns / 1e9)


def test_a_wrong_schedule_is_refused_by_its_name():
    with pytest.raises(ValueError, match="patrol_hours is no schedule: 'fry' is no day"):
        ControlSettings(patrol_hours="mon-fry")
