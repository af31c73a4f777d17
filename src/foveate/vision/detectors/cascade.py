"""Finds faces with the Haar cascades that OpenCV embeds, and so without any download.

A coarse scan with most of one cascade proposes faces. Three cascades then examine each closely: they were
trained apart, and are seldom fooled by the same thing.
"""

import math
from collections.abc import Iterable
from statistics import fmean, geometric_mean
from typing import Literal

import cv2
from cv2.typing import MatLike

from foveate.geometry.box import Box
from foveate.video.convert import to_grey
from foveate.video.frame import Frame
from foveate.vision import thresholds
from foveate.vision.detector import NEAR_SPAN
from foveate.vision.detectors.haar import Cascade, load, scan
from foveate.vision.detectors.nms import group, in_frame, mean_box
from foveate.vision.detectors.preprocess import close_up, overview
from foveate.vision.tracker import Detection

SEARCH_PIXELS = 480 * 270
"""A whole frame is shrunk to this area, which bounds the cost of a search."""
SEARCH_STEP = 1.25
"""From one size of window to the next."""
PROPOSAL_STAGES = 17
"""Of 22. The coarse scan seldom hits a face squarely enough to pass them all."""
MAX_PROPOSALS, MAX_NEAR_PROPOSALS = 60, 3

NEAR_FACE_PX = 26
NEAR_WINDOWS_PX = (21, 25, 30, 36)
CROP_PX, CROP_WINDOW_PX = 40, 26
CROP_WINDOWS_PX = (21.5, 24, 27, 30, 33.5)
"""A proposal is examined in a crop of its own, at every pixel and these sizes."""
CORE = slice(CROP_PX // 4, -CROP_PX // 4)
"""Eyes, nose and mouth, without the background."""
SHARPEN_GAIN, SHARPEN_PX = 1.5, 2.0
"""Sharpened and equalised, faces with glasses or in flat light get more hits, and other things fewer."""
TILTS_DEG = (12, -12)
TILT_HITS = 4
"""The cascades know upright faces. One with this many hits, yet too few, is examined tilted as well."""
FACE_IN_WINDOW = 0.85, 1.06
"""A face's width and height, over the side of the square window that a cascade finds it in."""

HALF_SCORE_HITS = 2.5
"""A face on which each cascade has this many windows scores 0.5."""
DECISIVE_HITS = 24
"""With so many from the first cascade, the others are not asked."""
FULL_CONTRAST = 0.16
"""Standard deviation over mean, which skin tone leaves alone. Fainter patterns count for less."""
NEAR_THRESHOLD = 0.45
"""Where a face is expected, weaker evidence will do."""


class CascadeDetector:
    name = "cascade"

    def __init__(self, threshold: float = thresholds.DETECTION["cascade"]) -> None:
        self._first, self._second, self._third = map(
            load, ("frontalface_alt", "frontalface_default", "frontalface_alt2")
        )
        self._threshold = threshold

    def search(self, frame: Frame, region: Box | None = None) -> list[Detection]:
        grey, shown = overview(frame, region, SEARCH_PIXELS, to_grey)
        smallest = self._first.side_px
        count = math.ceil(math.log(min(grey.shape) / smallest, SEARCH_STEP))
        sizes = [smallest * SEARCH_STEP**k for k in range(count)]
        return self._faces(grey, shown, sizes, MAX_PROPOSALS, self._threshold)

    def near(self, frame: Frame, box: Box, span: float = NEAR_SPAN) -> list[Detection]:
        image, shown = close_up(frame, box, span, round(span * NEAR_FACE_PX))
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        return self._faces(grey, shown, NEAR_WINDOWS_PX, MAX_NEAR_PROPOSALS, NEAR_THRESHOLD)

    def _faces(
        self, grey: MatLike, shown: Box, sizes: Iterable[float], most: int, threshold: float
    ) -> list[Detection]:
        height, width = grey.shape
        hits = [Detection(Box(*hit), 1.0) for hit in _hits(self._first, grey, sizes, 2, PROPOSAL_STAGES)]
        faces: list[Detection] = []
        for members in sorted(group(hits), key=len, reverse=True)[:most]:
            window = mean_box(members)
            if all(face.box.shared_area(window) < window.area / 2 for face in faces):
                faces += filter(None, [self._examine(grey, window, threshold)])
        return [Detection(in_frame(box, shown, width, height), score) for (box, score), *_ in group(faces)]

    def _examine(self, grey: MatLike, window: Box, threshold: float) -> Detection | None:
        needed = HALF_SCORE_HITS * threshold / max(1 - threshold, 1e-6)
        hits, box = self._evidence(grey, window, 0, min(needed, TILT_HITS))
        if TILT_HITS <= hits < needed:
            hits, box = max((hits, box), *(self._evidence(grey, box, tilt, needed) for tilt in TILTS_DEG))
        if hits < needed or not hits:
            return None
        wide, tall = FACE_IN_WINDOW
        return Detection(Box.around(*box.centre, box.w * wide, box.h * tall), hits / (hits + HALF_SCORE_HITS))

    def _evidence(self, grey: MatLike, window: Box, tilt_deg: float, needed: float) -> tuple[float, Box]:
        """The geometric mean of the cascades' numbers of hits, and the window that they centre on.

        It is 0 once a cascade has under half of what is `needed`.
        """
        (cx, cy), scale = window.centre, CROP_WINDOW_PX / window.w
        # At twice the size and then halved, since a warp alone skips pixels.
        warp = cv2.getRotationMatrix2D((cx - 0.5, cy - 0.5), tilt_deg, 2 * scale)
        warp[0, 2], warp[1, 2] = warp[0, 2] + CROP_PX - cx, warp[1, 2] + CROP_PX - cy
        crop = cv2.resize(
            cv2.warpAffine(grey, warp, (2 * CROP_PX,) * 2, borderMode=cv2.BORDER_REPLICATE), (CROP_PX,) * 2
        )
        mean, deviation = cv2.meanStdDev(crop[CORE, CORE])
        weight = min(deviation.item() / max(mean.item(), 1) / FULL_CONTRAST, 1.0)
        blurred = cv2.GaussianBlur(crop, (0, 0), SHARPEN_PX)
        crop = cv2.equalizeHist(cv2.addWeighted(crop, 1 + SHARPEN_GAIN, blurred, -SHARPEN_GAIN, 0))
        found = []
        for cascade, image in (self._first, crop), (self._second, crop), (self._third, cv2.flip(crop, 1)):
            found.append(_hits(cascade, image, CROP_WINDOWS_PX, 1))
            if len(found[-1]) * weight <= needed / 2:
                return 0.0, window
            if len(found[0]) * weight >= DECISIVE_HITS:
                break
        if not tilt_deg:
            middle = Box(*map(fmean, zip(*found[0], strict=True)))
            window = in_frame(middle, window.scaled(CROP_PX / CROP_WINDOW_PX), CROP_PX, CROP_PX)
        return weight * geometric_mean(map(len, found)), window


def _hits(
    cascade: Cascade,
    grey: MatLike,
    sizes_px: Iterable[float],
    step_px: Literal[1, 2],
    stages: int | None = None,
) -> list[tuple[float, float, float, float]]:
    """The windows of these sizes that pass. The picture is shrunk for each, and `step_px` counts there."""
    (height, width), side = grey.shape, cascade.side_px
    hits = []
    source = grey
    for size in sizes_px:
        columns, rows = round(width * side / size), round(height * side / size)
        if min(columns, rows) < side:
            break
        level = cv2.resize(source, (columns, rows))
        if source.shape[1] > 1.5 * columns:
            source = level  # Shrinking by more than two would skip pixels.
        across, down = width / columns, height / rows
        hits += [
            (x * across, y * down, side * across, side * down)
            for x, y in scan(cascade, level, step_px, stages)
        ]
    return hits
