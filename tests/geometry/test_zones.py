import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.geometry.view import wrap_deg
from foveate.geometry.zones import Spot, Zone, may_start


def zone(pan, kind="exclude", **more):
    return Zone(name="here", kind=kind, pan=pan, **more)


@given(st.integers(-180, 180), st.integers(2, 180), st.floats(0.01, 0.99))
def test_a_zone_holds_what_lies_between_its_edges_wherever_pan_wraps(left, width, share):
    area = zone((left, wrap_deg(left + width)))
    assert area.contains(wrap_deg(left + share * width), 0)
    assert not area.contains(wrap_deg(left + width + share * (360 - width)), 0)


def test_a_zone_can_be_a_band_all_round():
    ceiling = zone((-180, 180), tilt=(20, 90))
    assert ceiling.contains(179, 30) and ceiling.contains(0, 30) and not ceiling.contains(0, 10)


@pytest.mark.parametrize(
    ("pan", "tilt", "says"),
    [
        ((5, 5), (0, 1), "no width"),
        ((20, 10), (0, 1), r"write \[10, 20\]"),
        ((float("nan"), 10), (0, 1), "no width"),
        ((0, 10), (5, -5), "lower angle"),
    ],
)
def test_a_zone_that_cannot_be_meant_is_refused(pan, tilt, says):
    with pytest.raises(ValueError, match=says):
        zone(pan, tilt=tilt)


def test_following_starts_in_a_start_zone_if_there_is_one_and_never_in_an_exclusion_zone():
    stage, screen = zone((-20, 20), "start"), zone((10, 30))
    assert [may_start([stage, screen], Spot(0, 0, (pan, 0))) for pan in (-30, 0, 15)] == [False, True, False]
    assert [may_start([screen], Spot(0, 0, (pan, 0))) for pan in (-30, 0, 15)] == [True, True, False]
