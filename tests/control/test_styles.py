"""How the picture moves in each style: the gait stays out of it, and the subject in it."""

from itertools import pairwise

import numpy as np
import pytest

from foveate.bus.messages import Command, Event
from foveate.calibration import Calibration
from foveate.control.settings import ControlSettings
from foveate.ptz.motion import Drive
from foveate.sim.gait import GLIDING, Gait
from foveate.sim.reference import presenter_setup, rig_from, stroll_setup
from foveate.sim.scenarios import STEP_AT_S, STEP_DEG, scenario
from foveate.tools.rehearsal.closed_loop import ClosedLoop
from foveate.tools.rehearsal.perception import NoisyGroundTruth
from support.loop import Loop, each_style, person


def follow(setup, seconds, calibrated, **settings):
    rig = rig_from(setup)
    known = Calibration(profile=rig.head.profile, video_delay_s=setup.video_delay_s) if calibrated else None
    loop = ClosedLoop.following(rig, NoisyGroundTruth(setup.seed), known, ControlSettings(**settings))
    loop.run(seconds)
    assert not [message for message in loop.messages if isinstance(message, Event)]
    return loop


@pytest.mark.parametrize("calibrated", [True, False])
@pytest.mark.parametrize(("delay_s", "steps_hz"), [(0.07, 2.4), (0.2, 1.8), (0.4, 1.4)])
def test_by_default_a_presenter_is_followed_with_few_turns_and_no_nodding(delay_s, steps_hz, calibrated):
    measures = follow(presenter_setup(7, delay_s, Gait(frequency_hz=steps_hz)), 30, calibrated).measures(4)
    assert measures.pan_reversals <= 6 and measures.tilt_reversals <= 2
    assert measures.acceleration <= 0.3 and measures.held_share >= 0.97


def test_the_tight_style_does_not_nod_either():
    samples = Loop(scenario("walk", 7), style="tight").until(16).scored()
    assert np.ptp([sample.tilt_deg for sample in samples]) > 0.5
    assert np.ptp([sample.aim.tilt_deg for sample in samples]) < 0.1


def test_someone_who_glides_and_is_followed_closely_is_not_taken_for_a_frozen_picture():
    assert Loop(scenario("presenter", 0, GLIDING), 0.07, style="tight").until(30).events() == []


@pytest.mark.parametrize("known", [..., None], ids=["calibrated", "uncalibrated"])
def test_the_smooth_style_grows_firm_enough_for_someone_who_dodges(known):
    assert Loop(scenario("dodge", 7), known=known).until(20).measures(2).in_picture_share >= 0.98


@pytest.mark.parametrize("speed_dps", [5, 10, 15])
def test_the_smooth_style_does_not_come_back_when_a_walker_stops(speed_dps):
    route = person().stand(1).walk_for(4, speed_dps, 90).stand(6)
    loop = Loop(route).until(route.seconds)
    assert loop.measures(0).pan_reversals == 0 and loop.measures(0).held_share == 1
    assert loop.motions(route.seconds - 3) == []


def test_the_smooth_style_leaves_room_ahead_of_a_steady_walker():
    samples = Loop(person().stand(1).walk_for(13, 5, 90)).until(14).scored(8)
    assert 0.02 < np.mean([(each.aim.pan_deg - each.pan_deg) / each.aim.view_deg for each in samples]) < 0.08


@each_style
def test_a_saccade_speeds_up_and_slows_down_once_and_ends_on_the_subject(style):
    loop = Loop(person().stand(STEP_AT_S).jump(STEP_DEG).stand(1), style=style).until(8)
    assert loop.seen(Command, STEP_AT_S)[0].mode == "saccade"
    speeds = np.array([sample.aim.pan_dps for sample in loop.scored(STEP_AT_S)])
    moving = speeds[speeds > 0]
    thirds = [part.mean() for part in np.array_split(moving, 3)]
    assert speeds.min() == 0 and thirds[0] < thirds[1] > thirds[2]
    assert loop.worst_deg(6) < 0.6 and max(loop.pans()) < STEP_DEG + 0.6


def test_someone_who_is_walking_already_is_reached_by_a_saccade_that_ends_at_their_pace():
    loop = Loop(person().stand(STEP_AT_S).jump(12).walk_for(6, 8, 90)).until(8)
    assert loop.measures(0).pan_reversals == 0 and Drive(0, 0) not in loop.motions(STEP_AT_S)
    assert loop.worst_deg(6) < 5


@each_style
@pytest.mark.parametrize("calibrated", [True, False])
def test_a_stroll_on_a_long_lens_takes_at_most_a_step_a_second_and_none_backwards(calibrated, style):
    samples = follow(stroll_setup(7), 15, calibrated, style=style).scored(4)
    way = np.sign(samples[-1].pan_deg)
    starts = [way * b.aim.pan_dps for a, b in pairwise(samples) if b.aim.pan_dps and not a.aim.pan_dps]
    assert 3 < len(starts) <= 11 and min(starts) > 0
    assert max(sample.error_deg / sample.aim.view_deg for sample in samples) < 0.25
