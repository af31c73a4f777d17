"""Who and what is in the room."""

from dataclasses import dataclass
from typing import NamedTuple

from foveate.sim.art.appearance import PersonAppearance
from foveate.sim.art.props import Kind
from foveate.sim.backdrops import ROOM, Backdrop
from foveate.sim.routes import Route


class Person(NamedTuple):
    appearance: PersonAppearance
    route: Route


class Prop(NamedTuple):
    kind: Kind
    pan_deg: float
    distance_m: float


@dataclass(frozen=True)
class Scene:
    people: tuple[Person, ...] = ()
    """The first is the one to follow."""
    props: tuple[Prop, ...] = ()
    seconds: float = 0
    """How long something happens."""
    backdrop: Backdrop = ROOM
