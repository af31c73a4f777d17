"""Pixels, room angles, and the pose between messages."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.bus.messages import Pose
from foveate.geometry.pose_history import EXTRAPOLATION_S, PoseHistory
from foveate.geometry.view import View, separation_deg, wrap_deg
from foveate.sim.head import EVI_D30

views = st.builds(
    View,
    st.floats(-180, 180),
    st.floats(-60, 60),
    st.floats(2, 100),
    st.just(720),
    st.just(480),
    st.sampled_from([1.0, 8 / 9]),
    st.tuples(st.booleans(), st.booleans()),
)


@given(views, st.floats(0, 720), st.floats(0, 480))
def test_a_pixels_direction_leads_back_to_it_and_centres_it(view, x, y):
    pan_deg, tilt_deg = view.direction(x, y)
    assert view.pixel(pan_deg, tilt_deg) == pytest.approx((x, y), abs=1e-5)
    turned = view._replace(pan_deg=pan_deg, tilt_deg=tilt_deg)
    assert turned.pixel(pan_deg, tilt_deg) == pytest.approx((360, 240), abs=1e-5)


@given(views)
def test_the_pictures_sides_are_the_field_of_view_apart(view):
    assert separation_deg(view.direction(0, 240), view.direction(720, 240)) == pytest.approx(view.view_deg)


def test_pan_is_positive_right_and_tilt_up_and_nothing_behind_has_a_pixel():
    view = View(0, 0, 90, 200, 200)
    assert view.direction(200, 100) == pytest.approx((45, 0))
    assert view.direction(100, 0) == pytest.approx((0, 45))
    assert view.pixel(120, 0) is None


@given(st.floats(0, 1))
def test_a_magnification_gives_back_its_zoom_position(position):
    assert EVI_D30.zoom_position_for(EVI_D30.magnification_at(position)) == pytest.approx(position, abs=1e-6)


def test_poses_are_interpolated_the_short_way_round_and_extrapolated_only_briefly():
    history = PoseHistory()
    assert history.at(0) is None
    history.add(Pose(t_ns=10**9, pan=-170, tilt=4, zoom=1, pan_dps=8, video_delay_s=0.2))
    history.add(Pose(t_ns=0, pan=170, tilt=0, zoom=1))
    between = history.at(750_000_000)
    assert (between.pan, between.tilt) == pytest.approx((wrap_deg(185), 3))
    assert history.at(2 * 10**9).pan == pytest.approx(-170 + 8 * EXTRAPOLATION_S)
    assert history.exposure_ns(10**9) == 800_000_000


def test_there_is_no_pose_long_after_the_last_nor_in_a_long_gap_nor_long_before_the_first():
    history = PoseHistory()
    for t_s, pan in (10, 0), (3610, 90):
        history.add(Pose(t_ns=t_s * 10**9, pan=pan, tilt=0, zoom=1))
    poses = [history.at(round(t_s * 1e9)) for t_s in (5, 11, 12, 3609.9, 3611, 3612)]
    assert [pose and pose.pan for pose in poses] == [None, 0, None, None, 90, None]
