import numpy as np
import pytest

from foveate.program.frame_clock import FrameClock


def stamps_of(times_s, step=1):
    clock, stamps = FrameClock(), []
    for index, time_s in enumerate(times_s):
        clock.on_frame(step * index, time_s)
        stamps.append(clock.stamp(time_s) if clock.knows_rate else np.nan)
    return np.array(stamps), clock


@pytest.mark.parametrize("fps", [7.5, 25, 30_000 / 1001, 60])
def test_jitter_is_taken_out_and_the_stamps_do_not_drift(fps):
    times_s = (np.arange(2000) + np.random.default_rng(0).uniform(-0.25, 0.25, 2000)) / fps
    stamps, clock = stamps_of(times_s)
    assert clock.fps == pytest.approx(fps, rel=0.02)
    assert np.abs(np.diff(stamps[100:]) * fps - 1).max() < 0.05
    assert np.abs(stamps - times_s)[100:].max() < 0.5 / fps


def test_missing_frames_leave_a_gap_and_do_not_lower_the_rate():
    times_s = np.delete(np.arange(100), [40, *range(60, 80)]) / 30
    stamps, clock = stamps_of(times_s)
    assert clock.fps == 30 and stamps[10:] == pytest.approx(times_s[10:])


def test_a_box_that_loses_every_other_frame_keeps_the_sources_rate():
    assert stamps_of(np.arange(100) / 15, step=2)[1].fps == 30


@pytest.mark.parametrize("seed", range(5))
def test_stamps_rise_whatever_the_times_do(seed):
    steps_s = np.random.default_rng(seed).choice([0, 0, -0.5, 0.001, 0.033, 0.033, 5], 500)
    assert (np.diff(stamps_of(np.cumsum(steps_s))[0][10:]) > 0.002).all()
