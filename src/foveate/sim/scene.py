"""Who and what is in the room, and how each appears from a camera's place."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from foveate.sim.art.appearance import PersonAppearance
from foveate.sim.art.props import Kind
from foveate.sim.backdrops import ROOM, Backdrop
from foveate.sim.gait import WALKING, Gait
from foveate.sim.picture.view import Matrix
from foveate.sim.placement import Placement, to_point, to_polar
from foveate.sim.routes import Route

_PHASE_STEP = 2.4
"""Radians from one person's stride to the next one's, so that no two walk in step."""
_NEAREST_M = 0.01


class Person(NamedTuple):
    appearance: PersonAppearance
    route: Route


class Prop(NamedTuple):
    """Its place is given from the room's origin."""

    kind: Kind
    pan_deg: float
    distance_m: float

    def seen_from(self, camera: Placement) -> tuple[float, float]:
        """Its bearing and distance."""
        return _from_camera(camera, *to_point(self.pan_deg, self.distance_m))


class RelativePose(NamedTuple):
    """A person's face from a camera's place, gait included."""

    bearing_deg: float
    """0 is along the room's z, whatever the camera's heading."""
    bearing_dps: float
    distance_m: float
    height_m: float
    """Above the camera."""
    yaw_deg: float
    swing: float
    """Of the legs, from -1 to 1."""
    point_m: tuple[float, float]
    """The room's x and z."""


class FilmedPerson(NamedTuple):
    """Someone in the backdrop. A box is the directions of the middles of its left, right, top and bottom."""

    face: Matrix
    body: Matrix | None
    visible: float
    present: bool


@dataclass(frozen=True)
class Scene:
    people: tuple[Person, ...] = ()
    """The first is the one to follow."""
    props: tuple[Prop, ...] = ()
    seconds: float = 0
    """How long something happens."""
    backdrop: Backdrop = ROOM
    gait: Gait = WALKING
    gait_phase: float = 0
    filmed: Callable[[float], list[FilmedPerson]] = lambda t_s: []
    """The labelled people in a backdrop of real video, at a time in seconds."""

    def seen_from(self, camera: Placement, t_s: float) -> list[RelativePose]:
        """Each of `people`."""
        poses = []
        for index, (appearance, route) in enumerate(self.people):
            state = route.at(t_s)
            sideways_m, up_m, swing = self.gait.offsets(t_s, self.gait_phase + index * _PHASE_STEP)
            pan_deg = state.pan_deg + math.degrees(state.walking * sideways_m / state.distance_m)
            point_m = to_point(pan_deg, state.distance_m)
            bearing_deg, distance_m = _from_camera(camera, *point_m)
            parallax = math.radians(bearing_deg - pan_deg)
            across_mps = math.radians(state.pan_dps) * state.distance_m * math.cos(parallax)
            across_mps += state.nearer_mps * math.sin(parallax)
            poses.append(
                RelativePose(
                    bearing_deg,
                    math.degrees(across_mps / distance_m),
                    distance_m,
                    appearance.face_height_m + state.walking * up_m - camera.height_m,
                    math.remainder(state.yaw_deg + math.degrees(parallax), 360),
                    swing * state.stride,
                    point_m,
                )
            )
        return poses


def _from_camera(camera: Placement, x_m: float, z_m: float) -> tuple[float, float]:
    bearing_deg, distance_m = to_polar(x_m - camera.x_m, z_m - camera.z_m)
    return bearing_deg, max(distance_m, _NEAREST_M)
