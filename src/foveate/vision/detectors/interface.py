"""The interface of every face detector."""

from typing import TYPE_CHECKING, Protocol

from foveate.geometry.box import Box

if TYPE_CHECKING:
    from foveate.video.frame import Frame
    from foveate.vision.tracker import Detection

NEAR_SPAN = 2.4
"""How many faces wide a close look is, unless the caller widens it."""


class Detector(Protocol):
    """Finds faces, and lists the surest first. Both searches may raise TornFrameError."""

    name: str

    def search(self, frame: "Frame", region: Box | None = None) -> "list[Detection]":
        """The faces that are sure enough to start a track. A `region` costs its share of the frame."""

    def near(self, frame: "Frame", box: Box, span: float = NEAR_SPAN) -> "list[Detection]":
        """Faces of about the size of `box` in a region `span` times as wide, doubtful ones included."""
