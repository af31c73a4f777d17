from dataclasses import replace

import pytest

from foveate.tracking.anatomy import estimated_head
from foveate.video.frame import TornFrameError
from support.walkers import BLUE, GREEN, RED, Street, Walker, id_on


def ids_on(run, walker, start_s=0.0):
    return {id_on(tracks, walker.body(time_s)) for time_s, tracks in run.items() if time_s >= start_s}


@pytest.mark.parametrize("fps", [1, 2, 5, 15, 60])
def test_walkers_with_no_face_keep_their_ids_at_any_frame_rate(fps):
    walkers = Walker(RED, lambda t: 40 + 50 * t, top=20), Walker(BLUE, lambda t: 540 - 40 * t, top=190)
    run = Street(*walkers).run(0, 5, fps)
    assert [ids_on(run, walker) for walker in walkers] == [{1}, {2}]
    assert not any(track.face for track in run[5])


@pytest.mark.parametrize(("fps", "late_frames"), [(30, 1), (30, 6), (2, 1)])
def test_late_scans_do_not_drag_the_box_back(fps, late_frames):
    walker = Walker(RED, lambda t: 40 + 80 * t)
    run = Street(walker, late_frames=late_frames).run(0, 4, fps)
    assert ids_on(run, walker, 2) == {1}
    assert run[4][0].body.x == pytest.approx(walker.body(4).x, abs=3)


@pytest.mark.parametrize("colour", [BLUE, RED])
def test_people_who_cross_keep_their_ids_even_when_dressed_alike(colour):
    behind, front = Walker(RED, lambda t: 100 + 80 * t), Walker(colour, lambda t: 420 - 80 * t, top=110)
    run = Street(behind, front).run(0, 4)
    assert [ids_on(run, walker, 3) for walker in (behind, front)] == [{1}, {2}]


def test_people_who_meet_and_turn_back_are_told_apart_by_their_clothes():
    behind = Walker(RED, lambda t: 260 - 80 * abs(t - 2))
    front = Walker(BLUE, lambda t: 260 + 80 * abs(t - 2), top=110)
    run = Street(behind, front).run(0, 4)
    assert [ids_on(run, walker, 3.5) for walker in (behind, front)] == [{1}, {2}]


@pytest.mark.parametrize(("away_s", "colour", "number"), [(8, RED, 1), (8, GREEN, 2), (25, RED, 2)])
def test_an_id_returns_only_to_someone_alike_who_is_back_soon(away_s, colour, number):
    back = Walker(colour, lambda t: 400 if t > 2 + away_s else None)
    run = Street(Walker(RED, lambda t: 100 if t < 2 else None), back).run(0, 3 + away_s, fps=5)
    assert [track.head.lost for track in run[4]] == [True]
    assert run[6] == []
    assert ids_on(run, back, 3 + away_s) == {number}


def test_after_a_gap_in_time_a_stranger_in_the_same_place_is_someone_else():
    street = Street(
        Walker(RED, lambda t: 100 if t < 5 else None), Walker(BLUE, lambda t: 100 if t > 5 else None)
    )
    street.run(0, 2)
    assert [track.id for track in street.run(10, 11)[10]] == [2]


def test_nothing_outlives_a_cut_not_even_in_a_scan_from_before_it():
    street = Street(Walker(RED, lambda t: 100 + 9 * t if t <= 2 else None), late_frames=4)
    assert street.run(0, 2)[2]
    street.backdrop = 1
    assert not any(street.run(2.05, 3).values())


def test_the_cameras_own_motion_carries_people_and_is_not_theirs():
    walker = Walker(RED, lambda t: 500)
    street = Street(walker)
    street.run(0, 1)
    for frame in range(21, 26):
        street.pan_px += 70
        street.tracker.warp(lambda box: box.shifted(-70, 0))
        (track,) = street.step(frame / 20)
        assert id_on([track], walker.body(0).shifted(-street.pan_px, 0)) == 1
    assert not street.run(1.3, 2)[2][0].moved


def test_only_someone_who_has_moved_is_known_to_be_alive_and_stays_so():
    run = Street(Walker(RED, lambda t: 100), Walker(BLUE, lambda t: 300 + 40 * min(t, 1))).run(0, 5)
    assert [track.moved for track in run[5]] == [False, True]


def test_a_body_at_the_side_is_headless_until_it_comes_clear():
    run = Street(Walker(RED, lambda t: 40 * max(t - 1, 0))).run(0, 2)
    assert [run[time_s][0].headless for time_s in (1, 2)] == [True, False]


@pytest.mark.parametrize(("speed", "count"), [(0, 0), (40, 1)])
def test_something_doubtful_is_a_person_only_if_it_moves(speed, count):
    assert len(Street(Walker(RED, lambda t: 100 + speed * t, score=0.62)).run(0, 2)[2]) == count


@pytest.mark.parametrize(("score", "bodies"), [(0.85, True), (0, True), (0.85, False)])
def test_a_face_is_one_person_with_its_body_or_without(score, bodies):
    walker = Walker(RED, lambda t: 100 + 30 * t, top=30, height=300, score=score, facing=True)
    (track,) = Street(walker, bodies=bodies).run(0, 2)[2]
    assert (track.id, track.face, track.body is not None) == (1, True, bool(score and bodies))
    assert track.head.box.iou(estimated_head(walker.body(2))) > 0.6


def test_past_the_limit_the_smallest_are_left_out_but_never_the_target():
    small = Walker(RED, lambda t: 50, height=100)
    larger = [Walker(BLUE, lambda t, k=k: 130 * k if t > 1 else None, height=110 + 30 * k) for k in (1, 2, 3)]
    street = Street(small, *larger, max_people=2)
    street.run(0, 1)
    street.tracker.target = 1
    assert [(track.id, round(track.body.h)) for track in street.run(1.05, 3)[3]] == [(1, 100), (2, 200)]
    assert street.tracker.dropped


def test_a_torn_frame_changes_nothing():
    street = Street(Walker(RED, lambda t: 100 + 50 * t))
    before = street.run(0, 1)[1]
    with pytest.raises(TornFrameError):
        street.tracker.step(replace(street.shoot(1.05), intact=lambda: False), 1.05)
    assert street.tracker.tracks() == before


def test_tracking_goes_on_when_time_starts_again():
    street = Street(Walker(RED, lambda t: 100))
    street.run(50, 51)
    assert [track.id for track in street.run(0, 1)[1]] == [2]


@pytest.mark.parametrize("method", ["object", "camshift", "weighted"])
def test_a_method_without_a_detector_keeps_a_face_that_stands_still(method):
    walker = Walker(RED, lambda t: 100, top=30, height=300, facing=True)
    run = Street(walker, bodies=False, method=method).run(0, 5, fps=10)
    assert {(track.id, track.head.lost) for tracks in run.values() for track in tracks} == {(1, False)}


def test_a_body_that_the_detector_no_longer_finds_is_forgotten_but_not_the_person():
    street = Street(walker := Walker(RED, lambda t: 100, top=30, height=300, facing=True))
    assert street.run(0, 2, fps=10)[2][0].body
    street.walkers = [walker._replace(score=0)]
    assert [(track.id, track.body) for track in street.run(2.1, 9, fps=10)[9]] == [(1, None)]
