"""The geometry of one picture, and how a box moves from it to another."""

from functools import partial
from typing import NamedTuple

from foveate.geometry.box import Box
from foveate.geometry.view import View
from foveate.geometry.zones import Spot
from foveate.tracking.tracklet import BoxWarp


class FrameGeometry(NamedTuple):
    width: int
    height: int
    view: View | None

    def spot(self, x: float, y: float) -> Spot:
        """A point of the picture, as zones take it."""
        return Spot(x / self.width, y / self.height, self.view.direction(x, y) if self.view else None)

    def warp_to(self, later: "FrameGeometry") -> BoxWarp:
        if self.view and later.view:
            return partial(self.view.warp, later=later.view)
        across, down = later.width / self.width, later.height / self.height
        return lambda box: Box(box.x * across, box.y * down, box.w * across, box.h * down)
