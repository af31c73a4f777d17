"""How the camera turned or zoomed between two pictures, from corners that are found in both.

Points are in pixels from the picture's middle, with y upwards.
"""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from foveate.video.convert import to_grey
from foveate.video.frame import Frame, Pixels

Floats = NDArray[np.float64]

WIDTH_PX = 320
"""Pictures are shrunk to this, which is quick and still resolves a fiftieth of a pixel."""
FEWEST_CORNERS = 12

_MOST_CORNERS = 90
_WEAKEST_CORNER = 2e-4
"""In OpenCV's measure. Sensor noise stays below it."""
_AGREEMENT_PX = 0.8
_FAR_AGREEMENT_PX = 5.0
"""Over a long turn, distortion takes points this far from any homography."""
_WINDOW = _SURROUNDINGS = 15, 15
_ECC_UNTIL = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-4
_MIN_CORRELATION = 0.85
_NO_MASK: Any = None
"""OpenCV wants None, which its type stubs do not allow."""


def shrink(frame: Frame) -> Pixels:
    """Only the picture's detail, with square pixels.

    Softening makes shifts of a fraction of a pixel measure true. Taking out the surroundings' brightness
    keeps automatic exposure from looking like motion.
    """
    height = max(round(WIDTH_PX * frame.height / (frame.width * frame.pixel_aspect)), 1)
    soft = cv2.GaussianBlur(to_grey(frame, WIDTH_PX, height), (5, 5), 0.9)
    return np.asarray(cv2.addWeighted(soft, 1, cv2.blur(soft, _SURROUNDINGS), -1, 128), np.uint8)


def _middle(picture: NDArray[np.generic]) -> Floats:
    return np.array([(side - 1) / 2 for side in picture.shape[::-1]])


def corners_of(picture: Pixels) -> Floats:
    found, strengths = cv2.goodFeaturesToTrackWithQuality(
        picture, _MOST_CORNERS, 0.005, 14, _NO_MASK, blockSize=5
    )
    if found is None:
        return np.empty((0, 2))
    strong = found.reshape(-1, 2)[strengths.ravel() > _WEAKEST_CORNER]
    return np.asarray((strong - _middle(picture)) * (1, -1))


def richest_spots(picture: Pixels) -> list[Floats]:
    """Two points to zoom in on, with detail close by and all around, and rather near the middle."""
    # Much faint detail serves better than one harsh corner.
    detail = np.sqrt(cv2.cornerMinEigenVal(picture, 3).clip(0, 10 * _WEAKEST_CORNER))
    richness = cv2.GaussianBlur(detail, (0, 0), 4) * cv2.GaussianBlur(detail, (0, 0), 16)
    y, x = np.indices(picture.shape)
    offsets = (np.stack([x, y], -1) - _middle(picture)) * (1, -1)
    richness *= (1 - ((offsets / _middle(picture)) ** 2).sum(-1)).clip(0)
    spots = []
    for _ in range(2):
        spots.append(offsets.reshape(-1, 2)[richness.argmax()])
        richness *= np.linalg.norm(offsets - spots[-1], axis=-1) > WIDTH_PX / 8
    return spots


