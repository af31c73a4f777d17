"""Without a calibration, a position that disagrees with our commands is named, and following goes on."""

from unittest import mock

import pytest

from foveate.bus.messages import Event, Pose
from foveate.bus.requests import Goto
from foveate.calibration import Calibration
from foveate.ptz.drivers.onvif.model import ONVIF_DOME
from foveate.ptz.link import LinkError, Ready
from foveate.ptz.motion import Drive
from foveate.sim.head import EVI_D30
from foveate.sim.quirks import Quirks, parse_quirks
from foveate.sim.scenarios import scenario
from foveate.tools.rehearsal.closed_loop import CAMERA
from support.odd_heads import OddHead, angle_error, blames_operator, odd_head, ran_away
from support.walks import alarms


def head_with(quirks, url="visca"):
    head = OddHead(parse_quirks(quirks.split()), url=url)
    return head._replace(profile=ONVIF_DOME) if url.startswith("onvif") else head


def followed(head, seconds=13, calibration=None, **options):
    loop = head.loop(calibration, **options)
    loop.run(seconds)
    return loop


def last_pose(loop):
    return [message for message in loop.messages if isinstance(message, Pose)][-1]


@pytest.mark.parametrize(
    ("quirks", "url", "cause"),
    [
        ("position-scale=51.2", "visca", "times the turn"),
        ("position-scale=178 reversed-tilt", "visca", "tilt backwards and reports about"),
        ("position-scale=5", "visca", "reports about 0."),
        ("reversed-pan", "onvif", "pan backwards"),
        ("position-scale=14.4 frozen-position", "visca", "never changes"),
    ],
)
def test_one_message_names_the_cause_and_following_goes_on(quirks, url, cause):
    loop = followed(head_with(quirks, url))
    (reason,) = alarms(loop)
    assert cause in reason and "foveate calibrate" in reason
    assert loop.rms_deg(8) < 3 and not last_pose(loop).measured
    assert loop.policy.controllers[CAMERA].refusal(Goto(pan=10))


def test_a_sound_head_of_an_unknown_model_is_believed():
    loop = followed(head_with("position-scale=14.4"))
    assert not alarms(loop) and last_pose(loop).measured


def test_a_first_position_far_outside_the_travel_does_not_bar_a_direction():
    head, scene = head_with("position-scale=178"), scenario("walk")
    loop = head.loop(None, scene, pose=(-20, 10, 0))
    loop.run(13)
    assert loop.rms_deg(8) < 3 and not blames_operator(loop)


def test_a_joystick_is_still_noticed_on_a_distrusted_head():
    loop = followed(head_with("position-scale=51.2 reversed-pan"), 9)
    assert not blames_operator(loop) and not last_pose(loop).measured
    for tenth in range(91, 120):
        loop.rig.head.apply(Drive(0, 3), loop.rig.now_ns)
        loop.run(tenth / 10)
    assert blames_operator(loop)


def test_a_joystick_against_the_first_move_is_not_taken_for_a_wrong_sign():
    loop = head_with("position-scale=14.4").loop(None)
    while not (velocity := loop.rig.head.velocity(loop.rig.now_ns)[0]):
        loop.run(loop.rig.now_ns / 1e9 + 0.02)
    for _ in range(400):
        loop.rig.head.apply(Drive(-3 if velocity > 0 else 3, 0), loop.rig.now_ns)
        loop.run(loop.rig.now_ns / 1e9 + 0.01)
    (reason,) = alarms(loop)
    assert "someone else" in reason and last_pose(loop).measured


def test_the_verdict_outlasts_an_outage_and_is_not_repeated():
    loop = followed(head_with("position-scale=51.2"), 9)
    now_ns, controller = loop.rig.now_ns, loop.policy.controllers[CAMERA]
    found = controller._state.position_check.found
    loop.policy.enqueue(CAMERA, LinkError(CAMERA, now_ns, "gone", down=True))
    loop.policy.enqueue(CAMERA, Ready(CAMERA, now_ns, found))
    loop.run(15)
    assert len(alarms(loop)) == 2 and loop.rms_deg(12) < 3 and not last_pose(loop).measured


def test_a_calibration_of_the_first_version_does_not_vouch_for_the_sign():
    head = OddHead(Quirks(reversed_pan=True), EVI_D30)
    profile = head.rig(scenario("empty")).head.profile
    loop = followed(head, calibration=Calibration(version=1, profile=profile, video_delay_s=0.2))
    (reason,) = alarms(loop)
    assert "pan backwards" in reason and loop.rms_deg(8) < 2


@pytest.mark.parametrize("kind", ["visca", "onvif"])
def test_a_calibration_of_the_first_version_steers_a_sound_head_exactly_as_a_new_one(kind):
    head = OddHead(Quirks(), ONVIF_DOME if kind == "onvif" else EVI_D30, kind)
    profile = head.rig(scenario("empty")).head.profile
    old, new = (
        followed(head, 6, Calibration(version=version, profile=profile, video_delay_s=0.2))
        for version in (1, 2)
    )
    assert old.samples == new.samples and not alarms(old)


@pytest.mark.parametrize("calibrated", [False, True], ids=["known model", "first version"])
def test_a_head_with_limits_that_ignores_its_first_commands_follows_once_it_obeys(calibrated):
    head = OddHead(Quirks(), EVI_D30)
    profile = head.rig(scenario("empty")).head.profile
    calibration = Calibration(version=1, profile=profile, video_delay_s=0.2) if calibrated else None
    loop = head.loop(calibration, pan_limits=(-60, 60))
    with mock.patch.multiple(loop.rig.head, drive=mock.DEFAULT, go_to=mock.DEFAULT):  # Its menu is open.
        loop.run(6)
    assert alarms(loop)
    loop.run(20)
    assert loop.rms_deg(15) < 3


def test_steps_that_are_ignored_give_way_to_speeds():
    head = OddHead(Quirks(ignores_goto=True), ONVIF_DOME, "onvif")
    loop = head.loop(None, scenario("stroll"), (0, 0, 0.85))
    loop.run(14)
    said = [
        message.reason
        for message in loop.messages
        if isinstance(message, Event) and message.event == "refused"
    ]
    assert len(said) == 1 and "stays still" in said[0] and loop.rms_deg(9) < 1


@pytest.mark.parametrize("seed", [2, 4, 5])
def test_an_odd_head_neither_runs_away_nor_blames_an_operator(seed):
    loop = followed(odd_head(seed), 10)
    assert not blames_operator(loop) and not ran_away(loop)


@pytest.mark.parametrize("url", ["visca", "visca+udp"])
def test_options_set_the_scale_and_sign(url):
    head = head_with("position-scale=178,150 reversed-pan", f"{url}?pan_scale=-178&tilt_scale=150")
    assert angle_error(head, None) < 0.001
    loop = followed(head, 6)
    assert not alarms(loop) and last_pose(loop).measured


def test_an_option_ignores_the_position():
    loop = followed(head_with("reversed-pan", "onvif?position=no"), 10)
    assert not alarms(loop) and not last_pose(loop).measured and loop.rms_deg(6) < 3
