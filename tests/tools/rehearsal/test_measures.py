"""The measures of motion, on paths whose values are known."""

import math

import numpy as np
import pytest

from foveate.sim.optics import Aim
from foveate.tools.rehearsal.measures import Sample, measure, reversals

TIMES_S = np.arange(0, 10, 1 / 30)


def samples_of(pan_deg, view_deg=50):
    return [Sample(t_s, Aim(pan_deg(t_s), 0, view_deg), 0, 0, 0.0) for t_s in TIMES_S]


@pytest.mark.parametrize(
    ("angles_deg", "count"),
    [
        ([0, 5, 10], 0),
        ([0, 5, 4.9, 10], 0),
        ([0, 5, 4.8, 10], 2),
        ([0, -0.1, 5], 0),
        ([0, 0.1, -0.1, 0.1, -0.1], 2),
        ([0, 5, 5, 5, 0], 1),
    ],
)
def test_a_reversal_needs_travel_before_and_after_it(angles_deg, count):
    assert reversals(angles_deg) == count


def test_acceleration_is_in_views_and_after_two_moving_averages():
    assert measure(samples_of(lambda t_s: t_s**2, view_deg=20)).acceleration == pytest.approx(0.1, rel=0.01)
    pans_deg = np.sin(math.tau * 1.8 * TIMES_S)
    smoothed = np.convolve(np.convolve(pans_deg, np.ones(3) / 3, "valid"), np.ones(3) / 3, "valid")
    expected = np.sqrt(np.mean((np.diff(smoothed, 2) * 30**2 / 50) ** 2))
    found = measure(samples_of(lambda t_s: math.sin(math.tau * 1.8 * t_s)))
    assert found.acceleration == pytest.approx(expected, rel=0.02) and found.pan_reversals == 36


def test_a_steady_turn_through_180_degrees_is_calm():
    found = measure(samples_of(lambda t_s: math.remainder(170 + 5 * t_s, 360)))
    assert (found.pan_reversals, found.acceleration) == (0, 0)


def test_shares_count_only_the_time_in_which_the_person_is_present():
    places = [(0.1, True), (0.25, True), (0.3, True), (None, True), (None, False)]
    found = measure([Sample(t_s, Aim(), 0, 0, *place) for t_s, place in enumerate(places)])
    assert (found.held_share, found.in_picture_share) == (0.5, 0.75)
