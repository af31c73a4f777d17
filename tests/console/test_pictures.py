import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.bus.messages import Pose, Track, Tracks
from foveate.console import pictures
from foveate.console.overlay import overlay_of
from foveate.geometry.box import Box
from foveate.video.convert import to_bgr
from foveate.video.frame import Frame


def ramp(rows, columns):
    return np.linspace(60, 130, columns, dtype=np.uint8) + np.linspace(0, 60, rows, dtype=np.uint8)[:, None]


FRAME = Frame((ramp(128, 192), ramp(64, 96), ramp(64, 96)[::-1].copy()), 161, 121, "bt709")


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


def test_a_picture_is_scaled_down_and_never_up():
    assert decoded(pictures.whole(FRAME, 80)).shape == (60, 80, 3)
    assert decoded(pictures.whole(FRAME, 320)).shape == (121, 161, 3)


@given(st.builds(Box, st.floats(-90, 220), st.floats(-90, 180), st.floats(0, 90), st.floats(0, 90)))
def test_a_close_up_shows_the_place_that_it_names_wherever_the_target_is(box):
    found = pictures.close_up(FRAME, box)
    assert found or box.shared_area(Box(0, 0, 161, 121)) < 4 * max(box.w, box.h, 1)
    if found:
        (x, y, w, h), jpeg = found
        assert cv2.absdiff(decoded(jpeg), to_bgr(FRAME)[y : y + h, x : x + w]).mean() < 4


def scene(box, state="tracked", **control):
    tracks = Tracks(frame=0, ready_ns=0, width=640, height=480, target=1, tracks=[Track(1, state, box, 1)])
    return overlay_of(tracks, Pose(pan=170, tilt=0, zoom=1, view_deg=60), {"control": control})


def test_the_error_is_the_angle_from_the_fovea_to_a_target_that_is_seen():
    assert scene(Box.around(640, 240, 20, 20)).error_deg == pytest.approx((30, 0))
    assert scene(Box.around(640, 240, 20, 20), "coasting").error_deg is None


def test_the_fovea_rises_with_headroom():
    x, y, _ = scene(Box(0, 0, 1, 1), face_size=0.2).fovea
    assert (x, y) == pytest.approx((320, 0.4 * 480), abs=1)
    assert scene(Box.around(x, y, 20, 20), face_size=0.2).error_deg == pytest.approx((0, 0))
