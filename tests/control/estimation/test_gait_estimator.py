"""Telling a walker's gait from their path."""

from itertools import pairwise

import numpy as np
import pytest

from foveate.control.estimation.gait_estimator import GaitEstimator

SIZE_DEG = 4.0


def estimated(times_s, pans_deg, tilts_deg, paces_dps):
    """The estimator, and the gait that it found at each time but the first."""
    gait, points = GaitEstimator(), np.c_[times_s, pans_deg, tilts_deg]
    changes = (after - before for before, after in pairwise(points))
    found = [
        gait.update(dt, (pan, tilt), pace_dps, SIZE_DEG)
        for (dt, pan, tilt), pace_dps in zip(changes, paces_dps, strict=False)
    ]
    return gait, np.array(found)


@pytest.mark.parametrize("fps", [10, 30, 60])
@pytest.mark.parametrize("steps_hz", [1.4, 1.9, 2.8])
def test_the_frequency_is_learnt_and_bob_and_surge_are_found(steps_hz, fps):
    times_s = np.arange(0, 10, 1 / fps)
    bob, surge = (
        0.3 * np.cos(2 * np.pi * steps_hz * times_s),
        0.2 * np.sin(2 * np.pi * steps_hz * times_s + 1),
    )
    gait, found = estimated(times_s, 10 * times_s + surge, 0.5 * times_s + bob, np.full_like(times_s, 10))
    assert gait.frequency_hz == pytest.approx(steps_hz, abs=0.03)
    assert found[-fps:] == pytest.approx(np.c_[surge, bob][-fps:], abs=0.05)


def test_a_surge_that_changes_sign_with_the_way_is_found_both_ways():
    times_s = np.arange(0, 23, 1 / 30)
    way = np.tanh(4 * np.sin(np.pi * times_s / 6))
    surge, bob = 0.2 * way * np.sin(11 * times_s), 0.3 * np.cos(11 * times_s)
    _, found = estimated(times_s, np.cumsum(8 * way) / 30 + surge, bob, 8 * way)
    for part in (slice(-210, -180), slice(-30, None)):
        assert found[part, 0] == pytest.approx(surge[part], abs=0.05)


def test_turning_to_and_fro_without_a_bob_is_no_gait():
    times_s = np.arange(0, 10, 1 / 30)
    noise = np.random.default_rng(0).normal(0, 0.02, len(times_s))
    _, found = estimated(times_s, 10 * np.sin(3 * times_s), noise, 30 * np.cos(3 * times_s))
    assert np.abs(found[30:]).max() < 0.1
