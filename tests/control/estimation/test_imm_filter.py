"""Forecasts along one axis."""

from math import cos, sin

import pytest

from foveate.control.estimation.imm_filter import ImmFilter

FRAME_S, SIZE_DEG, NOISE = 1 / 30, 4.0, 0.03**2


def after(path, frames):
    estimator = ImmFilter.start(path(0), SIZE_DEG, NOISE)
    for frame in range(1, frames + 1):
        estimator = estimator.updated(FRAME_S, path(frame * FRAME_S), SIZE_DEG, NOISE)
    return estimator


def test_a_steady_walker_is_forecast_without_lag():
    assert after(lambda t_s: 12 * t_s, 150).predict(0.4) == pytest.approx((12 * 5.4, 12), abs=0.1)


def test_a_start_is_noticed_within_a_few_frames():
    estimator = after(lambda t_s: 35 / 2 * max(t_s - 2, 0) ** 2, 66)
    assert estimator.bursting > 0.9 and estimator.predict(0)[1] == pytest.approx(35 * 0.2, rel=0.25)


def test_the_velocity_of_someone_who_keeps_turning_is_not_trusted_for_long():
    estimator = after(lambda t_s: 10 * sin(3 * t_s), 314)
    assert estimator.predict(0)[1] == pytest.approx(30 * cos(31.4), rel=0.1)
    assert estimator.predict(0.5)[1] < 0.5 * estimator.predict(0)[1]
