"""OTB's one-pass measures (Y. Wu, J. Lim and M.-H. Yang, TPAMI 2015). Unlabelled frames do not count."""

import numpy as np
from numpy.typing import NDArray

from foveate.geometry.box import Box
from foveate.tools.evaluation.truth import Boxes

OVERLAP_THRESHOLDS = np.linspace(0, 1, 21)
PRECISION_RADIUS_PX = 20.0


def labelled(truth: Boxes) -> NDArray[np.bool_]:
    return ~np.isnan(truth[:, 0])


def success_curve(boxes: Boxes, truth: Boxes) -> NDArray[np.float64]:
    """For each overlap threshold, the share of frames whose IoU exceeds it. Its mean is the AUC."""
    known = labelled(truth)
    pairs = zip(boxes[known].tolist(), truth[known].tolist(), strict=True)
    overlaps = np.array([min(Box(*found).iou(Box(*wanted)), 1.0) for found, wanted in pairs])
    return np.asarray((overlaps[:, None] > OVERLAP_THRESHOLDS).mean(axis=0))


def precision(boxes: Boxes, truth: Boxes) -> float:
    """The share of frames whose centre lies within 20 px of the true one."""
    distances = np.linalg.norm(_centres(boxes) - _centres(truth), axis=1)
    return float((distances[labelled(truth)] <= PRECISION_RADIUS_PX).mean())


def distances_px(boxes: Boxes, truth: Boxes) -> NDArray[np.float64]:
    """Artner's measure for each frame: the Euclidean distance over centre, width and height."""
    errors = np.hstack([_centres(boxes) - _centres(truth), boxes[:, 2:] - truth[:, 2:]])
    return np.asarray(np.linalg.norm(errors, axis=1))


def _centres(boxes: Boxes) -> NDArray[np.float64]:
    return boxes[:, :2] + boxes[:, 2:] / 2
