"""Heads that are unlike their data sheets are calibrated, and steered by what was found.

benchmarks/odd_heads.py runs hundreds of them.
"""

import pytest

from foveate.bus.messages import Event, Pose
from foveate.bus.requests import Goto, Home, Move
from foveate.calibration import Calibration
from foveate.control.inputs import OperatorRequest
from foveate.errors import UsageError
from foveate.ptz.drivers.onvif.model import ONVIF_DOME
from foveate.sim.quirks import Quirks
from foveate.sim.scenarios import scenario
from foveate.tools.rehearsal.closed_loop import CAMERA
from support.odd_heads import WALK_S, OddHead, angle_error, odd_head
from support.walks import alarms

AVER = odd_head(3)._replace(
    quirks=Quirks(position_scale=(178, 150), reversed_pan=True, slows_with_zoom=True), pose=(10, -3, 0.2)
)


@pytest.fixture(scope="module")
def aver():
    return AVER.calibrated(fps=15)


def after(loop, request, seconds):
    loop.run(loop.rig.now_ns / 1e9 + 1)
    loop.policy.enqueue(CAMERA, OperatorRequest(request))
    loop.run(loop.rig.now_ns / 1e9 + seconds)
    return loop.rig.head.pose(loop.rig.now_ns)[:2]


def assert_follows_nearly_as_well_as_a_healthy_head(head, calibration, zoom_position=0.0, times=1.5):
    """The healthy one has the same motors, lens and link, and its controller is told the truth."""
    healthy = head._replace(quirks=Quirks(position_scale=(14.4, 14.4) if head.url == "visca" else None))
    profile = healthy.rig(scenario("empty")).head.profile
    truth = Calibration(profile=profile, video_delay_s=head.delay_s, flipped=head.flipped)
    odd, usual = (
        each.loop(known, pose=(0, 0, zoom_position), fixed_zoom=profile.magnification_at(zoom_position))
        for each, known in ((head, calibration), (healthy, truth))
    )
    odd.run(WALK_S), usual.run(WALK_S)
    assert odd.rms_deg() <= times * usual.rms_deg() < 3 and not alarms(odd)
    return odd


@pytest.mark.parametrize("zoom_position", [0, 0.3])
def test_a_head_with_another_scale_and_sign_that_slows_with_zoom_follows(aver, zoom_position):
    assert_follows_nearly_as_well_as_a_healthy_head(AVER, aver[1].calibration, zoom_position)


def test_the_scale_and_sign_come_from_perspective(aver):
    rig, (calibration, notes, seconds) = aver
    assert calibration.position_scale == pytest.approx((-14.4 / 178, 14.4 / 150), rel=0.02)
    assert calibration.profile.view_at(0) == pytest.approx(rig.head.profile.view_at(0), rel=0.02)
    assert angle_error(AVER, calibration) < 0.02
    assert any("pan backwards" in note for note in notes) and seconds < 120
    assert rig.head.pose(rig.now_ns) == pytest.approx(AVER.pose, abs=0.2)


def test_goto_home_and_limits_are_in_true_degrees(aver):
    loop = AVER.loop(aver[1].calibration, scenario("empty"), pan_limits=(-30, 120), home=(-20, 5))
    assert after(loop, Goto(pan=100, tilt=20), 5) == pytest.approx((100, 20), rel=0.02)
    assert after(loop, Home(), 5) == pytest.approx((-20, 5), rel=0.02)
    assert after(loop, Move(pan=-0.3, seconds=3), 3)[0] == pytest.approx(-30, abs=1)
    events = [message.event for message in loop.messages if isinstance(message, Event)]
    assert events == ["manual", "arrived", "arrived", "limited"]


def test_speeds_that_fall_with_zoom_are_measured_and_used(aver):
    rig, (calibration, _, _) = aver
    true = rig.head.profile
    for position in (0.3, 0.6, 1):
        share = calibration.profile.speed_share_at(position)
        assert share == pytest.approx(1 / true.magnification_at(position), rel=0.15)
    loop = AVER.loop(calibration, scenario("empty"), (0, 0, 0.5), fixed_zoom=true.magnification_at(0.5))
    after(loop, Move(pan=0.5, seconds=2), 1)
    pose = [message for message in loop.messages if isinstance(message, Pose)][-1]
    assert pose.pan_dps == pytest.approx(loop.rig.head.velocity(loop.rig.now_ns)[0], rel=0.15)


def test_a_head_with_one_speed_that_ignores_goto_is_found_out_and_follows():
    head = OddHead(Quirks(one_speed=True, ignores_goto=True), ONVIF_DOME, "onvif")
    rig, (calibration, notes, _) = head.calibrated(fps=12)
    assert not calibration.goto_works and calibration.position_is_real
    assert len(set(calibration.profile.pan.speeds_dps)) == 1
    assert [any(words in note for note in notes) for words in ("one speed", "Use presets")] == [True, True]
    assert rig.head.pose(rig.now_ns) == pytest.approx(head.pose, abs=1.5)
    loop = assert_follows_nearly_as_well_as_a_healthy_head(head, calibration, times=2)  # The note says why.
    assert "cannot go to a position" in loop.policy.controllers[CAMERA].refusal(Goto(pan=5))


def test_a_made_up_position_is_ignored():
    head = OddHead(Quirks(frozen_position=True), ONVIF_DOME, "onvif")
    rig, (calibration, notes, _) = head.calibrated(fps=15)
    assert not calibration.position_is_real and any("does not change" in note for note in notes)
    assert rig.head.pose(rig.now_ns) == pytest.approx(head.pose, abs=1)
    assert angle_error(head, calibration) is None
    assert_follows_nearly_as_well_as_a_healthy_head(head, calibration)


def test_limits_are_refused_once_the_position_turns_out_to_be_made_up():
    with pytest.raises(UsageError, match="never changes"):
        OddHead(Quirks(frozen_position=True)).calibrated(fps=12, limits=((-40, 40), None))
