"""One person's stay is one visit."""

import re
from math import sin

import pytest

from foveate.bus.messages import Track
from foveate.clips.files import VISIT_ID
from foveate.geometry.box import Box
from foveate.tracking.visits.path import MAX_POINTS
from foveate.tracking.visits.tracker import MAX_ABSENCE_S
from foveate.visits.ids import start_ms_of
from support.visits import Scene, person, view_at


def standing(number, x=500, **fields):
    return lambda t: person(number, x, **fields)


def walking(number, x, speed=100, **fields):
    return lambda t: person(number, x + speed * t, **fields)


def in_room(number, pan_deg, view, speed_dps=0):
    def track(t):
        pixel = view(t).pixel(pan_deg + speed_dps * t, 0)
        return pixel and person(number, pixel[0])

    return track


@pytest.mark.parametrize("fps", [2, 10, 60])
def test_a_walk_through_the_picture_is_one_visit_that_ends_soon_after(fps):
    scene = Scene(fps=fps)
    scene.tracker.wall_offset_ns = 1_800_000_000 * 10**9
    (started,), (ended,) = scene.play(13, walking(7, 0)).visits("started"), scene.visits()
    assert (ended.id, ended.start_wall_ns) == (started.id, started.start_wall_ns)
    assert ended.id == "20270115T080140000Z-door-7" and re.fullmatch(VISIT_ID, ended.id)
    assert start_ms_of(ended.id) * 10**6 == ended.start_wall_ns == ended.end_wall_ns - 10**10
    assert [(point.time_s, point.x) for point in (ended.path[0], ended.path[-1])] == [(0, 0), (10, 1)]


@pytest.mark.parametrize("back_as", [1, 2])
@pytest.mark.parametrize("hidden_s", [0.5, 3, 8])
def test_a_short_hiding_splits_nothing_even_if_the_id_changes(hidden_s, back_as):
    sitter = Scene().play(4, standing(1)).play(hidden_s).play(4, standing(back_as))
    assert sitter.spans() == [(0, round(7.9 + hidden_s))]
    assert sitter.events() == [("rejoined", "")] * (back_as - 1)
    walker = Scene().play(3, walking(1, 0, 60)).play(hidden_s)
    assert len(walker.play(3, walking(back_as, 60 * (3 + hidden_s), 60)).spans()) == 1


def test_a_long_hiding_ends_the_visit_at_the_last_sighting():
    assert Scene(hidden_s=5).play(4, standing(1)).play(6).play(4, standing(1)).spans() == [(0, 4), (10, 14)]


def test_a_return_after_leaving_is_a_new_visit_even_under_the_old_id():
    assert Scene().play(8, walking(1, 500)).play(4, walking(1, 1000, -100)).spans() == [(0, 5), (8, 12)]


def test_someone_who_comes_in_as_another_goes_out_is_not_taken_for_them():
    assert len(Scene().play(5.5, walking(1, 500)).play(4, walking(2, 1000, -100)).spans()) == 2


def test_someone_who_stands_at_the_border_has_not_left_by_it():
    assert Scene().play(4, standing(1, 990)).play(5).play(4, standing(1, 990)).spans() == [(0, 13)]


@pytest.mark.parametrize("other", [standing(2, 900), standing(2, height=80)])
def test_a_stranger_elsewhere_or_of_another_size_does_not_continue_a_visit(other):
    assert len(Scene().play(4, standing(1)).play(1).play(4, other).spans()) == 2


def test_people_side_by_side_have_a_visit_each():
    assert Scene().play(2, standing(1)).play(4, standing(1), standing(2, 520)).spans() == [(0, 6), (2, 6)]


@pytest.mark.parametrize(
    "thing",
    [
        standing(1, still=True),
        walking(1, 0, 20, headless=True),
        lambda t: Track(1, "tracked", Box(40 * t, 50, 30, 30), 1.0, still=True),
        lambda t: person(1, 500, still=True, score=0.5) if t > 5 else None,
        lambda t: person(1, 500) if 5 < t < 5.5 else None,
    ],
    ids=["a picture", "an arm", "a drawn box", "a coat", "a blink"],
)
def test_what_is_no_person_makes_no_visit(thing):
    assert Scene().play(20, thing).spans() == []


def test_a_picture_that_is_found_anew_each_morning_makes_none_but_someone_still_who_arrives_does():
    scene = Scene().play(5, standing(1, still=True)).play(20)
    assert scene.play(5, standing(2, still=True), standing(3, 200, still=True)).spans() == [(25, 30)]


@pytest.mark.parametrize(("idle_s", "visits"), [(8, 1), (0, 0)])
def test_a_place_counts_as_watched_between_keyframes_and_not_in_an_outage(idle_s, visits):
    scene = Scene().play(0.1, idle_s=idle_s).outage(4)
    assert len(scene.play(5, standing(1, still=True)).spans()) == visits


def test_someone_who_keeps_still_at_first_has_been_there_from_their_first_sighting():
    assert Scene().play(30, standing(1, still=True)).play(3, standing(1)).spans() == [(0, 33)]


