import dataclasses

import numpy as np
import pytest

from foveate.tracking.evidence import COAST_S, FACELESS_S, REMEMBER_S
from foveate.video.frame import Frame, TornFrameError
from foveate.vision.tracker import Detection
from support.scripted_scene import BLUE, GREEN, HEIGHT, RED, WIDTH, ScriptedPerson, ScriptedScene, id_on


def test_ids_count_up_from_the_largest_face_and_stay():
    small, large = ScriptedPerson(100), ScriptedPerson(300, size=40)
    scripted = ScriptedScene(small, large)
    results = scripted.play(2, (small, 20), (large, 50))
    assert (id_on(large, results), id_on(small, results), len(results)) == (1, 2, 2)


@pytest.mark.parametrize("front_top", [BLUE, RED], ids=["by their clothes", "by their motion alone"])
@pytest.mark.parametrize("speed_behind", [0, 60])
def test_people_who_cross_keep_their_ids(front_top, speed_behind):
    behind, front = ScriptedPerson(300 - 2 * speed_behind), ScriptedPerson(460, top=front_top)
    scripted = ScriptedScene(behind, front)
    before = scripted.step()
    ids = id_on(behind, before), id_on(front, before)
    after = scripted.play(4, (behind, speed_behind), (front, -80))
    assert (id_on(behind, after), id_on(front, after)) == ids and len(after) == 2


def test_people_who_meet_and_turn_back_keep_their_ids():
    behind, front = ScriptedPerson(180), ScriptedPerson(420, top=BLUE)
    scripted = ScriptedScene(behind, front)
    scripted.play(2, (behind, 60), (front, -60))
    scripted.play(1)
    after = scripted.play(2, (behind, -60), (front, 60))
    assert (id_on(behind, after), id_on(front, after)) == (1, 2)


def test_someone_hidden_coasts_as_predicted_and_then_goes():
    scripted = ScriptedScene(walker := ScriptedPerson(100))
    scripted.play(2, (walker, 50))
    scripted.figures.clear()
    coasting = scripted.play(1)[1]
    assert coasting.lost and 20 < coasting.box.centre[0] - walker.x < 50
    assert not scripted.play(COAST_S)


def test_someone_who_walks_out_of_the_picture_goes_within_a_second():
    scripted = ScriptedScene(walker := ScriptedPerson(WIDTH - 200))
    assert scripted.play(2, (walker, 100))
    assert not scripted.play(1, (walker, 100))


@pytest.mark.parametrize(
    ("away_s", "top", "same"),
    [(1, RED, True), (8, RED, True), (8, GREEN, False), (REMEMBER_S + 1, RED, False)],
)
def test_an_id_returns_only_to_someone_alike_who_is_back_soon(away_s, top, same):
    scripted = ScriptedScene(ScriptedPerson(100), fps=10)
    scripted.play(3)
    scripted.figures.clear()
    scripted.play(away_s)
    scripted.figures.append(back := ScriptedPerson(150, top=top))
    assert id_on(back, scripted.play(1)) == (1 if same else 2)


@pytest.mark.parametrize(("top", "number"), [(RED, 1), (GREEN, 2)])
def test_a_leap_across_the_picture_is_believed_of_someone_alike(top, number):
    scripted = ScriptedScene(leaper := ScriptedPerson(50))
    scripted.play(2)
    leaper.x, leaper.top = 280, top
    assert id_on(leaper, scripted.play(0.2)) == number


def test_a_head_that_turns_away_is_followed_but_not_for_ever():
    scripted = ScriptedScene(speaker := ScriptedPerson(100), fps=10)
    scripted.play(2)
    speaker.turned = True
    assert id_on(speaker, scripted.play(FACELESS_S - 2, (speaker, 5))) == 1
    assert not scripted.play(COAST_S + 3)


def test_a_face_that_shows_again_takes_its_id_from_a_tracker_that_slipped():
    scripted = ScriptedScene(head := ScriptedPerson(100))
    scripted.play(2)
    head.turned = True
    scripted.play(2, (head, 35))
    scripted.figures.append(face := ScriptedPerson(100))
    results = scripted.play(0.3)
    assert list(results) == [id_on(face, results)] == [1]


def test_a_face_that_is_seen_only_once_is_soon_gone():
    scripted = ScriptedScene(pattern := ScriptedPerson(100))
    assert scripted.step()
    pattern.turned = True
    assert not scripted.play(1.4)


