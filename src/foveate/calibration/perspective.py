"""The lens's focal length, and so true degrees, from how a turn changes the picture's perspective.

A turn moves a picture's edges faster than its middle, and the wider the lens, the more so. Barrel distortion
slows the sides, and would pass for a narrower lens. It slows the top and bottom too, which tells the two
apart. Pictures taken at rest are compared, so that neither blur nor a rolling shutter enters.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from foveate.calibration.optical_flow import WIDTH_PX, Floats, FlowMatch, best_rotation, rays_of
from foveate.geometry.view import focal_px

VIEWS_DEG = 8, 140
"""The narrowest and the widest lens that is believed."""

_DISTORTIONS = -0.05, 0.3
_ITERATIONS = 25
_LARGEST_STEP = 0.3
_NUDGE = 1e-4
_LEAST_NOISE_PX = 0.02


class LensFit(NamedTuple):
    focal_px: float
    """At the picture's centre."""
    distortion: float
    """As `FlowMatch.undistorted` takes it."""
    sigma: float
    """The share by which the focal length may be wrong."""


def _misfits_px(matches: Sequence[FlowMatch], lens: Floats, weights: list[Floats]) -> list[Floats]:
    """For each match, how far its points are from where the best turn would put them."""
    focal, misfits = math.exp(lens[0]), []
    for match, weight in zip(matches, weights, strict=True):
        before, after = match.undistorted(lens[1])
        rays = rays_of(before, focal), rays_of(after, focal)
        turned = rays[1] @ best_rotation(rays[0] * weight[:, None], rays[1]).T
        # Back in the distorted picture's pixels, or shrinking all points would pass for a better fit.
        shrink = 1 - lens[1] * (match.before**2).sum(1, keepdims=True) / (WIDTH_PX / 2) ** 2
        misfits.append((turned[:, :2] / turned[:, 2:] * focal - before) * shrink)
    return misfits


def fit_lens(matches: Sequence[FlowMatch], guess_px: float) -> LensFit:
    """By Gauss-Newton with Cauchy weights, on the log of the focal length and the distortion."""
    lens = np.array([math.log(guess_px), 0.0])
    lowest, highest = (
        (math.log(focal_px(view_deg, WIDTH_PX)), distortion)
        for view_deg, distortion in zip(VIEWS_DEG[::-1], _DISTORTIONS, strict=True)
    )
    weights = [np.ones(len(match.before)) for match in matches]
    for _ in range(_ITERATIONS):
        distances = [np.linalg.norm(each, axis=1) for each in _misfits_px(matches, lens, weights)]
        noise_px = max(float(np.median(np.concatenate(distances))), _LEAST_NOISE_PX)
        weights = [1 / (1 + (each / (2 * noise_px)) ** 2) ** 2 for each in distances]
        roots = np.sqrt(np.concatenate(weights))[:, None]
        here, *nudged = (
            (np.concatenate(_misfits_px(matches, lens + nudge, weights)) * roots).ravel()
            for nudge in (np.zeros(2), *np.eye(2) * _NUDGE)
        )
        slopes = (np.array(nudged) - here).T / _NUDGE
        covariance = np.linalg.inv(slopes.T @ slopes + 1e-9 * np.eye(2))
        step = -covariance @ slopes.T @ here
        lens = np.clip(lens + step / max(np.abs(step).max() / _LARGEST_STEP, 1), lowest, highest)
    at_a_bound = not lowest[0] < lens[0] < highest[0]
    sigma = math.inf if at_a_bound else noise_px * math.sqrt(covariance[0, 0])
    return LensFit(math.exp(lens[0]), float(lens[1]), sigma)


def chained(matches: Sequence[FlowMatch]) -> Floats:
    """The homography from the first picture of successive matches to the last."""
    whole = np.eye(3)
    for match in matches:
        step, _ = cv2.findHomography(match.before, match.after)
        whole = whole if step is None else step @ whole
    return whole
