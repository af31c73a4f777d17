"""The predictive baseline is as good as a separate one-axis model of the same law."""

from statistics import fmean

import numpy as np
import pytest
from msgspec.structs import replace

from foveate.control.estimation.head_estimator import HeadEstimator
from foveate.sim.gait import GLIDING
from foveate.sim.head import EVI_D30, VirtualHead
from foveate.tools.rehearsal.predictive import Predictive, PredictiveGains
from support.plain_loop import FRAME_S, directions_deg, errors_deg

PROFILE = replace(EVI_D30, command_delay_s=0.03)
NOISE_DEG = 0.08
GLIDING_GAINS = PredictiveGains(46.7, 0.665, 0.78, 1.12, 7.93)
"""One setting for all six cases, tuned for these conditions on seeds from 1000 up."""
REFERENCE_DEG = {
    ("walk", 70): 0.31,
    ("walk", 200): 0.68,
    ("walk", 400): 1.7,
    ("dodge", 70): 0.76,
    ("dodge", 200): 2.2,
    ("dodge", 400): 6.2,
}
"""That model's RMS errors: no gait, an exact head, a delay that is known, and a target that is never lost."""


def pan_rms_deg(name, delay_ms, seed, gains):
    estimator = HeadEstimator.of(PROFILE, calibrated=True)
    estimator.queue_s = 0
    law = Predictive(estimator, gains, FRAME_S, delay_ms / 1000)
    head, path_deg = VirtualHead(PROFILE, exact=True), directions_deg(name, seed, GLIDING)
    return np.sqrt(np.mean(errors_deg(law, head, path_deg, delay_ms / 1000, NOISE_DEG, estimator)[:, 0] ** 2))


@pytest.mark.parametrize(("name", "delay_ms"), REFERENCE_DEG)
def test_without_a_gait_it_comes_within_a_tenth_of_the_reference(name, delay_ms):
    found_deg = fmean(pan_rms_deg(name, delay_ms, seed, GLIDING_GAINS) for seed in range(16))
    assert found_deg == pytest.approx(REFERENCE_DEG[name, delay_ms], rel=0.1)
