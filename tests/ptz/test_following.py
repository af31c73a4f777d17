"""The closed loop follows a walker through each kind of link. benchmarks/drivers.py has the figures."""

from statistics import fmean

import pytest

from foveate.bus.messages import Event
from foveate.sim.gait import GLIDING
from support.walks import WAYS, middle_share, walk


@pytest.mark.parametrize("name", WAYS)
def test_the_walker_stays_near_the_middle(name):
    stage = walk(WAYS[name], seconds=16)
    assert stage.rms_deg() < 2.5
    assert middle_share(stage) >= 0.95
    events = [message.reason for message in stage.messages if isinstance(message, Event)]
    assert not [reason for reason in events if "Speed With Zoom Pos. was on" not in reason]


@pytest.mark.parametrize(
    ("name", "first_release_deg"),
    [("VISCA, serial at 9600 baud", 0.66), ("ONVIF, with 150 ms replies", 1.81)],
)
def test_the_tight_style_errs_no_more_than_the_first_release_on_its_gliding_walkers(name, first_release_deg):
    assert fmean(walk(WAYS[name], seed, gait=GLIDING).rms_deg() for seed in range(4)) < first_release_deg
