from math import sin
from random import Random

import pytest

from foveate.geometry.box import Box
from foveate.tracking.liveness import Liveness

HEAD = Box(300, 100, 40, 40)


def alive_after(seconds, *, own=lambda _: 0, turn=lambda _: 0, reported=None, drift=0, passed=False):
    """`own` and `turn` are how far the person and the camera have moved the head by a time, in pixels."""
    liveness, reported, rng = Liveness(HEAD, 0), reported or turn, Random(1)
    for number in range(1, seconds * 30):
        before_s, t_s = (number - 1) / 30, number / 30
        warped = reported(t_s) - reported(before_s)
        liveness.warp(lambda box, warped=warped: box.shifted(warped, 0))
        step = own(t_s) + turn(t_s) - own(before_s) - turn(before_s)
        liveness.carry(step - warped + drift / 30, t_s)
        if number % 4 == 0:
            liveness.detected(HEAD.shifted(own(t_s) + turn(t_s) + rng.gauss(0, 3), 0), passed=passed)
    return liveness.alive


def pan(t_s):
    return 250 * min(max(t_s - 2, 0), 1.5)


def test_someone_who_leans_a_little_is_alive():
    assert alive_after(10, own=lambda t_s: 8 * sin(t_s))


def test_someone_whom_the_camera_follows_without_rest_is_alive():
    assert alive_after(3, own=lambda t_s: 150 * t_s, turn=lambda t_s: -150 * t_s)


def test_a_picture_does_not_come_alive_by_jitter_and_drift():
    assert not alive_after(600, drift=0.5)


def test_a_picture_does_not_come_alive_when_a_passer_by_drags_its_trackers():
    assert not alive_after(10, own=lambda t_s: 15 * (2 < t_s < 4), passed=True)


@pytest.mark.parametrize("late_s", [-0.3, 0, 0.3])
@pytest.mark.parametrize("scale", [0.85, 1.15])
def test_a_picture_does_not_come_alive_when_the_turn_is_known_only_roughly(late_s, scale):
    assert not alive_after(12, turn=pan, reported=lambda t_s: scale * pan(t_s - late_s))


def test_a_picture_does_not_come_alive_when_backlash_swallows_a_small_turn():
    assert not alive_after(12, reported=lambda t_s: 0.06 * pan(t_s))
