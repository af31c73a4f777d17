"""The two papers' equations in plain NumPy, over whole pictures, and scenes to try them on.

It shares no code with the product. A position is a pixel's (column, row), and `half` is (h_x, h_y).
"""

from typing import NamedTuple

import cv2
import numpy as np

from foveate.geometry.box import Box

SKIN, WALL = (120, 150, 205), (222, 232, 224)


def scene(*faces, size=(160, 120), colour=SKIN, wall=WALL, turn_deg=0, noise=5, seed=0):
    """A noisy wall, too pale to have a hue, with an ellipse of `colour` in each box."""
    image = np.full((size[1], size[0], 3), wall, np.uint8)
    for face in faces:
        x, y = Box(*face).centre
        cv2.ellipse(image, ((x - 0.5, y - 0.5), face[2:], turn_deg), colour, -1)
    grain = np.random.default_rng(seed).standard_normal(image.shape, np.float32) * noise
    return np.clip(image + grain, 0, 255).astype(np.uint8)


def walk(count, step=(3, 1), first=Box(30, 30, 29, 37), **options):  # noqa: B008
    """The pictures and the true boxes of a face that moves steadily."""
    boxes = [first.shifted(step[0] * number, step[1] * number) for number in range(count)]
    return [scene(box, seed=number, **options) for number, box in enumerate(boxes)], boxes