class FlowMatch(NamedTuple):
    before: Floats
    after: Floats

    @property
    def reach_px(self) -> float:
        """How far the points that moved most have moved."""
        return float(np.abs(self.after - self.before).max())

    def undistorted(self, strength: float) -> "FlowMatch":
        """As a pinhole camera would have seen it, by the division model (Fitzgibbon, 2001).

        `strength` is the share by which the lens draws the middle of the picture's sides inwards.
        """
        before, after = (
            points / (1 - strength * (points**2).sum(1, keepdims=True) / (WIDTH_PX / 2) ** 2)
            for points in self
        )
        return FlowMatch(before, after)

    def log_scale(self) -> float:
        fit, _ = cv2.estimateAffinePartial2D(self.before, self.after, method=cv2.LMEDS)
        return float(np.log(np.hypot(fit[0, 0], fit[1, 0])))

    def rotation(self, focal_px: float) -> tuple[Floats, float]:
        """The camera's turn in degrees (right, up and roll), and the typical misfit in pixels.

        The second and third pass drop what fits worst, which is whatever moves by itself.
        """
        before, after = (rays_of(points, focal_px) for points in self)
        kept = np.ones(len(before), bool)
        for _ in range(3):
            turn = best_rotation(before[kept], after[kept])
            residual = np.linalg.norm(before - after @ turn.T, axis=1)
            kept = residual <= 2 * np.sort(residual)[len(residual) // 2]
        about_x, about_y, about_z = np.degrees(cv2.Rodrigues(turn)[0].ravel())
        return np.array([about_y, -about_x, about_z]), float(residual[kept].mean() * focal_px)


def best_rotation(before: Floats, after: Floats) -> Floats:
    """Kabsch's fit: the matrix that turns the rays `after` most nearly onto those `before`."""
    u, _, vt = np.linalg.svd(before.T @ after)
    return np.asarray(u @ vt)


def rays_of(points: Floats, focal_px: float) -> Floats:
    rays = np.column_stack([points, np.full(len(points), focal_px)])
    units: Floats = rays / np.linalg.norm(rays, axis=1, keepdims=True)
    return units


def growth_of_edges(before: Pixels, after: Pixels, guess: float) -> float | None:
    """The log of how much a picture grew. Close up, a scene often has edges left but no corners."""
    if before.shape != after.shape:
        return None
    old, new = (np.asarray(cv2.pyrDown(picture), np.float32) for picture in (before, after))
    start = cv2.getRotationMatrix2D(tuple(_middle(old)), 0, math.exp(guess)).astype(np.float32)
    try:
        correlation, warp = cv2.findTransformECC(old, new, start, cv2.MOTION_AFFINE, _ECC_UNTIL, _NO_MASK, 1)
    except cv2.error:  # It says so when it does not converge.
        return None
    across, down = float(warp[0, 0]), float(warp[1, 1])
    return (
        math.log((across + down) / 2)
        if correlation > _MIN_CORRELATION and abs(across - down) < 0.01 * across
        else None
    )


def follow(
    key: Pixels, corners: Floats, picture: Pixels, guess: Floats, agreement_px: float = _AGREEMENT_PX
) -> FlowMatch | None:
    """Find the `corners` of `key` in `picture`, starting from a guess of their places."""
    middle = _middle(key)
    inside = (np.abs(guess) < middle - 4).all(1)
    if picture.shape != key.shape or inside.sum() < FEWEST_CORNERS:
        return None
    start, guessed = ((points[inside] * (1, -1) + middle).astype(np.float32) for points in (corners, guess))
    end, status, _ = cv2.calcOpticalFlowPyrLK(
        key, picture, start, guessed, winSize=_WINDOW, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    found = status.ravel().astype(bool)
    if found.sum() < FEWEST_CORNERS:
        return None
    before, after = corners[inside][found], (end[found] - middle) * (1, -1)
    _, agreed = cv2.findHomography(before, after, cv2.RANSAC, agreement_px, maxIters=200)
    if agreed is None or agreed.sum() < max(FEWEST_CORNERS, 0.35 * inside.sum()):
        return None
    kept = agreed.ravel().astype(bool)
    return FlowMatch(before[kept], after[kept])


def follow_far(first: Pixels, last: Pixels, homography: Floats) -> FlowMatch | None:
    """Match pictures that are far apart, through a rough homography between their points.

    The last is warped onto the first, since a patch that has crossed the picture has changed its shape.
    """
    if first.shape != last.shape or not len(corners := corners_of(first)):
        return None
    middle = _middle(first)
    to_pixels = np.array([[1, 0, middle[0]], [0, -1, middle[1]], [0, 0, 1]])
    warp = to_pixels @ homography @ np.linalg.inv(to_pixels)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    warped = np.asarray(
        cv2.warpPerspective(last, warp, first.shape[::-1], None, flags, borderValue=(128,)), np.uint8
    )

    def in_last(points: Floats) -> Floats:
        return np.asarray(cv2.perspectiveTransform(points[None], homography)[0], np.float64)

    shared = corners[(np.maximum(np.abs(corners), np.abs(in_last(corners))) < middle - _WINDOW[0] / 2).all(1)]
    match = follow(first, shared, warped, shared, _FAR_AGREEMENT_PX)
    return match and FlowMatch(match.before, in_last(match.after))
