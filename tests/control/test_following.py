"""Pan and tilt while the target is in sight."""

import pytest
from msgspec.structs import replace

from foveate.bus.messages import Command
from foveate.calibration import Calibration
from foveate.ptz.motion import Drive, StopAll, TurnTo
from foveate.ptz.profile import geometric_zoom, lens
from foveate.sim.head import EVI_D30
from foveate.sim.scenarios import STEP_AT_S, STEP_DEG, scenario
from support.calibration import UNLIKE
from support.loop import Loop, each_style, person

ENDLESS = replace(EVI_D30, pan=replace(EVI_D30.pan, min_deg=-180, max_deg=180))
SLUGGISH = replace(EVI_D30, pan=replace(EVI_D30.pan, acceleration_dps2=110))
NARROW = replace(EVI_D30, view_deg=lens(33, geometric_zoom(12)))
STOPS = Drive(0, 0), StopAll()
MUTE = replace(EVI_D30, reports_position=False, can_goto=False)


def pacing():
    route = person().stand(1)
    for pan_deg in (15, -12, 10):
        route.walk_to(pan_deg, 12).stand(1)
    return route


def step():
    return person().stand(STEP_AT_S).jump(STEP_DEG).stand(1)


@each_style
@pytest.mark.parametrize("seed", [1, 2])
def test_a_swaying_person_causes_no_command_for_half_a_minute(seed, style):
    loop = Loop(scenario("still", seed), style=style).until(33)
    assert loop.motions(from_s=2) == []
    assert loop.fovea_share() == 1 and loop.last_pose.mode == "rest"


@each_style
def test_a_walker_who_stops_and_sways_is_soon_left_in_peace(style):
    loop = Loop(person().stand(1).walk_to(15, 12).stand(1).sway(15, 1, 4), style=style).until(18)
    assert loop.motions(from_s=8) == [] and loop.fovea_share(8) == 1


@pytest.mark.parametrize(
    ("delay_s", "jitter_s"), [(0.07, 0.004), (0.2, 0.015), (0.4, 0.015), (0.8, 0.004), (0.8, 0.03)]
)
def test_a_step_settles_in_time_without_overshoot_or_hunting(delay_s, jitter_s):
    loop = Loop(step(), delay_s, rig={"jitter_s": jitter_s}, style="tight").until(9)
    assert loop.fovea_share(STEP_AT_S + 0.8 + delay_s) == 1
    assert max(loop.pans()) < 1.1 * STEP_DEG
    assert loop.motions(from_s=7) == [] and loop.events() == []


@each_style
def test_a_saccade_hands_over_to_pursuit(style):
    loop = Loop(step().walk_to(30, 10), style=style).until(6)
    modes = [command.mode for command in loop.seen(Command, STEP_AT_S)]
    assert modes[0] == "saccade" and modes[-1] == "pursuit"
    assert modes == sorted(modes, reverse=True), "the modes flicker"


def test_a_walker_stays_in_the_fovea():
    loop = Loop(scenario("walk", 1), style="tight").until(32)
    assert loop.fovea_share() >= 0.95 and loop.rms_deg() < 0.8 and loop.events() == []


@pytest.mark.parametrize(("name", "delay_s"), [("walk", 0.07), ("walk", 0.2), ("dodge", 0.07)])
def test_close_pursuit_is_not_taken_for_a_runaway(name, delay_s):
    assert Loop(scenario(name, 1001), delay_s, style="tight").until(22).events() == []


@each_style
@pytest.mark.parametrize("delay_s", [0.04, 0.4, 0.8])
def test_without_a_calibration_it_stays_stable_and_learns_the_delay(delay_s, style):
    route = pacing()
    loop = Loop(route, delay_s, known=None, style=style).until(route.seconds + 6)
    assert loop.last_pose.video_delay_s == pytest.approx(delay_s, abs=0.02)
    assert loop.worst_deg(0) < 20 and loop.events() == []
    assert loop.motions(route.seconds + 4) == []
    assert style == "smooth" or loop.fovea_share(route.seconds + 2) == 1


@each_style
@pytest.mark.parametrize("delay_s", [0.07, 0.4, 0.8])
def test_a_step_before_the_delay_is_known_does_not_overshoot(delay_s, style):
    loop = Loop(step(), delay_s, known=None, style=style).until(10)
    assert max(loop.pans()) < 1.1 * STEP_DEG and loop.fovea_share(6) == 1


@pytest.mark.parametrize(
    ("profile", "delay_s"), [(UNLIKE, 0.2), (UNLIKE, 0.6), (SLUGGISH, 0.6), (NARROW, 0.25)]
)
def test_a_head_unlike_its_data_sheet_is_followed_without_a_calibration(profile, delay_s):
    route = pacing()
    loop = Loop(route, delay_s, profile=profile, known=None, style="tight").until(route.seconds + 6)
    assert loop.worst_deg(0) < 12 and loop.events() == []
    assert loop.fovea_share(route.seconds + 2) == 1 and loop.motions(route.seconds + 4) == []


@each_style
@pytest.mark.parametrize(("believed_s", "delay_s"), [(0.2, 0.26), (0.2, 0.14), (0.1, 0.4), (0.4, 0.1)])
def test_a_delay_that_has_changed_since_calibration_is_learnt_again(believed_s, delay_s, style):
    route = pacing()
    loop = Loop(route, delay_s, known=Calibration(profile=EVI_D30, video_delay_s=believed_s), style=style)
    loop.until(route.seconds + 6)
    assert style == "smooth" or loop.last_pose.video_delay_s == pytest.approx(delay_s, abs=0.02)
    assert loop.worst_deg(0) < 20 and loop.events() == []
    assert loop.motions(route.seconds + 4) == []


