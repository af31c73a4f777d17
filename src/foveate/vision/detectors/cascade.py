"""The Haar cascades that OpenCV embeds, so that faces are found without any download."""

import math
from pathlib import Path

import cv2
import cv2.data
import numpy as np

from foveate.box import Box
from foveate.video.convert import to_grey
from foveate.video.frame import Frame
from foveate.vision.detectors import NEAR_SPAN
from foveate.vision.detectors.grouping import group, in_frame, mean_box
from foveate.vision.detectors.views import close_up, overview
from foveate.vision.tracker import Detection

SEARCH_PIXELS = 480 * 270
"""A whole frame is shrunk to this area, which bounds the cost of a search."""
SEARCH_STEP = 1.25
NEAR_STEP = 1.12
NEAR_FACE_PX = 24
NEAR_SIZES_PX = (20, 20), (35, 35)
FACE_IN_WINDOW = 0.85, 1.06
"""A face's width and height, over the side of the square window that a cascade finds it in."""
HALF_SURE_HITS = 2.0
"""A face on which this many windows agree scores 0.5."""
CHECK_SPAN = 1.9


class CascadeDetector:
    name = "cascade"

    def __init__(self, threshold: float = 0.7) -> None:
        self._front, self._second_opinion, self._profile = (
            cv2.CascadeClassifier(str(Path(cv2.data.haarcascades, f"haarcascade_{name}.xml")))
            for name in ("frontalface_alt2", "frontalface_default", "profileface")
        )
        self._threshold = threshold

    def search(self, frame: Frame, region: Box | None = None) -> list[Detection]:
        """A coarse scan proposes faces. Two cascades must then agree on a close look at each."""
        grey, shown = overview(frame, region, SEARCH_PIXELS, to_grey)
        height, width = grey.shape
        faces = []
        for proposal in _faces(self._front.detectMultiScale(grey, SEARCH_STEP, 0)):
            side = CHECK_SPAN * math.sqrt(proposal.box.area)
            region = Box.around(*proposal.box.centre, side, side)
            side_px = round(CHECK_SPAN * NEAR_FACE_PX * 1.2)
            crop = cv2.resize(
                cv2.getRectSubPix(grey, (round(side),) * 2, (region.centre[0] - 0.5, region.centre[1] - 0.5)),
                (side_px, side_px),
                interpolation=cv2.INTER_AREA,
            )
            first = _faces(self._front.detectMultiScale(crop, NEAR_STEP, 0))
            if not first or first[0].score < self._threshold:
                continue
            second = _faces(self._second_opinion.detectMultiScale(crop, NEAR_STEP, 0))
            if second and second[0].score >= 0.5:
                box = in_frame(first[0].box, region, side_px, side_px)
                faces.append(Detection(in_frame(box, shown, width, height), first[0].score))
        return [members[0] for members in group(faces)]

    def near(self, frame: Frame, box: Box, span: float = NEAR_SPAN) -> list[Detection]:
        side_px = round(span * NEAR_FACE_PX)
        image, region = close_up(frame, box, span, side_px)
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        faces = _faces(self._front.detectMultiScale(grey, NEAR_STEP, 0, 0, *NEAR_SIZES_PX))
        return [Detection(in_frame(face.box, region, side_px, side_px), face.score) for face in faces]


def _faces(windows: object) -> list[Detection]:
    wide, tall = FACE_IN_WINDOW
    hits = [
        Detection(Box.around(x + w / 2, y + h / 2, w * wide, h * tall), 1.0)
        for x, y, w, h in np.asarray(windows).tolist()
    ]
    groups = sorted(group(hits), key=len, reverse=True)
    return [Detection(mean_box(each), len(each) / (len(each) + HALF_SURE_HITS)) for each in groups]
