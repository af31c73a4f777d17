import numpy as np
import pytest

from foveate.tracking.attention import CHANGE_LEVELS
from foveate.tracking.steady_scene import unexplained_cells
from support.walkers import BLUE, RED, Street, Walker, id_on

STROLLER = Walker(RED, lambda t: 150 + 30 * t)


def overviews(street, start_s, end_s, pan_px_per_s=0, fps=24):
    """The times of those between these times, in a run from 0, each with the count of people found."""
    found = {}
    for number in range(round(end_s * fps)):
        time_s = number / fps
        street.pan_px = round(pan_px_per_s * time_s)
        for search in street.scheduler.search(street.shoot(time_s), number, round(time_s * 1e9) + 1):
            if search.region is None and time_s >= start_s:
                found[time_s] = len(search.bodies)
    return found


@pytest.mark.parametrize("pan_px_per_s", [0, 40])
def test_someone_who_walks_alone_is_searched_for_a_third_as_often(pan_px_per_s):
    assert len(overviews(Street(STROLLER), 2, 5, pan_px_per_s)) in (8, 9)


@pytest.mark.parametrize("fps", [3.3, 4, 5, 7.5, 10, 12.5, 25])
def test_at_any_frame_rate_they_are_found_again_before_they_count_as_hidden(fps):
    assert max(np.diff(list(overviews(Street(STROLLER), 2, 6, fps=fps)))) < 0.49


def test_they_are_tracked_under_one_id_meanwhile_and_their_face_is_seen():
    run = Street(STROLLER._replace(facing=True), late_frames=2).run(0, 6)
    assert all(track.face for t, tracks in run.items() if t > 0.2 for track in tracks)
    assert {id_on(tracks, STROLLER.body(t)) for t, tracks in run.items() if t > 0.2} == {1}


@pytest.mark.parametrize("pan_px_per_s", [0, 40])
@pytest.mark.parametrize("from_s", [2.01, 2.13, 2.26])
def test_a_newcomer_is_found_by_the_next_of_eight_overviews_a_second(from_s, pan_px_per_s):
    newcomer = Walker(BLUE, lambda t: 500 if t >= from_s else None, height=100)
    found = overviews(Street(STROLLER, newcomer), from_s, 3, pan_px_per_s)
    assert min(time_s for time_s, people in found.items() if people == 2) <= from_s + 1 / 8


@pytest.mark.parametrize(
    "walkers",
    [
        [STROLLER._replace(score=0.55)],
        [STROLLER._replace(height=75)],
        [STROLLER._replace(x=lambda t: 0, top=100), Walker(BLUE, lambda t: 90 + 30 * (t % 1))],
        [STROLLER, Walker(BLUE, lambda t: 240 + 30 * t)],
        [Walker(RED, lambda t: 20 + 400 * abs(t % 2 - 1))],
    ],
    ids=["doubtful", "small", "beside someone at the edge", "a pair", "running"],
)
def test_others_are_searched_for_as_often_as_ever(walkers):
    assert len(overviews(Street(*walkers), 2, 4)) >= 15


def test_for_a_second_after_someone_has_gone_they_are_searched_for_as_often_as_ever():
    street = Street(STROLLER, Walker(BLUE, lambda t: 500 if t < 2 else None))
    assert len(overviews(street, 2.4, 3.1)) >= 5


def test_a_quick_turn_of_the_camera_is_searched_as_often_as_ever():
    street = Street(Walker(RED, lambda t: 300 + 500 * t))
    assert len(overviews(street, 1, 2, pan_px_per_s=500)) == 8


@pytest.mark.parametrize("seed", range(5))
def test_the_count_of_changed_cells_leaves_out_people_and_a_slight_shift(seed):
    chance = np.random.default_rng(seed)
    before = chance.uniform(0, 255, (36, 64)).astype(np.float32)
    background = chance.random(before.shape) > 0.2
    after = np.roll(before, (chance.integers(-2, 3), chance.choice([-3, -1, 2, 3])), (0, 1))
    changed = (abs(after - before) > CHANGE_LEVELS) & background
    assert unexplained_cells(before, after, background, False) == changed.sum()
    assert unexplained_cells(before, after, background, True) == 0
    background[10:20, 10:20], after[14:17, 14:16] = True, 300
    assert unexplained_cells(before, after, background, True) == 4