@pytest.mark.parametrize("pace", [0.7, 1.25])
def test_speeds_that_have_changed_since_calibration_are_learnt_again(pace):
    speeds_dps = tuple(pace * speed for speed in EVI_D30.pan.speeds_dps)
    worn = replace(EVI_D30, pan=replace(EVI_D30.pan, speeds_dps=speeds_dps))
    loop = Loop(
        pacing(), profile=worn, known=Calibration(profile=EVI_D30, video_delay_s=0.2), style="tight"
    ).until(14)
    assert loop.rms_deg(5) < 1 and loop.events() == []


@each_style
@pytest.mark.parametrize("seed", [1003, 1004])
def test_someone_who_dodges_before_the_delay_is_known_is_not_taken_for_a_mirror(seed, style):
    assert "fault" not in Loop(scenario("dodge", seed), 0.5, known=None, style=style).until(7).events()


@pytest.mark.parametrize("seed", [102, 121, 146])
def test_someone_who_darts_off_before_a_calibrated_head_is_not_taken_for_a_mirror(seed):
    assert "fault" not in Loop(scenario("dodge", seed), 0.07).until(5).events()


@pytest.mark.parametrize("seed", [1, 13])
def test_a_video_delay_shorter_than_the_calibrated_one_is_not_taken_for_a_mirror(seed):
    known = Calibration(profile=EVI_D30, video_delay_s=0.3)
    loop = Loop(scenario("walk", seed), 0.15, style="tight", known=known, rig={"seed": seed}).until(8)
    assert "fault" not in loop.events()


def test_the_calibration_of_another_head_is_ignored():
    loop = Loop(step(), known=Calibration(profile=replace(UNLIKE, name="other"), video_delay_s=1)).until(7)
    assert "foveate calibrate" in loop.event("fault").reason and loop.fovea_share(6) == 1


@pytest.mark.parametrize("calibrated", [True, False])
def test_a_head_that_reports_no_position_follows_too(calibrated):
    route = pacing()
    loop = Loop(route, profile=MUTE, direct=True, style="tight", **({} if calibrated else {"known": None}))
    loop.until(route.seconds + 2)
    assert loop.rms_deg(5) < 1.2 and not loop.last_pose.measured


def test_limits_are_refused_for_a_head_that_reports_no_position():
    loop = Loop(step(), profile=MUTE, direct=True, pan_limits=(-30, 30)).until(5)
    assert "does not report where it points" in loop.event("fault").reason
    assert loop.motions() == []


def test_at_full_zoom_a_slow_target_is_followed_in_steps():
    loop = Loop(person(0, 12).stand(1).walk_to(4, 0.5).stand(1), zoom=1).until(11)
    assert {type(motion) for motion in loop.motions(2)} == {TurnTo}
    assert loop.worst_deg(1) < 4.3 / 6 and loop.events() == []


def test_at_full_zoom_a_walker_is_pursued_without_hunting():
    route = person(0, 12, acceleration_dps2=8).stand(1).walk_to(20, 5).stand(6)
    loop = Loop(route, zoom=1, style="tight").until(route.seconds)
    assert loop.worst_deg(1) < 4.3 / 4 and loop.motions(route.seconds - 2) == []
    assert any(isinstance(motion, Drive) for motion in loop.motions())


@each_style
@pytest.mark.parametrize("delay_s", [0.07, 0.4])
def test_travel_limits_hold_and_the_target_is_taken_up_again(delay_s, style):
    route = person().stand(1).walk_to(32, 25).stand(2).walk_to(-5, 20).stand(2)
    loop = Loop(route, delay_s, pan_limits=(-10, 20), style=style).until(route.seconds)
    assert 19 < max(loop.pans()) <= 20.2 and min(loop.pans()) >= -10.2
    assert loop.pose.pan_deg < -4 and loop.events() == []
    assert style == "smooth" or loop.fovea_share(route.seconds - 0.5) == 1


def test_the_head_does_not_grind_at_its_end_stop():
    loop = Loop(person(85).stand(1).walk_to(115, 15).stand(6)).until(9)
    assert loop.pose.pan_deg > 99 and loop.events() == []
    assert loop.motions(from_s=5) == [] and loop.motions()[-1] == Drive(0, 0)


@each_style
def test_an_end_stop_short_of_the_data_sheets_is_not_ground_against(style):
    short = replace(EVI_D30, pan=replace(EVI_D30.pan, max_deg=96))
    loop = Loop(person(85).stand(1).walk_to(110, 15), profile=short, known=None, style=style).until(20)
    tries = [motion for motion in loop.motions() if motion in STOPS]
    assert 1 <= len(tries) <= 4 and loop.motions()[-1] in STOPS and loop.events() == []


def test_pan_wraps_the_short_way_round():
    route = person(165).stand(1).walk_to(200, 15).stand(1).walk_to(170, 15).stand(1)
    loop = Loop(route, profile=ENDLESS, direct=True, style="tight").until(route.seconds)
    assert loop.worst_deg(0) < 3 and loop.events() == []
    assert min(loop.pans()) < -170 and -180 <= loop.last_pose.pan <= 180


def test_pan_only_leaves_the_tilt_alone():
    loop = Loop(person(0, 4).stand(1).approach(1.2, 1).walk_to(10, 10).stand(1), pan_only=True).until(7)
    assert len({sample.aim.tilt_deg for sample in loop.samples}) == 1
    assert loop.pose.pan_deg == pytest.approx(10, abs=1)


def test_the_top_speed_can_be_held_down():
    loop = Loop(step(), max_speed_dps=10).until(6)
    assert max(abs(sample.aim.pan_dps) for sample in loop.samples) <= 10.01 and loop.fovea_share(5.5) == 1
