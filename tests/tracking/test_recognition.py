import pytest

from support.walkers import BLUE, GREEN, RED, Street, Walker, id_on

SHADED_RED, ORANGE = (25, 25, 118), (40, 110, 190)


def id_of_who_comes(colour, bystander=BLUE, chosen=(1,)):
    """Track 1, in red, is seen beside a bystander. Both leave, and much later someone comes, elsewhere."""
    comer = Walker(colour, lambda t: 520 if t > 30 else None)
    street = Street(
        Walker(RED, lambda t: 40 if t < 4 else None),
        Walker(bystander, lambda t: 280 if 1 < t < 4 else None),
        comer,
    )
    street.tracker.chosen = chosen
    return id_on(street.run(0, 33, fps=5)[33], comer.body(33))


@pytest.mark.parametrize("colour", [RED, SHADED_RED])
def test_the_operators_choice_is_known_again_long_after_and_in_other_light(colour):
    assert id_of_who_comes(colour) == 1
    assert id_of_who_comes(colour, chosen=()) == 3


def test_someone_in_other_clothes_is_not_taken_for_them():
    assert id_of_who_comes(GREEN) == 3


def test_a_likeness_that_a_bystander_had_too_is_not_enough():
    assert id_of_who_comes(SHADED_RED, bystander=SHADED_RED) == 3


@pytest.mark.parametrize(("chosen", "number"), [((1,), 2), ((), 1)])
def test_a_stranger_in_the_place_of_someone_hidden_gets_their_id_unless_they_were_chosen(chosen, number):
    stranger = Walker(BLUE, lambda t: 200 if t > 3.7 else None)
    street = Street(Walker(RED, lambda t: 200 if t < 3 else None), stranger)
    street.tracker.chosen = chosen
    assert id_on(street.run(0, 5, fps=10)[5], stranger.body(5)) == number


@pytest.mark.parametrize(("x", "back_s"), [(290, 10), (520, 11)], ids=["beside", "far away"])
def test_an_id_that_slipped_on_to_someone_in_front_returns_when_the_chosen_one_is_seen(x, back_s):
    red = Walker(RED, lambda t: 200 if t < 8 else x if t > back_s else None)
    other = Walker(ORANGE, lambda t: 200 if t >= 8 else None)
    street = Street(red, other)
    street.tracker.chosen = (1,)
    tracks = street.run(0, 14, fps=10)
    assert id_on(tracks[10], other.body(10)) == 1
    assert id_on(tracks[14], red.body(14)) == 1


@pytest.mark.parametrize(("chosen", "number"), [((1,), 2), ((), 1)])
def test_a_new_track_in_other_clothes_is_merged_into_a_lost_one_unless_that_was_chosen(chosen, number):
    stranger = Walker(BLUE, lambda t: 200 if t >= 8 else None)
    street = Street(Walker(RED, lambda t: 200 if t < 8 else None), stranger)
    street.tracker.chosen = chosen
    assert id_on(street.run(0, 10, fps=10)[10], stranger.body(10)) == number
