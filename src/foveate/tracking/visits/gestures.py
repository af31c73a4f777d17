"""Notices someone who keeps their place but sways and moves their arms, which no picture does."""

from math import inf

from msgspec import Struct

from foveate.geometry.box import Box

_SWAY_HEADS, _OUTLINE_HEADS = 0.08, 0.5
"""How far the face must range sideways, and the body's width vary. Noise can do either, but seldom both."""
_WINDOW_NS = 4_000_000_000
"""Both must happen within this time, so that a day's changes of light do not add up to them."""


class Gestures(Struct):
    since_ns: int = 0
    face_x: tuple[float, float] = inf, -inf
    """The least and the most, in pixels."""
    body_w: tuple[float, float] = inf, -inf

    def restart(self, time_ns: int) -> None:
        """Forget what was seen, since the camera or a passer-by may have moved the boxes."""
        self.since_ns, self.face_x, self.body_w = time_ns, (inf, -inf), (inf, -inf)

    def see(self, face: Box, body: Box, time_ns: int) -> bool:
        """Returns whether the person has gestured."""
        if time_ns - self.since_ns > _WINDOW_NS:
            self.restart(time_ns)
        left, right = self.face_x = _widened(self.face_x, face.centre[0])
        least, most = self.body_w = _widened(self.body_w, body.w)
        return right - left >= _SWAY_HEADS * face.h and most - least >= _OUTLINE_HEADS * face.h


def _widened(span: tuple[float, float], value: float) -> tuple[float, float]:
    return min(span[0], value), max(span[1], value)
