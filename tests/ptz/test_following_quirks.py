"""The closed loop follows a walker with heads that have quirks. benchmarks/quirks.py has the figures."""

from statistics import fmean

import pytest

from support.quirky import HEADS, UNSTEERABLE, walk

SECONDS = 8


@pytest.mark.parametrize("name", [name for name, head in HEADS.items() if not head.calibrated])
def test_the_head_follows_nearly_as_well_as_a_healthy_one(name):
    head = HEADS[name]
    # SOAP is slow to run, and it takes some seconds to notice a wrong sign.
    seconds = 5 if head.password else None if "reversed" in head.quirks else SECONDS
    # Where a walker happens to stop between two coarse steps decides much of one walk's error.
    seeds = range(5 if "position-step=2" in head.quirks else 1)
    results, healthy = ([walk(each, seed, seconds) for seed in seeds] for each in (head, head.healthy))
    rms_deg, healthy_deg = (fmean(each.rms_deg for each in walks) for walks in (results, healthy))
    assert rms_deg <= 1.5 * healthy_deg and healthy_deg < 4
    for result, sound in zip(results, healthy, strict=True):
        assert not result.left_turning and not result.blames_operator
        assert len(result.events) <= len(sound.events) + 1


@pytest.mark.parametrize(
    ("name", "mend"),
    list(zip(UNSTEERABLE, ["VISCA over IP is on", "update Linux", "refuses the username"], strict=True)),
)
def test_a_head_that_cannot_be_steered_gets_one_message_with_the_mend(name, mend):
    result = walk(UNSTEERABLE[name], seconds=SECONDS)
    (event,) = result.events
    assert mend in event.reason and not result.left_turning and not result.blames_operator
