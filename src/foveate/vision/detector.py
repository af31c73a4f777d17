"""The interfaces of the detectors of faces and of people."""

from typing import TYPE_CHECKING, Protocol

from foveate.geometry.box import Box

if TYPE_CHECKING:
    from foveate.video.frame import Frame
    from foveate.vision.tracker import Detection

NEAR_SPAN = 2.4
"""The width of a local detection in faces, unless the caller widens it."""


class Detector(Protocol):
    """Finds faces, and lists the highest score first. Both methods may raise TornFrameError."""

    name: str

    def search(self, frame: "Frame", region: Box | None = None) -> "list[Detection]":
        """The faces that score enough to start a track. A `region` costs its share of the frame."""

    def near(self, frame: "Frame", box: Box, span: float = NEAR_SPAN) -> "list[Detection]":
        """Local detection: faces about the size of `box` in a region `span` times as wide, weak ones too."""


class BodyDetector(Protocol):
    name: str

    def detect(
        self, frame: "Frame", region: Box, width: int, height: int, *, mirrored: bool = False
    ) -> "list[Detection]":
        """The people in `region`, resampled to `width` × `height`, doubtful ones included."""
