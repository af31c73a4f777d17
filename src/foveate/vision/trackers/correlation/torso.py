"""The clothes below a face, which show where the head is while the face cannot be seen."""

from typing import NamedTuple

import numpy as np

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.video.sampling import patch
from foveate.vision.trackers.correlation.colour import LIKELIHOODS, density, empty_colour_model, learn_colours
from foveate.vision.trackers.correlation.features import CELL_PX, Floats, describe_colours
from foveate.vision.trackers.correlation.mean_shift import best_mode

FACE_CELLS, VIEW_CELLS = 3, 21
"""The view is seven faces wide, with the head in its middle."""
CHEST_DOWN, CHEST_RADII = 1.4, (1.0, 0.6)
"""The ellipse whose colours are learnt, in faces: how far below the face it is, and its semi-axes."""
RATE = 0.2
MIN_CONTRAST = 0.25
"""How much denser the clothes' colours must be below a place than at it, for it to count as the head."""

_ACROSS = np.array([1, 2, 3, 3, 3, 2, 1], np.float32) / np.float32(15)
_DOWN = np.array([0, 0, 0, -1, -1, -1, 1, 1, 1], np.float32) / np.float32(3)
"""A kernel that is centred on the head, and so finds the top of the shoulders."""
_SIDE_PX = VIEW_CELLS * CELL_PX


class Torso(NamedTuple):
    colours: Floats

    @classmethod
    def below(cls, frame: Frame, face: Box, before: "Torso | None" = None) -> "Torso":
        """The clothes as they are now, blended into what they were `before`."""
        colours = before.colours.copy() if before else empty_colour_model()
        _, bins = describe_colours(patch(frame, _around(face), _SIDE_PX, _SIDE_PX), colours[LIKELIHOODS])
        face_px, middle = FACE_CELLS * CELL_PX, _SIDE_PX / 2
        rx, ry = (radius * face_px for radius in CHEST_RADII)
        learn_colours(colours, bins, middle, middle + CHEST_DOWN * face_px, rx, ry, RATE if before else 1.0)
        return cls(colours)

    def head_near(self, frame: Frame, face: Box) -> Box | None:
        """None if the clothes do not stand out anywhere near `face`."""
        region = _around(face)
        likelihood, _ = describe_colours(patch(frame, region, _SIDE_PX, _SIDE_PX), self.colours[LIKELIHOODS])
        shoulders = density(likelihood, _DOWN, _ACROSS)
        dx, dy, contrast, *_ = best_mode(shoulders, shoulders, 0.0, float(VIEW_CELLS))
        cell_px = region.w / VIEW_CELLS
        return face.shifted(dx * cell_px, dy * cell_px) if contrast > MIN_CONTRAST else None


def _around(face: Box) -> Box:
    side = face.area**0.5 * VIEW_CELLS / FACE_CELLS
    return Box.around(*face.centre, side, side)
