import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.geometry.box import Box

boxes = st.builds(Box, st.floats(-500, 500), st.floats(-500, 500), st.floats(1, 500), st.floats(1, 500))


def test_half_overlapping_boxes_share_a_third_of_their_union():
    assert Box(0, 0, 10, 10).iou(Box(5, 0, 10, 10)) == pytest.approx(1 / 3)


@given(boxes, boxes)
def test_overlap_is_symmetric_and_at_most_one(a, b):
    assert a.iou(b) == pytest.approx(b.iou(a))
    assert 0 <= a.iou(b) <= 1 + 1e-9


@given(boxes, st.floats(0.1, 10))
def test_scaling_keeps_the_centre(box, factor):
    assert box.scaled(factor).centre == pytest.approx(box.centre, abs=1e-6)
