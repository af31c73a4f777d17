"""When, and where, a picture is searched for new faces. A search costs more than decoding a frame."""

import cv2
import numpy as np

from foveate.box import Box
from foveate.bus.messages import Detected, Detections
from foveate.video.convert import to_grey
from foveate.video.frame import Frame, Pixels
from foveate.vision.detectors import Detector, create_detector
from foveate.vision.settings import DetectionSettings

SEARCH_FRAMES = 6
"""The picture is checked this often. That leaves four of ten frames to search, and to confirm a new face."""
REFRESH_FRAMES = 90
"""All of it is searched this often, changed or not, for a face that was missed or lost without moving."""

_CELLS = 64 * 36
"""Change is judged on about this many cells, each a third as wide as the smallest face that can be found."""
_CHANGE_LEVELS = 7
"""Less change in a cell's brightness is taken for noise."""
_MARGIN_CELLS = 4
"""A search reaches this far beyond the change, since only a part of a face may have changed."""


def detector_for(settings: DetectionSettings) -> Detector:
    return create_detector(settings.detector, settings.threshold, settings.face_model)


class Searcher:
    """Serves one camera. It counts frames and knows no clock."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._searched: Pixels | None = None
        """Each cell as it was when last searched."""
        self._checked_at = self._refreshed_at = 0

    def due(self, number: int) -> bool:
        """Whether `search` would read the frame of this number."""
        return self._searched is None or not 0 <= number - self._checked_at < SEARCH_FRAMES

    def search(self, frame: Frame, number: int, t_ns: int) -> Detections | None:
        """None if no search is due or nothing has changed. After TornFrameError the search is still due."""
        if not self.due(number):
            return None
        columns = max(1, round((_CELLS * frame.width / frame.height) ** 0.5))
        cells = to_grey(frame, columns, max(1, _CELLS // columns))
        searched = self._searched
        if (
            searched is None
            or searched.shape != cells.shape
            or not 0 <= number - self._refreshed_at < REFRESH_FRAMES
        ):
            faces = self._detector.search(frame)
            self._searched, self._refreshed_at = cells, number
        else:
            x, y, w, h = cv2.boundingRect((cv2.absdiff(cells, searched) > _CHANGE_LEVELS).view(np.uint8))
            if not w:
                self._checked_at = number
                return None
            across, down = frame.width / cells.shape[1], frame.height / cells.shape[0]
            left, top = max(x - _MARGIN_CELLS, 0), max(y - _MARGIN_CELLS, 0)
            right = min(x + w + _MARGIN_CELLS, cells.shape[1])
            bottom = min(y + h + _MARGIN_CELLS, cells.shape[0])
            region = Box(left * across, top * down, (right - left) * across, (bottom - top) * down)
            faces = self._detector.search(frame, region)
            searched[y : y + h, x : x + w] = cells[y : y + h, x : x + w]
        self._checked_at = number
        return Detections(
            t_ns=t_ns,
            frame=number,
            width=frame.width,
            height=frame.height,
            detector=self._detector.name,
            faces=[Detected(*face) for face in faces],
        )
