import numpy as np
import pytest

from foveate.video.live.clock import ArrivalClock

MS = 1_000_000


def placed(pts_ms, arrivals_ms):
    clock = ArrivalClock()
    return np.array(
        [clock.place(int(p * MS), int(a * MS)) / MS for p, a in zip(pts_ms, arrivals_ms, strict=True)]
    )


@pytest.mark.parametrize("drift", [0, 1e-3, -1e-3])
def test_jitter_is_taken_out_while_the_clocks_drift(drift):
    pts = np.arange(9000) * 33.0
    due = 7e6 + pts * (1 + drift)
    arrivals = np.maximum.accumulate(due + np.random.default_rng(0).exponential(15, len(pts)))
    times = placed(pts, arrivals)
    assert np.percentile(np.abs(times - due)[30:], 99) < 7 < 50 < np.percentile(arrivals - due, 99)
    assert (times <= arrivals).all()
    assert (np.diff(times) >= 0).all()


def test_frames_that_were_held_up_keep_their_age():
    pts = np.arange(100) * 33.0
    assert placed(pts, np.where(pts < 1000, pts, np.maximum(pts, 3000))) == pytest.approx(pts, abs=1)


@pytest.mark.parametrize("jump_ms", [-5e6, -40, 5e6])
def test_a_jump_of_the_cameras_clock_moves_nothing(jump_ms):
    arrivals = np.arange(20) * 33.0
    assert placed(arrivals + jump_ms * (arrivals > 300), arrivals) == pytest.approx(arrivals)


def test_an_opening_burst_is_not_trusted():
    clock, settled = ArrivalClock(), []
    for number in range(60):
        clock.place(number * 33 * MS, max(number, (number - 49) * 33 + 49) * MS)
        settled.append(clock.settled)
    assert settled == [False] * 50 + [True] * 10
