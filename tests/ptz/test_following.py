"""The closed loop follows a walker through each kind of link. benchmarks/drivers.py has the figures."""

import pytest

from foveate.bus.messages import Event
from support.walks import WAYS, walk


@pytest.mark.parametrize("name", WAYS)
def test_the_walker_stays_near_the_middle(name):
    stage = walk(WAYS[name], seconds=16)
    assert stage.rms_deg() < 2.5
    assert max(sample.error_deg for sample in stage.scored()) < stage.rig.head.view_deg(0) / 6
    assert not [message.reason for message in stage.messages if isinstance(message, Event)]
