"""Pictures in which the subject moves, but not in answer to the head, and people who look like that."""

from collections import deque
from itertools import pairwise
from math import remainder, sin
from random import Random

import pytest
from msgspec.structs import replace

from foveate.control.framing import frame_face
from foveate.geometry.box import Box
from foveate.sim.head import EVI_D30
from foveate.sim.scenarios import scenario
from support.loop import Loop, each_style, person

ENDLESS = replace(EVI_D30, pan=replace(EVI_D30.pan, min_deg=-180, max_deg=180))


def pacing():
    """It stays within 20°."""
    route = person().stand(1)
    for pan_deg in 15, -15, 20, -20, 20:
        route.walk_to(pan_deg, 10).stand(1.5)
    return route


def backlog(frames):
    """Every other frame repeats until that many wait, as in a stream that has no timestamps."""
    waiting = deque()

    def delay(observation):
        waiting.append(observation)
        late = waiting.popleft() if len(waiting) > frames or delay.pops else waiting[0]
        delay.pops = not delay.pops
        return replace(late, arrived_ns=observation.arrived_ns)

    delay.pops = False
    return delay


def stuck(wobble_px, rise_px=0, creep_px_per_s=0):
    random, first = Random(0), []

    def stick(observation):
        first.append(observation)
        across = creep_px_per_s * (observation.arrived_ns - first[0].arrived_ns) / 1e9
        box = first[0].subject.in_sight[0].head_box
        box = box.shifted(across + random.gauss(0, wobble_px), random.gauss(-rise_px, wobble_px))
        return replace(observation, subject=frame_face(1, box))

    return stick


@pytest.mark.parametrize(("from_s", "frames"), [(8, 50), (8, 120), (14, 50), (14, 120)])
def test_a_video_delay_that_grows_to_seconds_does_not_run_the_head_away(from_s, frames):
    loop = Loop(pacing(), 0.1, known=None).until(from_s).distort(backlog(frames)).until(from_s + 10)
    assert max(map(abs, loop.pans())) < 75 and "fault" in loop.events()


def test_following_goes_on_once_the_backlog_has_drained():
    loop = Loop(pacing(), 0.1, known=None, home_after_s=3).until(8).distort(backlog(50)).until(13)
    assert "no nearer" in loop.event("fault").reason
    assert loop.distort().until(32).worst_deg(30) < 8 and "recovered" in loop.events()
    assert loop.last_pose.video_delay_s == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(("wobble_px", "creep_px_per_s"), [(0.3, 2), (1, 3)])
def test_a_stuck_box_that_wobbles_and_creeps_does_not_run_the_head_away(wobble_px, creep_px_per_s):
    loop = Loop(pacing(), 0.1, known=None).until(10).distort(stuck(wobble_px, 0, creep_px_per_s)).until(17)
    assert max(map(abs, loop.pans())) < 60 and "fault" in loop.events()


def travel_deg(pans):
    return sum(abs(remainder(after - before, 360)) for before, after in pairwise(pans))


@pytest.mark.parametrize("from_s", [3, 10])
@pytest.mark.parametrize(("wobble_px", "creep_px_per_s"), [(2, 0), (5, 0), (8, 0), (1, 3)])
def test_an_endless_head_stops_for_good_on_a_stuck_box_that_wobbles(wobble_px, creep_px_per_s, from_s):
    loop = Loop(pacing(), 0.1, profile=ENDLESS).until(from_s).distort(stuck(wobble_px, 0, creep_px_per_s))
    assert not loop.until(from_s + 30).moving and travel_deg(loop.pans(from_s)) < 200
    assert loop.events() == ["fault"]


@each_style
@pytest.mark.parametrize("known", [None, ...], ids=["uncalibrated", "calibrated"])
@pytest.mark.parametrize("pace_dps", [14, 23, 28])
def test_someone_who_walks_far_at_one_pace_is_followed_to_the_end(pace_dps, known, style):
    route = person(-70).stand(2).walk_to(80, pace_dps).stand(2)
    loop = Loop(route, 0.3, known=known, style=style).until(route.seconds)
    assert "fault" not in loop.events() and loop.samples[-1].held


def swinging(x_px, amplitude_px, radians_per_s):
    def swing(observation):
        box = Box.around(x_px + amplitude_px * sin(radians_per_s * observation.arrived_ns / 1e9), 180, 40, 50)
        return replace(observation, subject=frame_face(1, box))

    return swing


def test_a_box_that_swings_beside_the_centre_turns_an_endless_head_only_once_round():
    loop = Loop(pacing(), 0.1, profile=ENDLESS).until(3).distort(swinging(450, 30, 10 / 3)).until(40)
    assert not loop.moving and travel_deg(loop.pans(3)) < 450


def test_a_box_that_swings_the_head_both_ways_stops_it_after_one_turn_and_back():
    loop = Loop(pacing(), 0.1, profile=ENDLESS).until(3).distort(swinging(520, 50, 10)).until(40)
    assert not loop.moving and travel_deg(loop.pans(3)) < 900


def test_a_wobbling_box_that_sticks_above_the_aim_does_not_tilt_the_head_to_the_ceiling():
    loop = Loop(pacing(), 0.1, known=None).until(8).distort(stuck(1.5, rise_px=25)).until(16)
    assert loop.pose.tilt_deg < 18 and "fault" in loop.events()


@each_style
@pytest.mark.parametrize("seed", [0, 26])
def test_someone_who_runs_to_and_fro_is_no_runaway(seed, style):
    assert "fault" not in Loop(scenario("dodge", seed), 0.07, style=style).until(24).events()
