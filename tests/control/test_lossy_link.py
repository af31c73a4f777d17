"""VISCA over UDP with loss and reordering. benchmarks/lossy_link.py runs many more seeds."""

import pytest

from support.walks import LOSSY, alarms, joystick_noticed_s, walk


@pytest.mark.parametrize("seed", [14, 17, 74, 175, 245, 316, 391, 413, 441])
def test_lost_and_late_commands_are_not_taken_for_someone_elses(seed):
    assert alarms(walk(LOSSY, seed)) == []


def test_a_second_of_lost_positions_among_other_replies_is_no_outage():
    assert alarms(walk(LOSSY, seed=0)) == []


def test_a_joystick_is_still_noticed():
    noticed = [joystick_noticed_s(LOSSY, seed, code) is not None for seed in range(4) for code in (-8, 8)]
    assert sum(noticed) >= 5
