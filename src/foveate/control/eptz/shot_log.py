"""What planning a crop needs to know of one shot of a file, in a few numbers a frame.

Lengths are in rows of the source, across as well as down, so that the shape of its pixels drops out.
"""

from array import array
from math import inf

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured
from numpy.typing import NDArray

from foveate.bus.messages import Tracks
from foveate.control.composition import EAR, HAIR, NECK, Outline
from foveate.control.framer import Framer
from foveate.control.framing import frame_tracks
from foveate.geometry.box import Box
from foveate.geometry.view import View

Table = NDArray[np.void]
"""Rows with named columns."""

NARROW_VIEW_DEG = 1.0
"""Composition works in angles. In so narrow a view they are in proportion to pixels."""
BYSTANDER_STEP_S = 0.5

_EDGES = ["left", "top", "right", "bottom"]
_SUBJECT = ["time_s", "changed", "group", "x", "y", *_EDGES, *Outline._fields]
_BYSTANDER = ["time_s", "id", *_EDGES]


class ShotLog:
    """From one cut to the next. `shape` is the crop's height over its width."""

    def __init__(self, first: Tracks, shape: float) -> None:
        self.view = View(0.0, 0.0, NARROW_VIEW_DEG, first.width, first.height, first.pixel_aspect)
        self.shape, self.width, self.height = shape, first.width * first.pixel_aspect, first.height
        self.tallest = min(self.height, self.width * shape)
        """The height of the largest crop."""
        self.times_s = array("d")
        """Of every frame, from the shot's start."""
        self.start_s = first.t_ns / 1e9
        self._subjects, self._bystanders = array("f"), array("f")
        self._framer, self._bystanders_due_s = Framer(), -inf
        self._framed: set[int] = set()

    @property
    def subjects(self) -> Table:
        """For each frame that shows the subject: its aim point, the edges of its heads, and its outline."""
        return _table(self._subjects, _SUBJECT)

    @property
    def bystanders(self) -> Table:
        """The edges of everyone else's head, every BYSTANDER_STEP_S."""
        return _table(self._bystanders, _BYSTANDER)

    def add(self, tracks: Tracks) -> None:
        time_s, aspect = tracks.t_ns / 1e9 - self.start_s, self.view.pixel_aspect
        self.times_s.append(time_s)
        if (seen := frame_tracks(tracks)) is None:
            return
        widest_px = self.tallest / self.shape / aspect
        subject = self._framer.update(seen, self.view, time_s, widest_px)
        x, y = subject.aim_px
        # A group may be too wide for any crop.
        held = [each for each in seen.in_sight if abs(each.head_box.centre[0] - x) < widest_px / 2]
        if not held:
            return
        edges, framed = np.array([self._edges(each.head_box) for each in held]), {each.id for each in held}
        row = time_s, framed != self._framed, self._framer.group, x * aspect, y
        self._subjects.extend((*row, *edges.min(axis=0)[:2], *edges.max(axis=0)[2:], *self._framer.outline))
        self._framed = framed
        if time_s >= self._bystanders_due_s:
            self._bystanders_due_s = time_s + BYSTANDER_STEP_S
            for track in tracks.tracks:
                if track.id not in framed and track.state == "tracked":
                    self._bystanders.extend((time_s, track.id, *self._edges(track.box)))

    def _edges(self, face: Box) -> tuple[float, float, float, float]:
        """Of the whole head, as far as it is in the picture."""
        x, y, w, h = face
        aspect = self.view.pixel_aspect
        left, right = max(x * aspect - EAR * h, 0), min((x + w) * aspect + EAR * h, self.width)
        return left, max(y - HAIR * h, 0), right, min(y + (1 + NECK) * h, self.height)


def _table(values: "array[float]", names: list[str]) -> Table:
    rows = np.array(values, np.float64).reshape(-1, len(names))
    return unstructured_to_structured(rows, names=names)
