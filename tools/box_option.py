"""The `--box` option of the commands that take one."""

import re

from foveate.errors import UsageError
from foveate.geometry.box import Box

_MAX_PX = 100_000


def parse_box(text: str) -> Box:
    """Four numbers, separated as in any ground-truth file, with or without brackets around them."""
    try:
        x, y, w, h = map(float, re.split(r"\s*[,;]\s*|\s+", text.strip().strip("()[] ")))
    except ValueError:
        raise UsageError(
            f"--box takes x,y,width,height in pixels, such as 120,80,64,78, not {text!r}"
        ) from None
    if not (all(abs(value) < _MAX_PX for value in (x, y, w, h)) and min(w, h) >= 1):
        raise UsageError(f"--box {text}: width and height must be at least 1, and all four below {_MAX_PX}")
    return Box(x, y, w, h)
