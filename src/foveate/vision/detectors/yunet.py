"""YuNet (Wu, Peng and Yu, 2023), a small neural face detector, under onnxruntime."""

import math
from functools import lru_cache, partial

import numpy as np
import onnxruntime

from foveate.geometry.box import Box
from foveate.video.frame import Frame, Pixels
from foveate.vision import thresholds
from foveate.vision.detector import NEAR_SPAN
from foveate.vision.detectors.nms import group, in_frame, mean_box
from foveate.vision.detectors.preprocess import close_up, overview
from foveate.vision.detectors.session import open_session
from foveate.vision.tracker import Detection

STRIDES = (8, 16, 32)
CHANNELS = 8
"""Six are used. onnxruntime's fast convolutions want a multiple of eight."""
SEARCH_PIXELS = 640 * 360
"""A whole frame is shrunk to this area, which bounds the cost of a search."""
NEAR_FACE_PX = 64 / NEAR_SPAN
NEAR_THRESHOLD = 0.45
"""Where a face is expected, weaker evidence will do."""


class YuNetDetector:
    name = "yunet"

    def __init__(self, model: bytes, threshold: float = thresholds.DETECTION["yunet"]) -> None:
        session = open_session(model)
        # Local detections come in a few small sizes. Searches come in any, with buffers of megabytes.
        self._near_network = lru_cache(maxsize=8)(partial(_Network, session))
        self._search_network = lru_cache(maxsize=1)(partial(_Network, session))
        self._threshold = threshold

    def search(self, frame: Frame, region: Box | None = None) -> list[Detection]:
        # Imported here since it loads OpenCV, which a process that only detects locally can do without.
        from foveate.video.convert import to_bgr

        image, shown = overview(frame, region, SEARCH_PIXELS, to_bgr)
        return self._search_network(*image.shape[1::-1]).faces(image, shown, self._threshold)

    def near(self, frame: Frame, box: Box, span: float = NEAR_SPAN) -> list[Detection]:
        side = max(round(span * NEAR_FACE_PX / STRIDES[-1]), 2) * STRIDES[-1]
        return self._near_network(side, side).faces(*close_up(frame, box, span, side), NEAR_THRESHOLD)


class _Network:
    """The network bound to buffers for one size of picture."""

    def __init__(self, session: onnxruntime.InferenceSession, width: int, height: int) -> None:
        wide, tall = (math.ceil(side / STRIDES[-1]) * STRIDES[-1] for side in (width, height))
        self._grids = []
        cells = 0
        for stride in STRIDES:
            self._grids.append((cells, wide // stride, stride))
            cells += (wide // stride) * (tall // stride)
        self._input = np.zeros((1, 3, tall, wide), np.float32)
        self._picture = self._input[0, :, :height, :width]
        self._output = np.empty((CHANNELS, cells), np.float32)
        self._session = session
        self._binding = session.io_binding()
        self._binding.bind_cpu_input("input", self._input)
        self._binding.bind_output("cells", "cpu", 0, np.float32, self._output.shape, self._output.ctypes.data)

    def faces(self, image: Pixels, shown: Box, threshold: float) -> list[Detection]:
        height, width, _ = image.shape
        return [
            Detection(in_frame(mean_box(members), shown, width, height), members[0].score)
            for members in group(self._hits(image, min(threshold, NEAR_THRESHOLD)))
            if members[0].score >= threshold
        ]

    def _hits(self, image: Pixels, threshold: float) -> list[Detection]:
        """Every cell whose score, the geometric mean of its two probabilities, reaches `threshold`."""
        self._picture[...] = image.transpose(2, 0, 1)
        self._session.run_with_iobinding(self._binding)
        least = max(threshold**2, 0.01)
        logit = math.log(least / (1 - least))
        (likely,) = (np.minimum(self._output[0], self._output[1]) > logit).nonzero()
        hits = []
        for index in likely.tolist():
            face, thing, dx, dy, log_w, log_h = self._output[:6, index].tolist()
            score = ((1 + math.exp(-face)) * (1 + math.exp(-thing))) ** -0.5
            if score >= threshold:
                first, columns, stride = next(grid for grid in reversed(self._grids) if grid[0] <= index)
                row, column = divmod(index - first, columns)
                w, h = stride * math.exp(log_w), stride * math.exp(log_h)
                hits.append(Detection(Box.around((column + dx) * stride, (row + dy) * stride, w, h), score))
        return hits
