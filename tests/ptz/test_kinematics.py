import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.ptz.drivers.visca.models import EVI_D30
from foveate.ptz.kinematics import HeadKinematics
from foveate.ptz.motion import Drive, StopAll, TurnTo

_codes, _angles = st.integers(-30, 30), st.floats(-200, 200)
MOTIONS = (
    st.just(StopAll())
    | st.builds(Drive, _codes, _codes)
    | st.builds(TurnTo, _angles, _angles, st.integers(1, 24))
)


@given(st.lists(st.tuples(st.integers(1, 40), MOTIONS), max_size=6))
def test_a_motor_keeps_to_its_travel_speed_and_acceleration(script):
    head, step_ns, t_ns, pan = HeadKinematics(EVI_D30), 50_000_000, 0, EVI_D30.pan
    for steps, motion in script:
        before = head.pose(t_ns)
        head.apply(motion, t_ns)
        assert head.pose(t_ns) == pytest.approx(before)
        for _ in range(steps):
            speed, t_ns = head.velocity(t_ns)[0], t_ns + step_ns
            assert abs(head.velocity(t_ns)[0] - speed) <= pan.acceleration_dps2 * 0.05 + 1e-6
            assert abs(speed) <= 80 + 1e-6 and abs(head.pose(t_ns).tilt_deg) <= 25 + 1e-6


@given(MOTIONS, _angles, _angles)
def test_a_move_ends_at_its_goal_whatever_came_before(first, pan_deg, tilt_deg):
    head = HeadKinematics(EVI_D30)
    head.apply(first, 0)
    head.apply(TurnTo(pan_deg, tilt_deg), 400_000_000)
    goal = EVI_D30.pan.clamped(pan_deg), EVI_D30.tilt.clamped(tilt_deg)
    assert head.pose(5 * 10**9)[:2] == pytest.approx(goal) and not head.moving(5 * 10**9)
