"""YOLOX (Ge, Liu, Wang, Li and Sun, 2021) as a detector of people, under onnxruntime."""

import hashlib
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from foveate import paths
from foveate.atomic_write import ordinary_file, replace_file
from foveate.errors import UsageError
from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.video.sampling import patch
from foveate.vision.detectors.nms import in_frame
from foveate.vision.tracker import Detection

STRIDES = (8, 16, 32)
MAX_BYTES = 512 << 20
"""The largest published export, YOLOX-x, has 378 MB."""
PREPARED_VERSION = 1
MIN_SCORE = 0.1
"""Weaker evidence is not worth a closer look."""

_PADDING = 114
_OBJECTNESS, _PERSON = 4, 5
"""Columns of the output. Before them come the offsets and the log sizes, in cells."""
_SUPPRESSION_IOU, _VOTING_IOU = 0.55, 0.65
"""A hit that overlaps a better one by the first is the same person. From the second, it refines the box."""
_FORM = "a YOLOX export with one 1×3×H×W input, and one output with a row for each cell"


class YoloxDetector:
    """Takes any export of YOLOX's usual form. Raises UsageError for a damaged or foreign file."""

    name = "yolox"

    def __init__(self, model: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for each size of picture.
        options.log_severity_level = 4  # Failures are raised, and need not be printed too.
        prepared = prepared_model(model)
        try:
            self._session = onnxruntime.InferenceSession(
                prepared, options, providers=["CPUExecutionProvider"]
            )
            self._input = self._session.get_inputs()[0].name
            blank = self._run(np.full((1, 3, 64, 96), _PADDING, np.float32))
        except Exception as error:  # The errors of onnxruntime have no other common base.
            raise _unusable(model, "it does not run on a picture") from error
        if blank.ndim != 2 or len(blank) != len(_cells(96, 64)) or blank.shape[1] <= _PERSON:
            raise _unusable(model, "its output has another shape")
        scores = blank[:, _OBJECTNESS:]
        if not (np.isfinite(blank).all() and scores.min() >= 0 and scores.max() <= 1):
            raise _unusable(model, "its scores are not probabilities")

    def detect(
        self, frame: Frame, region: Box, width: int, height: int, *, mirrored: bool = False
    ) -> list[Detection]:
        """The people in `region`, resampled to `width` × `height`, surest first. Raises TornFrameError.

        The cost goes with that size, rounded up to multiples of 32. The network errs differently on a
        `mirrored` picture, so a caller that alternates can average its errors out.
        """
        image = patch(frame, region, width, height)
        wide, tall = (-(-side // STRIDES[-1]) * STRIDES[-1] for side in (width, height))
        batch = np.full((1, 3, tall, wide), _PADDING, np.float32)
        batch[0, :, :height, :width] = (image[:, ::-1] if mirrored else image).transpose(2, 0, 1)
        corners, scores = _decode(self._run(batch), _cells(wide, tall))
        if mirrored:
            corners[:, [0, 2]] = width - corners[:, [2, 0]]
        corners = corners.clip(0, (width, height, width, height))
        return [
            Detection(in_frame(box, region, width, height), score)
            for box, score in _suppress(corners, scores)
        ]

    def _run(self, batch: NDArray[np.float32]) -> NDArray[np.float32]:
        rows: NDArray[np.float32] = self._session.run(None, {self._input: batch})[0][0]
        return rows


def prepared_model(model: Path) -> Path:
    """A copy of the export that takes pictures of any size, made on first use."""
    try:
        if ordinary_file(model).stat().st_size > MAX_BYTES:
            raise _unusable(model, f"it is larger than {MAX_BYTES >> 20} MB")
        content = model.read_bytes()
    except OSError as error:
        raise UsageError(
            f"cannot read the person model {model}: {error.strerror}. "
            f"Give the path of a readable file, or its name in {paths.models_dir()}"
        ) from error
    path = paths.cache_dir() / f"yolox-{hashlib.sha256(content).hexdigest()[:16]}-v{PREPARED_VERSION}.onnx"
    if not path.is_file():
        replace_file(path, _with_free_size(content, model))
    return path


def _with_free_size(content: bytes, model: Path) -> bytes:
    # Imported here since it is slow to load, and is needed once for each model.
    import onnx

    try:
        export = onnx.load_from_string(content)
    except Exception as error:  # Protobuf's, which is onnx's dependency and not ours.
        raise _unusable(model, "it is cut off, or is no ONNX file") from error
    graph = export.graph
    weights = {tensor.name for tensor in graph.initializer}
    shapes = [entry.type.tensor_type.shape.dim for entry in graph.input if entry.name not in weights]
    if [len(shape) for shape in shapes] != [4] or len(graph.output) != 1:
        raise _unusable(model, "it has other inputs or outputs")
    shapes[0][2].dim_param, shapes[0][3].dim_param = "height", "width"
    graph.output[0].type.tensor_type.ClearField("shape")
    graph.ClearField("value_info")
    resizable: bytes = export.SerializeToString()
    return resizable


def _unusable(model: Path, reason: str) -> UsageError:
    return UsageError(
        f"{model} is not a usable person model: {reason}. Run `foveate model fetch`, or name {_FORM}"
    )


@lru_cache(maxsize=32)
def _cells(width: int, height: int) -> NDArray[np.float32]:
    """The column, row and stride of the cell behind each row of the output."""
    grids = []
    for stride in STRIDES:
        rows, columns = np.indices((height // stride, width // stride)).reshape(2, -1)
        grids.append(np.column_stack([columns, rows, np.full_like(rows, stride)]))
    return np.concatenate(grids).astype(np.float32)


def _decode(
    rows: NDArray[np.float32], cells: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The corners and scores of the cells that reach `MIN_SCORE`, best first."""
    scores = rows[:, _OBJECTNESS] * rows[:, _PERSON]
    (hits,) = (scores >= MIN_SCORE).nonzero()
    hits = hits[np.argsort(-scores[hits], kind="stable")]
    strides = cells[hits, 2:]
    centres = (rows[hits, :2] + cells[hits, :2]) * strides
    halves = np.exp(rows[hits, 2:4]) * strides / 2
    return np.hstack([centres - halves, centres + halves]), scores[hits]


def _suppress(corners: NDArray[np.float32], scores: NDArray[np.float32]) -> list[Detection]:
    """Non-maximum suppression with box voting (Gidaris and Komodakis, 2015), which steadies the boxes."""
    left, top, right, bottom = corners.T
    areas = (right - left) * (bottom - top)
    across = np.minimum.outer(right, right) - np.maximum.outer(left, left)
    down = np.minimum.outer(bottom, bottom) - np.maximum.outer(top, top)
    shared = np.maximum(across, 0) * np.maximum(down, 0)
    ious = shared / np.maximum(np.add.outer(areas, areas) - shared, 1)
    free = areas >= 1
    people = []
    for best in range(len(scores)):
        if free[best]:
            votes = scores * (free & (ious[best] > _VOTING_IOU))
            x, y, x2, y2 = (votes @ corners / votes.sum()).tolist()
            people.append(Detection(Box(x, y, x2 - x, y2 - y), float(scores[best])))
            free &= ious[best] <= _SUPPRESSION_IOU
    return people