def rg_bins(image):
    blue, green, red = np.moveaxis(np.where(image.any(-1, keepdims=True), image, 1).astype(int), -1, 0)
    r, g = (np.minimum(128 * part // (red + green + blue), 127) for part in (red, green))
    return 128 * r + g


def _hsv(image, hues):
    blue, green, red = np.moveaxis(image.astype(int), -1, 0)
    value = image.max(-1).astype(int)
    chroma = value - image.min(-1)
    sixths = np.select(
        [value == red, value == green], [green - blue, blue - red + 2 * chroma], red - green + 4 * chroma
    )
    return hues * sixths // np.maximum(6 * chroma, 1) % hues, chroma, value


def hue_bins(image):
    hue, chroma, value = _hsv(image, 16)
    return np.where((value >= 32) & (8 * chroma >= value), hue, 16)


def hsv_bins(image):
    hue, chroma, value = _hsv(image, 32)
    return (32 * hue + np.minimum(32 * chroma // np.maximum(value, 1), 31)) * 16 + value // 16


def squared_distance(bins, at, half):
    v, u = np.indices(bins.shape)
    return ((u - at[0]) / half[0]) ** 2 + ((v - at[1]) / half[1]) ** 2


def rectangle(bins, at, half):
    v, u = np.indices(bins.shape)
    return (abs(u - at[0]) < half[0]) & (abs(v - at[1]) < half[1])


def histogram(bins, k, size=16384):
    counts = np.bincount(bins.ravel(), np.ravel(k), size)
    return counts / counts.sum()


def kernel_histogram(bins, at, half):
    """Comaniciu and Ramesh (3) to (6), with Epanechnikov's profile."""
    return histogram(bins, np.maximum(1 - squared_distance(bins, at, half), 0))


def bhattacharyya(p, q):
    return np.sqrt(p * q).sum()


def pixel_weights(p, q):
    """Comaniciu and Ramesh (9)."""
    return np.sqrt(np.divide(q, p, out=np.zeros_like(p), where=p > 0))


def centre_of(mass):
    v, u = np.indices(mass.shape)
    return np.array([(mass * u).sum(), (mass * v).sum()]) / mass.sum()


def nearest(point):
    return np.floor(np.asarray(point) + 0.5).astype(int)


class Top(NamedTuple):
    at: np.ndarray
    rho: float
    iterations: int
    halvings: int


def optimise_location(bins, q, y0, half):
    """Comaniciu and Ramesh, section 4, steps 1 to 5."""
    y0, halvings = np.array(y0), 0
    for iteration in range(1, 21):
        p = kernel_histogram(bins, y0, half)
        rho = bhattacharyya(p, q)
        mass = pixel_weights(p, q)[bins] * (squared_distance(bins, y0, half) < 1)
        y1 = nearest(centre_of(mass)) if mass.any() else y0
        while bhattacharyya(kernel_histogram(bins, y1, half), q) < rho:
            y1, halvings = y0 + np.trunc((y1 - y0) / 2).astype(int), halvings + 1
        if (y1 == y0).all():
            return Top(y0, rho, iteration, halvings)
        y0 = y1
    return Top(y0, bhattacharyya(kernel_histogram(bins, y0, half), q), 20, halvings)


def phi(image, at, half):
    """Section 5: the trimmed mean of the luminance gradient along the border's normal, brought to 0..1."""
    down, across = np.gradient(image @ (0.114, 0.587, 0.299))
    turns = np.arange(60) * 2 * np.pi / 60
    u, v = at[0] + nearest(half[0] * np.cos(turns)), at[1] + nearest(half[1] * np.sin(turns))
    normal = np.array([np.cos(turns) / half[0], np.sin(turns) / half[1]])
    normal /= np.linalg.norm(normal, axis=0)
    mean = np.sort(abs(across[v, u] * normal[0] + down[v, u] * normal[1]))[6:54].mean()
    return mean / (mean + 40)


def comaniciu_ramesh(images, box):
    """For each picture after the first: the box, ρ, φ, γ and the iterations."""
    at, half = np.floor(box.centre).astype(int), np.array([box.w, box.h]) / 2
    q = kernel_histogram(rg_bins(images[0]), at, half)
    chance = np.random.default_rng(0)
    for image in images[1:]:
        bins = rg_bins(image)
        halves = [half, *(half * (1 + change) for change in chance.uniform(-0.5, 0.5, 2))]
        first = optimise_location(bins, q, at, half)
        tops = [first, *(optimise_location(bins, q, first.at, other) for other in halves[1:])]
        phis = [phi(image, top.at, each) for top, each in zip(tops, halves, strict=True)]
        gammas = (np.array([top.rho for top in tops]) + phis) / 2
        best = gammas.argmax()
        at, half = tops[best].at, 0.9 * half + 0.1 * halves[best]
        iterations = sum(top.iterations for top in tops)
        yield Box.around(*(at + 0.5), *(2 * half)), tops[best].rho, phis[best], gammas[best], iterations


def ellipse(mass):
    """The upright box's sides, the axes and the orientation, from the central moments."""
    v, u = np.indices(mass.shape)
    covariance = np.cov([u.ravel(), v.ravel()], aweights=mass.ravel(), ddof=0)
    variances, directions = np.linalg.eigh(covariance)
    angle_deg = np.degrees(np.arctan(directions[1, 1] / directions[0, 1]))
    return 4 * np.sqrt(covariance.diagonal()), 4 * np.sqrt(variances[::-1]), angle_deg


def first_model(method, bins, at, half):
    if method == "camshift":
        return histogram(bins, rectangle(bins, at, half), 17) * (np.arange(17) < 16)
    q = kernel_histogram(bins, at, half)
    if method == "ratio":
        r = squared_distance(bins, at, half)
        o = histogram(bins, r * (r > 1) * rectangle(bins, at, 3 * half))
        return q * np.divide(o[o > 0].min(), o, out=np.ones_like(o), where=o > 0)
    return q


def artner(method, images, box, aspect, alpha_1=0.5):
    """For each picture after the first: the box, the axes, the orientation, the iterations and ρ."""
    to_bins = hue_bins if method == "camshift" else hsv_bins
    at, half = np.floor(box.centre).astype(int), np.array([box.w, box.h]) / 2
    first = half
    q = q_0 = first_model(method, to_bins(images[0]), at, half)
    for image in images[1:]:
        bins, visited, rho = to_bins(image), [], None
        while tuple(at) not in visited and len(visited) < 20:
            visited.append(tuple(at))
            window, weights = rectangle(bins, at, half), q
            if method == "candidate":
                p = kernel_histogram(bins, at, 0.7 * half)
                weights, rho = pixel_weights(p, q), bhattacharyya(p, q)
            centre = centre_of(weights[bins] * window)
            at = nearest(centre)
        if method == "candidate":
            alpha_2 = (1 - alpha_1) * rho
            q = alpha_1 * q_0 + alpha_2 * q + (1 - alpha_1 - alpha_2) * p
        mass = q[bins] * window
        half = np.sqrt(mass.sum() / mass.max()) * np.array([1, aspect])
        sides, axes, angle_deg = ellipse(mass)
        if method != "camshift":
            half, sides = np.clip(half, first, 2 * first), np.maximum(sides, 2 * first)
        yield Box.around(*(centre + 0.5), *sides), axes, angle_deg, len(visited), rho
