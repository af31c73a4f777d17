"""Decides whom one camera's exclusion zones withhold. Detection and tracking both ask it."""

from collections.abc import Callable, Iterator, Sequence

from foveate.bus.messages import Pose
from foveate.geometry.box import Box
from foveate.geometry.pose_history import PoseHistory
from foveate.geometry.view import View
from foveate.geometry.zones import Zone, excluding
from foveate.tracking.anatomy import estimated_head, head_fit
from foveate.tracking.frame_geometry import FrameGeometry
from foveate.video.frame import Frame
from foveate.vision.tracker import Detection

_SURROUND = (-1.5, -0.75, 0.0, 0.75, 1.5)
"""Offsets in faces. They reach any face of which a part would be in a best picture, two faces wide."""
_TIMING_ERRORS_NS = (-150_000_000, -75_000_000, 0, 75_000_000, 150_000_000)
"""The time of exposure is an estimate, and while the head turns its error is one of direction. So a face is
withheld if it is in a zone with any of these errors."""


class Exclusions:
    """The owner keeps `zones` up to date, and adds each pose to `poses`."""

    def __init__(self, zones: Sequence[Zone] = ()) -> None:
        self.zones = zones
        self.poses = PoseHistory[Pose]()

    @property
    def usable_zones(self) -> Sequence[Zone]:
        """The start and exclusion zones, or none for a head that never reports its position."""
        pose = self.poses.latest
        return () if pose and not pose.measured else [zone for zone in self.zones if zone.kind != "count"]

    @property
    def in_force(self) -> list[Zone]:
        return [zone for zone in self.usable_zones if zone.kind == "exclude"]

    @property
    def need_pose(self) -> bool:
        """Whether any exclusion zone is in degrees. Polygons are placed without a pose."""
        return any(zone.pan for zone in self.in_force)

    def covers_all(self, arrived_ns: int) -> bool:
        """Whether that frame has no current pose, so that any face in it could be in an exclusion zone."""
        if not self.need_pose:
            return False
        pose = self.poses.at(exposure_ns := self.poses.exposure_ns(arrived_ns))
        return not (pose and pose.view_deg and self.poses.reaches_back_to(exposure_ns))

    def test_for(self, frame: Frame, arrived_ns: int) -> Callable[[Box], bool]:
        """A function that tells whether a head in that frame is, or could be, in an exclusion zone."""
        if not (zones := self.in_force):
            return lambda _: False
        if self.covers_all(arrived_ns):
            return lambda _: True
        exposure_ns = self.poses.exposure_ns(arrived_ns)
        views = {
            View.of(pose, frame.width, frame.height, frame.pixel_aspect)
            for error_ns in _TIMING_ERRORS_NS
            if (pose := self.poses.at(exposure_ns + error_ns)) and pose.view_deg
        }
        geometries = [FrameGeometry(frame.width, frame.height, view) for view in views or [None]]
        return lambda box: any(excluding(zones, geometry.spot(*box.centre)) for geometry in geometries)


def without_excluded(
    bodies: list[Detection], faces: list[Detection], excluded: Callable[[Box], bool], pixel_aspect: float
) -> tuple[list[Detection], list[Detection]]:
    """The bodies and faces of those whose head is not `excluded`, whether it is seen or estimated."""
    withheld = [face for face in faces if excluded(face.box)]
    bodies = [
        body
        for body in bodies
        if not excluded(estimated_head(body.box, pixel_aspect))
        and not any(head_fit(face.box, body.box) > 0 for face in withheld)
    ]
    return bodies, [face for face in faces if face not in withheld]


def surround(face: Box) -> Iterator[Box]:
    """The face's box and its shifted copies, which cover the places of its close neighbours."""
    return (face.shifted(across * face.w, down * face.h) for across in _SURROUND for down in _SURROUND)
