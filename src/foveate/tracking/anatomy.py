"""Where a head is on a body."""

from collections.abc import Sequence
from math import hypot, log

import numpy as np

from foveate.geometry.box import Box
from foveate.tracking.assignment import best_pairs

_WHOLE_BODY_ASPECT, _WHOLE_BODY_SHARE = 0.42, 0.11
"""Someone upright and wholly in view is at most this wide, and their face this tall, beside their height."""
_SHARE_PER_ASPECT, _MAX_SHARE = 0.4, 0.4
"""A wider box shows less of the person, so the face takes more of its height."""
_FACE_ASPECT = 0.78
_FACE_DEPTH = 0.75
"""From the top of the hair to the middle of the face, in face heights."""
_MIN_INSIDE = 0.7
_MAX_MISFIT = 3.0


def estimated_head(body: Box, pixel_aspect: float = 1.0) -> Box:
    """Where the face would be, if the person faced the camera."""
    extra = max(body.w * pixel_aspect / body.h - _WHOLE_BODY_ASPECT, 0.0)
    height = body.h * min(_WHOLE_BODY_SHARE + _SHARE_PER_ASPECT * extra, _MAX_SHARE)
    width = _FACE_ASPECT * height / pixel_aspect
    return Box.around(body.centre[0], body.y + _FACE_DEPTH * height, width, height)


def head_fit(face: Box, body: Box) -> float:
    """How well a face suits a body: up to `_MAX_MISFIT`, and not positive if it cannot be that body's."""
    if face.shared_area(body) < _MIN_INSIDE * face.area:
        return 0.0
    head = estimated_head(body)
    (x, y), (head_x, head_y) = face.centre, head.centre
    offset = hypot(2 * (x - head_x) / body.w, (y - head_y) / max(face.h, head.h))
    return _MAX_MISFIT - offset - 1.5 * abs(log(face.h / head.h))


def pair_faces(bodies: Sequence[Box], faces: Sequence[Box]) -> dict[int, int]:
    """For the index of each body that has a face, the index of that face."""
    return dict(best_pairs(np.array([[head_fit(face, body) for face in faces] for body in bodies])))
