"""One search's detections as the tracker takes them: faces paired with bodies, and everyone's colours."""

from collections.abc import Sequence
from typing import NamedTuple

from foveate.bus.messages import Detected, Detections
from foveate.geometry.box import Box
from foveate.tracking.anatomy import pair_faces
from foveate.tracking.occlusion import as_bodies, visible_cells
from foveate.tracking.reid import Signature, signature_of
from foveate.tracking.tracklet import BoxWarp
from foveate.video.frame import Frame

SURE_SCORE = 0.45
"""A body with a lower score may keep a track going, but starts none, owns no face and hides nobody."""
_CELLS = 6
_EDGE_SHARE = 0.02
"""A box within this share of the picture's height from an edge touches it."""


class Sighting(NamedTuple):
    """One person as the detectors saw them: a body, a face, or both."""

    body: Box | None
    face: Box | None
    score: float
    signature: Signature
    clipped: bool = False
    """The body touches an edge of the picture."""
    headless: bool = False
    """That edge is the top or a side, and there is no face. It may be only an arm."""
    hidden: float = 0.0
    """The share of the body's box that people in front cover."""

    @property
    def box(self) -> Box:
        """The body, or else the face."""
        box = self.body or self.face
        assert box is not None
        return box


class Scan(NamedTuple):
    """Everyone whom the detectors saw in one region of one frame."""

    time_s: float
    region: Box
    scale: float
    """The detector's pixels for each of the source's, which says how small a person it could find."""
    people: list[Sighting]
    whole: bool = True
    """The region is the whole picture, though parts of it that are empty and still may have been skipped."""

    def warped(self, warp: BoxWarp) -> "Scan":
        """The scan in the pixels of a later frame, the camera having moved."""
        people = [
            seen._replace(body=seen.body and warp(seen.body), face=seen.face and warp(seen.face))
            for seen in self.people
        ]
        region = warp(self.region) or Box(0, 0, 0, 0)
        scale = self.scale * self.region.h / region.h if region.h else self.scale
        return self._replace(region=region, scale=scale, people=[p for p in people if p.body or p.face])


def scan_of(found: Detections, frame: Frame) -> Scan:
    """Colours are read here from the searched frame, so that none is on the bus. Raises TornFrameError."""
    people = _observe(frame, found.bodies, found.faces)
    return Scan(found.t_ns / 1e9, found.region or frame.bounds, found.scale, people, found.region is None)


def _observe(frame: Frame, bodies: Sequence[Detected], faces: Sequence[Detected]) -> list[Sighting]:
    sure = [index for index, body in enumerate(bodies) if body.score >= SURE_SCORE]
    boxes = [bodies[index].box for index in sure]
    face_of = {sure[k]: faces[face] for k, face in pair_faces(boxes, [face.box for face in faces]).items()}
    others, edge_px = as_bodies(boxes), _EDGE_SHARE * frame.height
    people = []
    for index, detected in enumerate(bodies):
        body, paired = detected.box, face_of.get(index)
        face, score = (paired.box, max(detected.score, paired.score)) if paired else (None, detected.score)
        beside = min(body.x, body.y, frame.width - body.x - body.w) < edge_px
        clipped = beside or frame.height - body.y - body.h < edge_px
        signature = signature_of(frame, body, face, others)
        hidden = 1 - float(visible_cells(body, body, others, _CELLS, _CELLS).mean())
        people.append(Sighting(body, face, score, signature, clipped, beside and not face, hidden))
    # The face detector has applied its own threshold.
    return people + [
        Sighting(None, face.box, max(face.score, SURE_SCORE), signature_of(frame, None, face.box))
        for face in faces
        if face not in face_of.values()
    ]
