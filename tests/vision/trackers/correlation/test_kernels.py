"""Each kernel computes what a plain NumPy version of its equation does."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from foveate.vision.trackers.correlation import colour, features, mean_shift
from foveate.vision.trackers.correlation import correlation_filter as linear
from foveate.vision.trackers.correlation.features import CELL_PX, CHANNELS, COLOUR_BINS, DIRECTIONS, LEVELS

ROWS, COLUMNS = 7, 9


@pytest.fixture
def chance():
    return np.random.default_rng(0)


@pytest.fixture
def image(chance):
    return chance.integers(0, 256, (ROWS * CELL_PX, COLUMNS * CELL_PX, 3), np.uint8)


def floats(chance, *shape):
    return chance.random(shape, np.float32)


def cell_means(plane):
    return plane.reshape(ROWS, CELL_PX, COLUMNS, CELL_PX).mean((1, 3))


def luma_and_hues(image):
    luma = image @ [0.2, 0.5, 0.3]
    return luma, *((image[..., channel] - luma) / (luma + features.DARK) for channel in (0, 2))


def smoothed(grid):
    return np.einsum(
        "yxji,j,i->yx", sliding_window_view(np.pad(grid, 1, "edge"), (3, 3)), *[[0.25, 0.5, 0.25]] * 2
    )


def test_colours_are_binned_and_looked_up(chance, image):
    likelihood = floats(chance, COLOUR_BINS)
    luma, *hues = luma_and_hues(image)
    blue, red = (
        np.clip(hue * features.HUE_LEVELS + LEVELS / 2 + 0.5, 0, LEVELS - 1).astype(int) for hue in hues
    )
    cells, bins = features.describe_colours(image, likelihood)
    # Rounding may put a pixel on the other side of a bin's edge.
    assert (bins == (np.sqrt(luma).astype(int) * LEVELS + blue) * LEVELS + red).mean() > 0.99
    assert np.allclose(cells, cell_means(likelihood[bins]))


def test_every_extreme_colour_has_a_bin():
    corners = np.array([[[b, g, r] for b in (0, 255) for g in (0, 255) for r in (0, 255)]], np.uint8)
    _, bins = features.describe_colours(corners.repeat(3, 0).repeat(3, 1), np.zeros(COLOUR_BINS, np.float32))
    assert bins.max() < COLOUR_BINS
    assert len(np.unique(bins)) == 8


def test_the_channels_are_normalised_histograms_of_edges(chance, image):
    luma, blue, red = luma_and_hues(image)
    gx, gy = luma[1:-1, 2:] - luma[1:-1, :-2], luma[2:, 1:-1] - luma[:-2, 1:-1]
    apart = np.arctan2(gy, gx)[..., None] / (2 * np.pi) * DIRECTIONS - np.arange(DIRECTIONS)
    shares = np.maximum(1 - abs((apart + DIRECTIONS / 2) % DIRECTIONS - DIRECTIONS / 2), 0)
    down, across = (
        np.maximum(1 - abs((np.arange(1, n * CELL_PX - 1)[:, None] + 0.5) / CELL_PX - np.arange(n) - 0.5), 0)
        for n in (ROWS, COLUMNS)
    )
    votes = np.einsum("yx,yxd,yj,xi->jid", np.hypot(gx, gy), shares, down, across, optimize=True) / CELL_PX**2
    one, other = np.split(votes, 2, axis=2)
    scale = (smoothed(((one + other) ** 2).sum(2)) + features.NOISE_ENERGY) ** -0.5
    one, other, cap = one * scale[..., None], other * scale[..., None], features.EDGE_CAP

    cells, likelihood, _ = features.describe(image, floats(chance, COLOUR_BINS))
    expected = [
        np.minimum(one + other, cap) - features.EDGE_MEAN,
        (np.minimum(one, cap) - np.minimum(other, cap)) * features.SIGN_GAIN,
        (cell_means(luma) - smoothed(cell_means(luma))) * scale,
        cell_means(blue),
        cell_means(red),
        (likelihood - features.LIKELIHOOD_MEAN) * features.LIKELIHOOD_GAIN,
    ]
    assert abs(cells - np.dstack(expected)).max() < 0.02


@pytest.mark.parametrize("tall", [3, 4, 5, ROWS])
def test_the_filters_response_is_a_correlation(chance, tall):
    cells, weights = floats(chance, ROWS, COLUMNS, CHANNELS), floats(chance, tall, 4, CHANNELS)
    windows = sliding_window_view(cells, weights.shape)[:, :, 0]
    assert np.allclose(linear.correlate(cells, weights), np.tensordot(windows, weights, 3), rtol=1e-4)


def test_training_is_a_masked_gradient_step_with_an_exact_line_search(chance):
    cells = floats(chance, 12, 13, CHANNELS) - 0.5
    weights, mask = (floats(chance, 4, 5, CHANNELS) - 0.5) / 10, floats(chance, 4, 5, CHANNELS)
    windows, answers = sliding_window_view(cells, weights.shape)[:, :, 0], linear.correlate(cells, weights)
    ys, xs = np.indices(answers.shape)
    exponent = ((xs - 4.3) ** 2 + (ys - 3.6) ** 2) / (2 * linear.PEAK_CELLS**2)
    on_peak = exponent < linear.PEAK_EXTENT
    errors = np.where(on_peak, np.exp(-exponent), linear.MARGIN) - answers
    wrong = on_peak | (errors < 0)
    step = mask * np.tensordot(errors[wrong], windows[wrong], 1)
    change = np.tensordot(windows[wrong], step, 3)
    expected = weights + 0.7 * step * (change @ errors[wrong]) / (change @ change)

    linear.train(weights, mask, cells, answers, 4.3, 3.6, 0.7)
    assert np.allclose(weights, expected, atol=1e-5)


@pytest.mark.parametrize("cx", [20.0, 3.0])
def test_the_colour_model_is_the_target_over_target_and_surround(chance, cx):
    bins, model = chance.integers(0, 30, (40, 44), np.uint16), floats(chance, 3, COLOUR_BINS) / 30
    ys, xs = np.indices(bins.shape)
    r = ((xs + 0.5 - cx) / 10) ** 2 + ((ys + 0.5 - 20) / 20) ** 2
    used = ((xs + ys) % 2 == 0) & (xs < int(cx + 10 * colour.SURROUND_TO))
    q, o = (
        0.75 * old + 0.25 * np.bincount(bins[used], weight[used], COLOUR_BINS) / weight[used].sum()
        for old, weight in zip(model, (np.maximum(1 - r, 0), r > colour.SURROUND_FROM), strict=False)
    )
    colour.learn_colours(model, bins, cx, 20.0, 10.0, 20.0, 0.25)
    assert np.allclose(model, [q, o, q / (q + o + colour.UNSEEN)], atol=1e-5)


def test_the_density_is_a_separable_correlation(chance):
    cells, down, across = floats(chance, 10, 12), floats(chance, 3), floats(chance, 5)
    expected = np.einsum("yxji,j,i->yx", sliding_window_view(cells, (3, 5)), down, across)
    assert np.allclose(colour.density(cells, down, across), expected, atol=1e-5)


def hill(x, y, height=1.0):
    ys, xs = np.indices((13, 13))
    return (height * np.exp(-((xs - x) ** 2 + (ys - y) ** 2) / 3)).astype(np.float32)


@pytest.mark.parametrize("x", np.linspace(5.5, 6.5, 7))
def test_mean_shift_ends_at_the_weighted_mean_which_is_the_top_of_the_hill(x):
    heights = hill(x, 4.3)
    found_x, found_y, steps = mean_shift.mean_shift(heights, 6, 4)
    ys, xs = np.indices(heights.shape)
    near = np.exp(-((xs - found_x) ** 2 + (ys - found_y) ** 2) / (2 * mean_shift.BANDWIDTH_CELLS**2))
    weights = near * np.maximum(heights - mean_shift.FLOOR * heights[4, 6], 0) ** 2
    mean = np.average(xs, weights=weights), np.average(ys, weights=weights)
    assert (found_x, found_y) == pytest.approx(mean, abs=mean_shift.SETTLED_CELLS)
    assert (found_x, found_y) == pytest.approx((x, 4.3), abs=0.05)
    assert steps < mean_shift.MAX_STEPS


@pytest.mark.parametrize(("far_shape", "far_colour", "dx"), [(1.1, 0.0, 0), (2.0, 0.0, 5), (1.1, 1.0, 5)])
def test_a_far_mode_must_be_clearly_better_in_shape_or_colour(far_shape, far_colour, dx):
    found = mean_shift.best_mode(hill(6, 6) + hill(11, 6, far_shape), hill(11, 6, far_colour), 0.5, 6.0)
    assert found[:2] == pytest.approx((dx, 0), abs=0.1)


@pytest.mark.parametrize("level", [0.0, 0.4, -1.0])
def test_on_a_flat_map_nothing_moves(level):
    flat = np.full((13, 13), level, np.float32)
    assert mean_shift.best_mode(flat, flat, 0.5, 8.0)[:2] == pytest.approx((0, 0))
