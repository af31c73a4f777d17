from math import cos, sin, tau

import cv2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from foveate.geometry import polygon
from foveate.geometry.zones import Spot, Zone

shares = st.floats(0, 1)
SQUARE = (0.2, 0.2), (0.8, 0.2), (0.8, 0.8), (0.2, 0.8)


@st.composite
def stars(draw):
    """Simple polygons, most of them concave, from any corner and in either direction."""
    radii, start = draw(st.lists(st.floats(0.02, 0.5), min_size=3, max_size=32)), draw(st.floats(0, tau))
    step = draw(st.sampled_from([tau, -tau])) / len(radii)
    angles = (start + n * step for n in range(len(radii)))
    return tuple((0.5 + r * cos(a), 0.5 + r * sin(a)) for r, a in zip(radii, angles, strict=True))


@given(stars(), shares, shares)
def test_inside_distance_and_area_agree_with_opencv(corners, x, y):
    contour = np.array(corners, np.float32)
    signed = cv2.pointPolygonTest(contour, (x, y), measureDist=True)
    assert polygon.distance(corners, x, y) == pytest.approx(abs(signed), abs=1e-5)
    assert polygon.area(corners) == pytest.approx(cv2.contourArea(contour), abs=1e-5)
    assume(abs(signed) > 1e-5)
    assert polygon.contains(corners, x, y) == (signed > 0)


@given(stars(), st.integers(0, 31), shares)
def test_a_point_level_with_a_corner_falls_on_the_right_side(corners, index, x):
    y = corners[index % len(corners)][1]
    assume(polygon.distance(corners, x, y) > 1e-5)
    assert polygon.contains(corners, x, y) == polygon.contains(corners, x, y + 1e-7)


@given(stars(), shares, shares)
def test_any_simple_polygon_is_a_zone_also_with_its_first_corner_repeated(corners, x, y):
    zone, closed = (Zone(name="a", kind="count", polygon=p) for p in (corners, (*corners, corners[0])))
    assert zone.holds(Spot(0.5, 0.5)) and zone.holds(Spot(x, y)) == closed.holds(Spot(x, y))
    assert zone.distance_to(Spot(x, y)) == closed.distance_to(Spot(x, y))


@given(st.integers(-180, 180), st.integers(2, 180), st.floats(0.1, 60))
def test_the_distance_to_a_zone_in_degrees_wraps_with_pan(left, width, beyond):
    zone = Zone(name="a", kind="count", pan=(left, left + width))
    for pan in left - beyond, left + width + beyond - 360:
        assert zone.distance_to(Spot(0, 0, (pan, 0))) == pytest.approx(beyond)


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"polygon": (SQUARE[0], SQUARE[2], SQUARE[1], SQUARE[3])}, "crosses itself"),
        ({"polygon": SQUARE[:2]}, "three corners"),
        ({"polygon": ((0, 0), (0.5, 0.5), (1, 1))}, "not in line"),
        ({"polygon": SQUARE, "pan": (0, 9)}, "not both"),
        ({}, "needs a polygon"),
        ({"polygon": SQUARE, "kind": "exclude", "anchor": "feet"}, "only in a `count` polygon"),
        ({"polygon": SQUARE, "kind": "exclude", "loiter_s": 5}, "no use"),
    ],
)
def test_a_polygon_that_cannot_be_meant_is_refused(fields, says):
    with pytest.raises(ValueError, match=says):
        Zone(**{"name": "a", "kind": "count"} | fields)
