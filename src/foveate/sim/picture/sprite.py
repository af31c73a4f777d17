"""Flat cut-outs with soft edges, and how one is laid over a YUV picture."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from foveate.sim.picture.view import Matrix
from foveate.video.frame import Pixels

Planes = tuple[Pixels, Pixels, Pixels]

# From premultiplied BGRA to premultiplied BT.601 Y, U and V, and alpha.
_TO_YUVA = (
    np.array([[25, 128.5, 65.5, 16], [112, -74.2, -37.8, 128], [-18.2, -93.8, 112, 128], [0, 0, 0, 255]])
    / 255
)
_LUMA_FROM_CHROMA = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])
_CHROMA_FROM_LUMA = np.linalg.inv(_LUMA_FROM_CHROMA)


def for_chroma(homography: Matrix) -> Matrix:
    """The mapping between two luma planes, restated between their half-size chroma planes."""
    return np.asarray(_CHROMA_FROM_LUMA @ homography @ _LUMA_FROM_CHROMA)


def motion_blur(plane: Pixels, dx_px: float, dy_px: float) -> None:
    """A box blur, in place. The kernel's sides are odd, so that nothing shifts."""
    kernel = int(abs(dx_px)) | 1, int(abs(dy_px)) | 1
    if kernel != (1, 1):
        cv2.blur(plane, kernel, dst=plane)


class Sprite(NamedTuple):
    luma: Pixels
    alpha: Pixels
    u: Pixels
    v: Pixels
    chroma_alpha: Pixels
    to_plane: Matrix
    """From the sprite's pixels to (right, up, 1) in metres."""
    corners: Matrix

    @classmethod
    def from_bgra(cls, image: Pixels, to_plane: Matrix) -> "Sprite":
        """Cut a premultiplied drawing down to the part that shows."""
        x, y, w, h = cv2.boundingRect(image[:, :, 3].copy())
        padded = cv2.copyMakeBorder(
            image[y : y + h, x : x + w], 2, 2 + h % 2, 2, 2 + w % 2, cv2.BORDER_CONSTANT
        )
        luma, u, v, alpha = (np.asarray(p, np.uint8) for p in cv2.split(cv2.transform(padded, _TO_YUVA)))
        u, v, half = (
            np.asarray(cv2.resize(p, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
            for p in (u, v, alpha)
        )
        to_plane = to_plane @ np.array([[1, 0, x - 2], [0, 1, y - 2], [0, 0, 1]])
        h, w = luma.shape
        return cls(luma, alpha, u, v, half, to_plane, np.array([[0, w, w, 0], [0, 0, h, h], [1, 1, 1, 1.0]]))

    def cover(self, right_m: Matrix, up_m: Matrix) -> Matrix:
        """How opaque the sprite is, from 0 to 1, at points of its plane."""
        x = np.rint((right_m - self.to_plane[0, 2]) / self.to_plane[0, 0]).astype(int)
        y = np.rint((up_m - self.to_plane[1, 2]) / self.to_plane[1, 1]).astype(int)
        h, w = self.alpha.shape
        return np.asarray(self.alpha[y.clip(0, h - 1), x.clip(0, w - 1)] / 255)

    def draw(self, planes: Planes, plane_to_picture: Matrix, blur_px: tuple[float, float]) -> None:
        homography = plane_to_picture @ self.to_plane
        xs, ys, depths = (homography @ self.corners).tolist()
        if min(depths) <= 0:
            return
        height, width = planes[0].shape
        left, right = _span([x / z for x, z in zip(xs, depths, strict=True)], blur_px[0], width)
        top, bottom = _span([y / z for y, z in zip(ys, depths, strict=True)], blur_px[1], height)
        if left >= right or top >= bottom:
            return
        homography = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1.0]]) @ homography
        clear = ~_warped(self.alpha, homography, (right - left, bottom - top), blur_px)
        _blend(planes[0][top:bottom, left:right], self.luma, homography, clear, blur_px)
        homography, blur_px = for_chroma(homography), (blur_px[0] / 2, blur_px[1] / 2)
        clear = ~_warped(self.chroma_alpha, homography, ((right - left) // 2, (bottom - top) // 2), blur_px)
        for plane, source in ((planes[1], self.u), (planes[2], self.v)):
            _blend(plane[top // 2 : bottom // 2, left // 2 : right // 2], source, homography, clear, blur_px)


def _span(places: list[float], blur_px: float, size: int) -> tuple[int, int]:
    margin = abs(blur_px) / 2 + 1
    first, last = min(places) - margin, max(places) + margin
    return max(math.floor(first / 2) * 2, 0), min(math.ceil(last / 2) * 2, size)


def _warped(
    source: Pixels, homography: Matrix, size: tuple[int, int], blur_px: tuple[float, float]
) -> Pixels:
    warped = np.asarray(cv2.warpPerspective(source, homography, size), np.uint8)
    motion_blur(warped, *blur_px)
    return warped


def _blend(
    under: Pixels, source: Pixels, homography: Matrix, clear: Pixels, blur_px: tuple[float, float]
) -> None:
    over = _warped(source, homography, (clear.shape[1], clear.shape[0]), blur_px)
    cv2.add(cv2.multiply(under, clear, scale=1 / 255), over, dst=under)
