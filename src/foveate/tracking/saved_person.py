"""One person's place and colours, in a form that can be handed to another process."""

from typing import NamedTuple, Self

import numpy as np

from foveate.geometry.box import Box
from foveate.tracking.reid import BINS, PARTS
from foveate.tracking.scan import Sighting
from foveate.tracking.tracklet import BoxWarp


class SavedPerson(NamedTuple):
    head_box: Box
    body: Box | None
    colours: bytes
    """Their signature, a byte for each bin."""
    seen_s: float
    moved: bool

    @classmethod
    def of(cls, seen: Sighting, seen_s: float, *, moved: bool) -> Self:
        assert seen.face
        return cls(
            seen.face, seen.body, (seen.signature * 255).round().astype(np.uint8).tobytes(), seen_s, moved
        )

    def observation(self, warp: BoxWarp) -> Sighting:
        signature = np.frombuffer(self.colours, np.uint8).reshape(PARTS, BINS).astype(np.float32)
        signature /= 255
        return Sighting(self.body and warp(self.body), warp(self.head_box) or self.head_box, 1.0, signature)
