"""The meaning of Y, U and V in each standard."""

from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from foveate.video.frame import Colours

_RED_AND_BLUE_WEIGHTS = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}


@cache
def yuv_to_bgr_matrix(colours: Colours | Literal["bt2020"]) -> NDArray[np.float32]:
    """The 3×4 matrix that takes (Y, U, V, 1) to (B, G, R), all on a scale of 0 to 255."""
    standard, _, full = colours.partition("-")
    red, blue = _RED_AND_BLUE_WEIGHTS[standard]
    green = 1 - red - blue
    u, v = 2 * (1 - blue), 2 * (1 - red)
    matrix = np.array([[1, u, 0], [1, -u * blue / green, -v * red / green], [1, 0, v]])
    if not full:
        matrix *= (255 / 219, 255 / 224, 255 / 224)
    offset = -matrix @ (0 if full else 16, 128, 128)
    return np.column_stack([matrix, offset]).astype(np.float32)
