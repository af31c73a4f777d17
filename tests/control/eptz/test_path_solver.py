import numpy as np
import pytest

from foveate.control.eptz.path_solver import RangeCost, SquareCost, solve, solve_banded


def cost_of(path, ranges, squares):
    total = sum(
        np.sum(weight * (np.diff(path, order) - target) ** 2) / 2 for order, weight, target in squares
    )
    for order, weight, low, high in ranges:
        values = np.diff(path, order)
        total += np.sum(weight * (np.maximum(low - values, 0) + np.maximum(values - high, 0)))
    return total


def test_the_banded_solution_is_that_of_the_whole_matrix():
    chance = np.random.default_rng(0)
    bands, values = chance.uniform(-1, 1, (4, 30)), chance.normal(size=30)
    bands[0] += 8
    below = sum(np.diag(bands[k, :-k], -k) for k in (1, 2, 3))
    expected = np.linalg.solve(np.diag(bands[0]) + below + below.T, values)
    solve_banded(bands, values)
    assert values == pytest.approx(expected)


def test_an_l1_cost_on_velocity_shortens_a_step_by_the_known_amount():
    step = np.repeat([0.0, 1.0], 10)
    path = solve(step, [RangeCost(1, 2.0)], [SquareCost(0, 1.0, step)])
    assert path == pytest.approx(np.repeat([0.2, 0.8], 10), abs=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_no_nearby_path_costs_less(seed):
    chance, count = np.random.default_rng(seed), 4 + 20 * seed
    wanted = chance.normal(size=count).cumsum()
    low = np.where(chance.random(count) < 0.3, -np.inf, wanted - 1)
    ranges = [
        RangeCost(0, 1e3, low, wanted + 1),
        *(RangeCost(order, chance.uniform(0, 9)) for order in (1, 2, 3)),
    ]
    squares = [SquareCost(0, 0.01, wanted), SquareCost(2, chance.uniform(0, 9))]
    path = solve(np.zeros(count), ranges, squares)
    assert (low - 1e-6 <= path).all() and (path <= wanted + 1 + 1e-6).all()
    for _ in range(100):
        nudge = np.zeros(count)
        nudge[slice(*sorted(chance.integers(count + 1, size=2)))] = chance.normal(0, 0.01)
        nudge = nudge.cumsum() / count if chance.random() < 0.5 else nudge
        assert cost_of(path + nudge, ranges, squares) > cost_of(path, ranges, squares) - 1e-4
