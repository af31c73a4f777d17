"""Re-identification by the colours of clothes and face. They tell a few people apart, and identify nobody."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from foveate.geometry.box import Box
from foveate.jit import kernel
from foveate.tracking.occlusion import NOBODY, Bodies, Mask, visible_cells
from foveate.video.frame import Frame, Pixels
from foveate.video.sampling import patch

Signature = NDArray[np.float32]
"""The square root of a colour histogram for each part of a person. A part that was not seen is all zero.

The parts are horizontal stripes of the body from the top, then the face, and the chest below the face.
"""

STRIPES = 6
PARTS = STRIPES + 2
_LUMA_BINS, _CHROMA_BINS = 6, 5
BINS = _LUMA_BINS * _CHROMA_BINS**2
_COLUMNS, _ROWS, _SURROUND = 12, 6, 2
"""The samples of one part, and the further columns on each side of it."""
_SURROUND_WEIGHT = 2.0
_CHROMA_RANGE = 0.27
"""The log ratio of colour channels that falls in the outermost bin. Most clothes are dull."""
_LOG = np.log(np.arange(256, dtype=np.float32) + 24)
"""The offset keeps noise in the shadows from being taken for colour."""
_COLUMN_WEIGHTS = np.exp(-0.5 * (np.linspace(-0.46, 0.46, _COLUMNS) / 0.2) ** 2).astype(np.float32)
"""The sides of a box are mostly background."""
_ALL_VISIBLE = np.ones((_ROWS, _COLUMNS), np.float32)
_MIN_VISIBLE = 0.35
"""A part of which less shows counts as unseen."""

EVEN_DISTANCE = 0.48
"""A distance that speaks neither for nor against two signatures being of one person."""
_ODDS_PER_DISTANCE = 16.0
_MIN_ODDS = -3.5
_MAX_ODDS = 4.5
"""Something may be in the way, and strangers may dress alike."""
_RECENT_S = 1.2
_VIEWS, _VIEW_INTERVAL_S = 6, 1.0


def signature_of(
    frame: Frame, body: Box | None, face: Box | None = None, others: Bodies = NOBODY
) -> Signature:
    """What `others` hide of the body is left out. Raises TornFrameError."""
    signature = np.zeros((PARTS, BINS), np.float32)
    if body:
        visible = visible_cells(body, body, others, _COLUMNS, _ROWS * STRIPES)
        _histograms(_samples(frame, body, STRIPES), visible, signature[:STRIPES])
    if face:
        x, y = face.centre
        chest = Box.around(x, y + 1.45 * face.h, 2 * face.w, 0.9 * face.h)
        for part, box in enumerate((face, chest), STRIPES):
            if box.shared_area(frame.bounds) > box.area / 2:
                _histograms(_samples(frame, box, 1), _ALL_VISIBLE, signature[part:][:1])
    return signature


def _samples(frame: Frame, box: Box, parts: int) -> Pixels:
    columns = _COLUMNS + 2 * _SURROUND
    return patch(frame, Box.around(*box.centre, box.w * columns / _COLUMNS, box.h), columns, _ROWS * parts)


class Gallery:
    """How one person has looked lately, and at a few earlier times, since people turn and light changes."""

    def __init__(self, signature: Signature, time_s: float) -> None:
        self._views = signature[None].copy()
        """The first is a running mean."""
        self._learnt_s = self._stored_s = time_s

    @property
    def recent(self) -> Signature:
        signature: Signature = self._views[0]
        return signature

    def learn(self, signature: Signature, time_s: float) -> None:
        recent = self._views[0]
        share = 1 - np.exp(-max(time_s - self._learnt_s, 0.0) / _RECENT_S)
        recent += np.float32(min(share, 0.5)) * (signature - recent) * signature.any(axis=1, keepdims=True)
        recent /= np.maximum(np.linalg.norm(recent, axis=1, keepdims=True), 1e-6)
        self._learnt_s = time_s
        if time_s - self._stored_s >= _VIEW_INTERVAL_S:
            self._views, self._stored_s = np.concatenate([recent[None], self._views[: _VIEWS - 1]]), time_s

    def log_odds(self, signatures: Sequence[Signature] | NDArray[np.float32]) -> NDArray[np.float64]:
        """For each signature, the log odds that it is this person's: 0 if they have no part in common."""
        distances = _distances(self._views, np.asarray(signatures), EVEN_DISTANCE)
        return np.clip(_ODDS_PER_DISTANCE * (EVEN_DISTANCE - distances), _MIN_ODDS, _MAX_ODDS)


