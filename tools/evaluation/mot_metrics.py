"""HOTA (Luiten et al., IJCV 2021) and IDF1 (Ristani et al., 2016): how well many people were tracked."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.geometry.box import Box
from foveate.tools.evaluation.mot_files import Labels
from foveate.tracking.assignment import best_pairs

HOTA_THRESHOLDS = np.arange(1, 20) / 20
MATCH_IOU = 0.5
_ROUNDING = 1e-12
"""An overlap that is exactly at a threshold reaches it."""


class CrowdScores(NamedTuple):
    hota: float
    idf1: float
    detection: float
    """HOTA's DetA: whether people were found."""
    association: float
    """HOTA's AssA: whether they kept their ids."""


class _Overlaps(NamedTuple):
    """One frame. People and tracks are numbered from 0 over the sequence."""

    people: NDArray[np.intp]
    tracks: NDArray[np.intp]
    ious: NDArray[np.float64]


def score_crowd(
    truth: Labels, tracks: Mapping[int, Mapping[int, Box]], width: int, height: int
) -> CrowdScores:
    """Score one sequence. `tracks` holds boxes by frame, counted from 0, and then by id.

    Boxes are clipped to the picture. A track's box is left out if it fits an uncounted label at `MATCH_IOU`,
    and better than it fits any counted one.
    """
    frames, shape = _overlaps(truth, tracks, width, height)
    person_frames, track_frames = np.zeros((shape[0], 1)), np.zeros((1, shape[1]))
    shares, matches = np.zeros(shape), np.zeros(shape)
    for people, found, ious in frames:
        person_frames[people, 0] += 1
        track_frames[0, found] += 1
        rivals = ious.sum(axis=0) + ious.sum(axis=1, keepdims=True) - ious
        shares[np.ix_(people, found)] += ious / np.maximum(rivals, _ROUNDING)
        matches[np.ix_(people, found)] += ious >= MATCH_IOU - _ROUNDING
    lengths = person_frames + track_frames
    boxes = max(person_frames.sum() + track_frames.sum(), 1)
    idf1 = 2 * sum(matches[pair] for pair in best_pairs(matches)) / boxes

    alignment = shares / (lengths - shares)
    hits = np.zeros((*shape, len(HOTA_THRESHOLDS)))
    for people, found, ious in frames:
        for row, column in best_pairs(alignment[np.ix_(people, found)] * ious):
            hits[people[row], found[column]] += ious[row, column] >= HOTA_THRESHOLDS - _ROUNDING
    true = hits.sum(axis=(0, 1))
    detection = true / (boxes - true)
    association = (hits * hits / (lengths[..., None] - hits)).sum(axis=(0, 1)) / np.maximum(true, 1)
    hota = np.sqrt(detection * association).mean()
    return CrowdScores(float(hota), float(idf1), float(detection.mean()), float(association.mean()))


def _overlaps(
    truth: Labels, tracks: Mapping[int, Mapping[int, Box]], width: int, height: int
) -> tuple[list[_Overlaps], tuple[int, int]]:
    """What counts in each frame, and how many people and tracks there are in all."""
    person_numbers: dict[int, int] = {}
    track_numbers: dict[int, int] = {}
    frames = []
    for frame in sorted(truth.keys() | tracks.keys()):
        labels, boxes = truth.get(frame, {}), tracks.get(frame, {})
        labelled = _corners([label.box for label in labels.values()], width, height)
        reported = _corners(list(boxes.values()), width, height)
        ious = _ious(labelled, reported)
        counted = np.array([label.counted for label in labels.values()], bool) & (_areas(labelled) > 0)
        uncounted_fit = ious[~counted].max(axis=0, initial=0)
        excused = (uncounted_fit >= MATCH_IOU) & (uncounted_fit > ious[counted].max(axis=0, initial=0))
        kept = ~excused & (_areas(reported) > 0)
        people, found = _numbered(labels, counted, person_numbers), _numbered(boxes, kept, track_numbers)
        frames.append(_Overlaps(people, found, ious[np.ix_(counted, kept)]))
    return frames, (len(person_numbers), len(track_numbers))


def _numbered(
    ids: Mapping[int, object], kept: NDArray[np.bool_], numbers: dict[int, int]
) -> NDArray[np.intp]:
    chosen = [key for key, keep in zip(ids, kept, strict=True) if keep]
    return np.array([numbers.setdefault(key, len(numbers)) for key in chosen], np.intp)


def _corners(boxes: list[Box], width: int, height: int) -> NDArray[np.float64]:
    corners = np.array(boxes, np.float64).reshape(-1, 2, 2).cumsum(axis=1)
    return corners.clip(0, (width, height))


def _areas(corners: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray((corners[:, 1] - corners[:, 0]).prod(axis=1))


def _ious(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    sides = np.minimum(a[:, None, 1], b[:, 1]) - np.maximum(a[:, None, 0], b[:, 0])
    shared = np.maximum(sides, 0).prod(axis=2)
    return np.asarray(shared / np.maximum(_areas(a)[:, None] + _areas(b) - shared, _ROUNDING))
