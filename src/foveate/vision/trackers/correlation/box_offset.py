"""The offset of a user's box from the detector's. It may take in the hair, and the tracker keeps that."""

import math
from typing import NamedTuple

from foveate.geometry.box import Box


class BoxOffset(NamedTuple):
    """Where the tracker's box lies on the detector's, in sizes of the detector's."""

    dx: float = 0.0
    dy: float = 0.0
    size: float = 1.0

    @classmethod
    def between(cls, face: Box, box: Box) -> "BoxOffset":
        (x, y), (face_x, face_y), side = box.centre, face.centre, side_of(face)
        return cls((x - face_x) / side, (y - face_y) / side, side_of(box) / side)

    def face_in(self, box: Box) -> Box:
        side = side_of(box) / self.size
        return box.scaled(1 / self.size).shifted(-self.dx * side, -self.dy * side)

    def box_on(self, face: Box, shape: Box) -> Box:
        (cx, cy), side = face.centre, side_of(face)
        grown = self.size * side / side_of(shape)
        return Box.around(cx + self.dx * side, cy + self.dy * side, shape.w * grown, shape.h * grown)


def side_of(box: Box) -> float:
    return math.sqrt(box.area)