@kernel
def _histograms(image: Pixels, visible: Mask, out: NDArray[np.float32]) -> None:
    """Each pixel is shared among the eight nearest bins of brightness, red − green and blue − yellow.

    The histogram q becomes q² / (q + k·o), o being the surround's, which plays the background down.
    """
    surround = np.zeros_like(out)
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            b, g, r = image[row, column, 0], image[row, column, 1], image[row, column, 2]
            i, di = _bin(np.sqrt((0.2 * b + 0.5 * g + 0.3 * r) / 255), _LUMA_BINS)
            j, dj = _bin(0.5 + (_LOG[r] - _LOG[g]) / (2 * _CHROMA_RANGE), _CHROMA_BINS)
            k, dk = _bin(0.5 + (_LOG[b] - (_LOG[r] + _LOG[g]) / 2) / (2 * _CHROMA_RANGE), _CHROMA_BINS)
            inner = column - _SURROUND
            if 0 <= inner < _COLUMNS:
                histogram, weight = out[row // _ROWS], _COLUMN_WEIGHTS[inner] * visible[row, inner]
            else:
                histogram, weight = surround[row // _ROWS], _SURROUND_WEIGHT / (2 * _SURROUND * _ROWS)
            for corner in range(8):
                a, c, d = corner >> 2, corner >> 1 & 1, corner & 1
                share = (di if a else 1 - di) * (dj if c else 1 - dj) * (dk if d else 1 - dk)
                histogram[((i + a) * _CHROMA_BINS + j + c) * _CHROMA_BINS + k + d] += share * weight
    for part in range(out.shape[0]):
        histogram, total = out[part], out[part].sum()
        if total < _MIN_VISIBLE * _ROWS * _COLUMN_WEIGHTS.sum():
            histogram[:] = 0
            continue
        for index in range(BINS):
            q = max(histogram[index], 0) / total
            histogram[index] = q * q / (q + surround[part, index] + 1e-9)
        histogram[:] = np.sqrt(histogram / histogram.sum())


@kernel
def _bin(value: float, bins: int) -> tuple[int, float]:
    """For a value from 0 to 1: the bin at or below it, and its way to the next."""
    position = min(max(value, 0.0), 1.0) * (bins - 1)
    lower = min(int(position), bins - 2)
    return lower, position - lower


@kernel
def _distances(
    views: NDArray[np.float32], signatures: NDArray[np.float32], unknown: float
) -> NDArray[np.float64]:
    """The Hellinger distance √(1 − Σ√(pq)) to the nearest view, over the parts that both have."""
    distances = np.empty(len(signatures))
    for index in range(len(signatures)):
        best = -1.0
        for view in range(len(views)):
            total, parts = 0.0, 0.0
            for part in range(PARTS):
                overlap = ours = theirs = np.float32(0)
                for k in range(BINS):
                    p, q = views[view, part, k], signatures[index, part, k]
                    overlap, ours, theirs = overlap + p * q, ours + p, theirs + q
                if ours > 0 and theirs > 0:
                    total, parts = total + float(overlap), parts + 1
            if parts:
                best = max(best, total / parts)
        distances[index] = unknown if best < 0 else np.sqrt(max(1 - best, 0.0))
    return distances
