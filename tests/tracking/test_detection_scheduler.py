import pytest

from foveate.tracking import detection_scheduler as schedule
from support.walkers import BLUE, RED, Street, Walker, id_on

FULL_HD = 1920, 1080


@pytest.mark.parametrize("fps", [10, 60])
def test_a_busy_picture_stays_within_the_budget_at_any_frame_rate(fps):
    walkers = [
        Walker(RED, lambda t, k=k: 90 * k + 20 * t, top=35 * k, height=70, score=0.5) for k in range(8)
    ]
    street = Street(*walkers, size=(960, 540))
    street.run(0, 4, fps)
    overviews = (4 / schedule.OVERVIEW_S + 1) * schedule.OVERVIEW_PIXELS * 1.1
    close_looks = 4 * schedule.CLOSE_PIXELS_PER_S + schedule.MAX_SAVED_PIXELS
    assert overviews / 2 < sum(pixels for _, pixels in street.looks) <= overviews + close_looks


def test_an_empty_room_is_seldom_searched_but_a_newcomer_is_found_at_once():
    walker = Walker(BLUE, lambda t: 300 if t > 15.2 else None)
    street = Street(walker)
    run = street.run(0, 15.4, fps=10)
    assert len([time_s for time_s, _ in street.looks if 5 < time_s < 15]) <= 5
    assert id_on(run[15.4], walker.body(15.4)) == 1


def test_unchanged_keyframes_are_searched_only_every_six_seconds_and_a_changed_one_at_once():
    street = Street(Walker(BLUE, lambda t: 300 if t > 20.5 else None), size=FULL_HD)
    street.idle = True
    street.run(0, 21, fps=1)
    assert sorted({time_s for time_s, _ in street.looks}) == [0, 6, 12, 18, 21]


@pytest.mark.parametrize(("x", "top", "from_s"), [(30, 30, 0), (930, 490, 0), (1850, 950, 0), (600, 700, 3)])
def test_someone_too_small_for_the_overview_is_found_and_kept_by_closer_looks(x, top, from_s):
    walker = Walker(RED, lambda t: x if t >= from_s else None, top=top, height=100)
    run = Street(walker, size=FULL_HD).run(0, from_s + 4, fps=10)
    assert {id_on(tracks, walker.body(t)) for t, tracks in run.items() if t >= from_s + 2} == {1}
