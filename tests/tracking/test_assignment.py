from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from foveate.tracking.assignment import SWITCH_MARGIN, reassign

PEOPLE, ITEMS = "abcd", range(5)
PAIRS = list(combinations(PEOPLE, 2))


@given(st.lists(st.floats(-9, 9), min_size=20, max_size=20), st.permutations([*ITEMS, None, None]))
def test_it_ends_with_no_item_held_twice_and_no_exchange_left_to_gain_from(costs, order):
    def cost(person, item):
        return 0 if item is None else costs[PEOPLE.index(person) * len(ITEMS) + item]

    held = dict(zip(PEOPLE, order, strict=False))
    reassign(held, PAIRS, [item for item in order[len(PEOPLE) :] if item is not None], cost)
    taken = [item for item in held.values() if item is not None]
    assert len(taken) == len(set(taken))
    for a, b in PAIRS:
        assert (
            cost(a, held[a]) + cost(b, held[b]) <= cost(a, held[b]) + cost(b, held[a]) + SWITCH_MARGIN + 1e-9
        )


def test_only_the_pairs_named_exchange():
    held = {"a": 1, "b": 0}
    reassign(held, [], [], lambda person, item: 5 * (PEOPLE.index(person) != item))
    assert held == {"a": 1, "b": 0}
    reassign(held, [("a", "b")], [], lambda person, item: 5 * (PEOPLE.index(person) != item))
    assert held == {"a": 0, "b": 1}
