from foveate.control.estimation.axis_estimator import AxisEstimator


def test_a_motor_with_one_speed_keeps_one_speed_while_it_learns():
    motor = AxisEstimator([20.0] * 24, acceleration=300, resolution=0.05, speed_sigma=0.1)
    motor.drive(0, 1)
    for tenth in range(2, 30):
        motor.correct(tenth / 10, 2.5 * tenth, learn=True)
    assert motor.one_speed and 24 < motor.speeds[-1] < 26