def test_someone_who_dashes_by_is_not_missed():
    assert len(Scene(fps=30).play(3, walking(1, 0, 2000, still=True)).spans()) == 1


def test_a_long_stay_keeps_a_bounded_path_with_the_walks_in_and_out():
    scene = Scene(fps=2).play(5, walking(1, 0)).play(3000, standing(1))
    (visit,) = scene.play(9, lambda t: person(1, 500 + 100 * t, 400 + 4 * t * t)).visits()
    assert len(visit.path) == MAX_POINTS
    assert {(0, 0), (5, 0.5), (3005, 0.5), (3007, 0.7), (3010, 1)} <= {(p.time_s, p.x) for p in visit.path}


@pytest.mark.parametrize("restart", [False, True])
def test_a_visit_outlasts_a_short_outage_and_a_long_one_closes_it(restart):
    def after(outage_s):
        scene = Scene().play(4, standing(1), standing(2, 200)).outage(outage_s, restart=restart)
        return scene.play(15, standing(3, still=True)).play(1, standing(3), standing(4, 800))

    assert after(6).spans() == [(0, 4), (0, 26)]
    assert after(11).spans() == [(0, 4), (0, 4), (15, 31)]
    assert len(Scene().play(4, standing(1)).outage(11, restart=restart).visits()) == 1


def test_a_followed_walker_has_one_visit_whose_path_is_in_the_rooms_angles():
    def view(t):
        return view_at(10 * t)

    scene = Scene().play(
        6, lambda t: in_room(1 + (t > 3), 0, view, 10)(t) if not 2 < t <= 3 else None, view=view
    )
    assert scene.spans() == [(0, 6)]
    (visit,) = scene.visits()
    assert visit.path_unit == "degrees" and visit.path[-1].x == pytest.approx(59, abs=0.1)


@pytest.mark.parametrize(("away_s", "visits"), [(40, 1), (MAX_ABSENCE_S + 10, 2)])
def test_someone_whom_the_head_turns_from_has_not_left(away_s, visits):
    def tour(t):
        return view_at(max(0, min(30 * (t - 3), 90, 30 * (away_s + 3 - t))))

    scene = Scene().play(away_s + 8, lambda t: in_room(1 + (t > 20), 5, tour)(t), view=tour)
    assert len(scene.spans()) == visits


def test_their_visit_ends_once_the_head_looks_back_and_finds_nobody():
    ahead, aside = (lambda t: view_at(0)), (lambda t: view_at(90))
    scene = Scene().play(4, standing(1), view=ahead).play(30, view=aside)
    assert not scene.visits()
    assert scene.play(11, view=ahead).visits() and scene.spans() == [(0, 4)]


def test_someone_at_the_same_pixel_of_another_shot_is_someone_else():
    scene = Scene().play(4, standing(1), view=lambda t: view_at(0))
    assert len(scene.play(4, standing(2), view=lambda t: view_at(90)).spans()) == 2


def signing(number, x=500, sway_px=1.5, arms_px=8):
    """They keep their place, so the tracker takes them to be still."""

    def track(t):
        each = person(number, x, still=True, face=True)
        wide = arms_px * sin(3 * t)
        each.box = each.box.shifted(sway_px * sin(2 * t), 0)
        each.body = Box.around(*each.body.centre, each.body.w + wide, each.body.h)
        return each

    return track


def test_someone_who_only_gestures_from_the_first_frame_has_a_visit():
    assert Scene().play(3, signing(1)).spans() == [(0, 3)]


@pytest.mark.parametrize("jitter", [{"sway_px": 0}, {"arms_px": 0}])
def test_a_picture_of_which_one_box_jitters_makes_none(jitter):
    assert Scene().play(30, signing(1, **jitter)).spans() == []


def test_nor_does_one_whose_boxes_a_passer_by_disturbs():
    scene = Scene().play(3, standing(1, still=True)).play(3, signing(1), walking(2, 460, 25))
    assert scene.play(3, standing(1, still=True)).spans() == [(3, 6)]


def test_nor_a_small_face_that_is_found_late_and_once_seems_to_have_a_body():
    def face(t):
        return Track(1, "tracked", person(1, 500).box, 0.9, still=True, face=True)

    assert Scene().play(5).play(5, face).play(0.2, standing(1, still=True)).spans() == []


def test_one_still_visitor_does_not_hide_the_next_who_stands_there():
    scene = Scene().play(5).play(5, standing(1, still=True)).play(20)
    assert len(scene.play(5, standing(2, height=225, still=True)).spans()) == 2


def test_after_a_restart_nobody_takes_the_visit_of_a_neighbour_who_is_slower_to_move():
    scene = Scene().play(4, standing(1), standing(2, 600, still=True)).outage(5, restart=True)
    scene.play(3, standing(3, still=True), standing(4, 600)).play(3, standing(3), standing(4, 600))
    assert scene.tracker.by_track[3] == scene.visits("started")[0].id
