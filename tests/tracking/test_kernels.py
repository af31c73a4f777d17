from itertools import permutations

import numpy as np
import pytest

from foveate.geometry.box import Box
from foveate.tracking import template
from foveate.tracking.assignment import best_pairs
from foveate.tracking.occlusion import as_bodies
from foveate.tracking.reid import STRIPES, Gallery, signature_of
from support.walkers import BLUE, RED, Street, Walker


@pytest.mark.parametrize("seed", range(10))
def test_the_assignment_gains_as_much_as_the_best_of_all(seed):
    gains = np.random.default_rng(seed).normal(size=(3, 5))
    best = max(np.maximum(gains[range(3), order], 0).sum() for order in permutations(range(5), 3))
    for matrix in gains, gains.T:
        assert sum(matrix[pair] for pair in best_pairs(matrix)) == pytest.approx(best)


def test_the_correlation_is_the_weighted_covariance_over_the_deviations():
    window = np.random.default_rng(0).integers(0, 256, (template.ROWS + 2, template.COLUMNS + 3, 3), np.uint8)
    pixels = window[1:-1, 2:-1].copy()
    found = template._correlations(pixels, window, template._WEIGHTS)
    for down, across in np.ndindex(3, 4):
        part = window[down : down + template.ROWS, across : across + template.COLUMNS]
        moments = np.cov(pixels.ravel(), part.ravel(), aweights=template._WEIGHTS.ravel(), ddof=0)
        expected = moments[0, 1] / np.sqrt((moments.diagonal() + template._NOISE).prod())
        assert found[down, across] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("step_px", [-9, 0, 2, 14])
def test_a_template_finds_a_step_to_within_a_pixel(step_px):
    walker = Walker(RED, lambda t: 200 + step_px * t)
    street = Street(walker)
    shift = template.Template(street.shoot(0), walker.body(0)).find(street.shoot(1), 0, 0)
    assert shift[:2] == pytest.approx((step_px, 0), abs=1)


def test_a_signature_leaves_out_whoever_stands_in_front():
    behind, front = Walker(RED, lambda t: 200), Walker(BLUE, lambda t: 228 if t else None, top=110)
    street, body = Street(behind, front), behind.body(0)
    gallery = Gallery(signature_of(street.shoot(0), body), 0)
    frame = street.shoot(1)
    masked = signature_of(frame, body, None, as_bodies([body, front.body(1)]))
    assert (masked[:STRIPES] ** 2).sum(axis=1) == pytest.approx(1, abs=1e-4)
    alone, mixed, other = gallery.log_odds(
        [masked, signature_of(frame, body), signature_of(frame, front.body(1))]
    )
    assert alone > mixed > other


def test_signatures_with_no_part_in_common_say_nothing():
    frame, box = Street().shoot(0), Box(50, 50, 40, 40)
    assert Gallery(signature_of(frame, box), 0).log_odds([signature_of(frame, None, box)]) == [0]