def test_a_search_result_that_a_local_detection_does_not_confirm_starts_no_track():
    scripted = ScriptedScene()
    scripted.step()
    scripted.offer([Detection(ScriptedPerson(100).box, 0.78)], scripted.frame())
    assert not any(scripted.step() for _ in range(5))


def test_a_lowered_detection_threshold_admits_doubtful_faces():
    assert ScriptedScene(ScriptedPerson(100, score=0.5)).step()


@pytest.mark.parametrize("fps", [0.5, 1, 2, 5])
def test_slow_video_keeps_its_ids(fps):
    scripted = ScriptedScene(ScriptedPerson(100), fps=fps)
    assert all(list(results := scripted.step()) == [1] and not results[1].lost for _ in range(30))


def test_past_the_limit_the_smallest_are_dropped_and_counted_but_never_the_target():
    scripted = ScriptedScene(target := ScriptedPerson(30, size=10), max_faces=3)
    (scripted.target,) = scripted.play(1)
    scripted.figures += [ScriptedPerson(100 + 90 * index, size=14 + 6 * index) for index in range(5)]
    results = scripted.play(1)
    assert [bool(id_on(figure, results)) for figure in scripted.figures] == [1, 0, 0, 0, 1, 1]
    assert id_on(target, results) == scripted.target and scripted.tracks.dropped > 0
    assert scripted.play(2).keys() == results.keys()


def test_a_hidden_target_outlasts_a_crowd_that_is_over_the_limit():
    scripted = ScriptedScene(target := ScriptedPerson(30, size=10), max_faces=2)
    (scripted.target,) = scripted.play(2)
    scripted.figures[:] = [ScriptedPerson(200 + 90 * index, top=BLUE) for index in range(4)]
    steps = [scripted.step() for _ in range(30)]
    assert all(scripted.target in results and len(results) <= 2 for results in steps)
    scripted.figures.append(target)
    assert id_on(target, scripted.play(0.3)) == scripted.target


def test_a_crowd_that_comes_at_once_is_tracked_within_three_frames():
    scripted = ScriptedScene(
        *(ScriptedPerson(40 + 60 * (index % 10), 30 + 110 * (index // 10)) for index in range(20))
    )
    assert len(scripted.play(0.1)) == 20 and not scripted.tracks.dropped


def test_a_torn_frame_changes_no_id():
    scripted = ScriptedScene(ScriptedPerson(100))
    scripted.play(4 / 30)
    scripted.figures.append(ScriptedPerson(300, top=BLUE))
    with pytest.raises(TornFrameError):
        scripted.step(lambda frame: dataclasses.replace(frame, intact=lambda: False))
    assert list(scripted.play(4 / 30)) == [1, 2]


def test_after_a_cut_only_the_same_person_in_the_same_place_keeps_a_track():
    scripted = ScriptedScene(
        stays := ScriptedPerson(100), replaced := ScriptedPerson(250), goes := ScriptedPerson(500)
    )
    scripted.play(2)
    goes.turned, replaced.top, scripted.shade = True, GREEN, 200
    results = scripted.play(0.3)
    assert (id_on(stays, results), id_on(replaced, results), len(results)) == (1, 4, 2)


def test_a_tracker_that_was_lost_does_not_pass_its_id_to_a_stranger():
    scripted = ScriptedScene(ScriptedPerson(100))
    scripted.play(2)
    scripted.figures.clear()
    scripted.play(2)
    scripted.figures.append(stranger := ScriptedPerson(120, size=32, top=GREEN))
    assert id_on(stranger, scripted.play(0.5)) == 2


def test_a_flash_is_no_cut():
    scripted = ScriptedScene(speaker := ScriptedPerson(100))
    scripted.play(2)
    speaker.turned = True
    scripted.step(lambda _: Frame.from_bgr(np.full((HEIGHT, WIDTH), 255, np.uint8)))
    assert id_on(speaker, scripted.play(0.5)) == 1


def test_the_cameras_own_motion_carries_trackers_along():
    scripted = ScriptedScene(speaker := ScriptedPerson(100))
    scripted.play(1)
    speaker.x, speaker.turned = 400, True
    scripted.tracks.warp(lambda box: box.shifted(300, 0))
    assert id_on(speaker, scripted.step()) == 1
