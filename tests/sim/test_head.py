import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.ptz.drivers.pelco.model import PELCO_DOME
from foveate.ptz.drivers.visca.models import MODELS
from foveate.ptz.kinematics import HeadKinematics
from foveate.ptz.motion import Drive, GoHome, StopAll, TurnTo, UsePreset, Zoom, ZoomTo
from foveate.sim.head import EVI_D30, VirtualHead
from foveate.sim.motor import HISTORY_S, VirtualMotor
from foveate.sim.optics import Aim

SECOND = 10**9
CODES = st.integers(-30, 30)
MOTIONS = st.one_of(
    st.builds(Drive, CODES, CODES),
    st.builds(Zoom, st.integers(-8, 8)),
    st.builds(TurnTo, st.floats(-170, 170), st.floats(-40, 40), st.none() | st.integers(1, 24)),
    st.builds(ZoomTo, st.floats(0, 1)),
    st.builds(UsePreset, st.just(1), st.booleans()),
    st.sampled_from([GoHome(), StopAll()]),
)


@given(st.lists(st.tuples(MOTIONS, st.integers(0, SECOND)), max_size=12))
def test_the_products_kinematics_agree_with_an_exact_head(script):
    head, reckoned, t_ns = VirtualHead(exact=True), HeadKinematics(EVI_D30), 0
    for motion, wait_ns in script:
        head.apply(motion, t_ns)
        reckoned.apply(motion, t_ns)
        t_ns += wait_ns
        assert head.pose(t_ns) == pytest.approx(reckoned.pose(t_ns), abs=1e-3)
        assert head.view_deg(t_ns) == pytest.approx(EVI_D30.view_at(reckoned.pose(t_ns)[2]), abs=1e-2)


def test_a_move_speeds_up_cruises_and_brakes():
    motor = VirtualMotor(-100, 100, acceleration=100, position=0)
    motor.go(1, 30, top_speed=20)
    states = [motor.state(t_s) for t_s in (0, 1.1, 2, 2.6, 9)]
    assert np.array(states) == pytest.approx(np.array([(0, 0), (0.5, 10), (18, 20), (29.5, 10), (30, 0)]))
    assert motor.rest_s == pytest.approx(2.7)


def test_an_endless_head_takes_the_short_way_round():
    head = VirtualHead(PELCO_DOME, 170)
    head.apply(TurnTo(-170, 0), 0)
    assert head.velocity(SECOND // 20)[0] > 0
    assert head.pose(9 * SECOND).pan_deg == pytest.approx(-170)


def test_the_recent_past_is_kept_through_a_long_run():
    motor = VirtualMotor(-100, 100, acceleration=100, position=0, backlash=0.1)
    seen = []
    for t_s in range(100):
        motor.drive(t_s, 5 if t_s % 2 else -5)
        seen.append(motor.load_state(t_s + 0.5))
    assert [motor.load_state(t_s + 0.5) for t_s in range(100)][-int(HISTORY_S) :] == seen[-int(HISTORY_S) :]


def test_after_a_reversal_the_encoder_moves_before_the_lens_does():
    head = VirtualHead(exact=True, backlash_deg=0.2)
    for second, (motor_deg, lens_deg) in enumerate([(10, 9.9), (9.85, 9.9), (9, 9.1), (9.1, 9.1)]):
        head.apply(TurnTo(motor_deg, motor_deg), second * SECOND)
        turning, rested = second * SECOND + SECOND // 100, (second + 1) * SECOND
        assert head.pose(rested)[:2] == pytest.approx((motor_deg, motor_deg))
        assert Aim.of(head, rested)[:2] == pytest.approx((lens_deg, lens_deg))
        assert head.velocity(turning)[0] and not Aim.of(head, turning).pan_dps


@pytest.mark.parametrize("name", MODELS)
def test_every_default_head_differs_from_its_data_sheet_by_a_plausible_amount(name):
    sheet = MODELS[name].profile
    heads = [VirtualHead(sheet, seed=seed) for seed in range(10)]
    assert len({head.profile for head in heads}) == 10
    assert heads[3].profile == VirtualHead(sheet, seed=3).profile
    for head in heads:
        true = head.profile
        for axis, stated in ((true.pan, sheet.pan), (true.tilt, sheet.tilt)):
            assert 0.02 < np.abs(np.divide(axis.speeds_dps, stated.speeds_dps) - 1).mean() < 0.16
            assert 0.1 <= abs(axis.acceleration_dps2 / stated.acceleration_dps2 - 1) <= 0.3
        assert 0.01 < abs(head.view_deg(0) / sheet.view_at(0) - 1) < 0.07
        assert (np.diff([view_deg for _, view_deg in true.view_deg]) < 0).all()
        assert head.backlash_deg > 0
        head.apply(Drive(3, 0), 0)
        assert Aim.of(head, SECOND).pan_dps == pytest.approx(true.pan.speeds_dps[2])
