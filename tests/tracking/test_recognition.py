import pytest

from support.walkers import BLUE, GREEN, RED, Street, Walker, id_on

SHADED_RED = (25, 25, 118)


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


@pytest.mark.parametrize(("chosen", "kept"), [((1,), True), ((), False)])
def test_an_id_that_slipped_on_to_someone_in_front_returns_when_the_chosen_one_steps_out(chosen, kept):
    red = Walker(RED, lambda t: 200 if t < 8 else 290 if t > 10 else None)
    street = Street(red, Walker(BLUE, lambda t: 200 if t >= 8 else None))
    street.tracker.chosen = chosen
    assert (id_on(street.run(0, 12, fps=10)[12], red.body(12)) == 1) == kept


@pytest.mark.parametrize(("chosen", "kept"), [((1,), True), ((), False)])
def test_an_id_that_slipped_returns_though_the_chosen_one_is_next_seen_far_away(chosen, kept):
    red = Walker(RED, lambda t: 60 if t < 8 else 520 if t > 11 else None)
    street = Street(red, Walker(BLUE, lambda t: 60 if t >= 8 else None))
    street.tracker.chosen = chosen
    assert (id_on(street.run(0, 14, fps=10)[14], red.body(14)) == 1) == kept
