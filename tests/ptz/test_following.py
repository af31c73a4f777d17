"""The closed loop follows a walker through each kind of link. benchmarks/drivers.py has the figures."""

import pytest

from foveate.bus.messages import Event
from support.walks import WAYS, middle_share, walk


@pytest.mark.parametrize("name", WAYS)
def test_the_walker_stays_near_the_middle(name):
    stage = walk(WAYS[name], seconds=16)
    assert stage.rms_deg() < 2.5
    assert middle_share(stage) >= 0.95
    events = [message.reason for message in stage.messages if isinstance(message, Event)]
    assert not [reason for reason in events if "Speed With Zoom Pos. was on" not in reason]
