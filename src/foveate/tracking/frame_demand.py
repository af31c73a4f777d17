"""Whether tracking needs every frame of a camera, or keyframes will do."""

from collections import deque

from foveate.bus.messages import Detected, Detections, Tracks
from foveate.tracking.scan import SURE_SCORE

_HOLD_NS = 1_000_000_000
"""Long enough for several searches, which turn a detection into a track or dismiss it."""
_SAME_IOU, _SURER = 0.6, 0.1
_MAX_DISMISSED, _DISMISSED_NS = 32, 600_000_000_000


class FrameDemand:
    """Frames are needed while there is a track, and after a detection that may become one.

    A coat that keeps scoring as a person, and never gets a track, asks for frames only once.
    """

    def __init__(self) -> None:
        self._until_ns: int | None = None
        self._dismissed: deque[tuple[Detected, int]] = deque(maxlen=_MAX_DISMISSED)
        self.wanted = True

    def renew(self) -> None:
        """Want frames for a while, as after a request or a change of settings."""
        self._until_ns, self.wanted = None, True

    def on_tracks(self, tracks: Tracks) -> None:
        if tracks.tracks or self._until_ns is None:
            self._until_ns = tracks.arrived_ns + _HOLD_NS
        if tracks.tracks:
            self._dismissed.clear()
        self.wanted = tracks.arrived_ns < self._until_ns

    def on_detections(self, found: Detections) -> None:
        for seen in (*found.faces, *(body for body in found.bodies if body.score >= SURE_SCORE)):
            if not any(
                found.t_ns < t_ns + _DISMISSED_NS
                and seen.score < known.score + _SURER
                and seen.box.iou(known.box) > _SAME_IOU
                for known, t_ns in self._dismissed
            ):
                self._dismissed.append((seen, found.t_ns))
                self.renew()
