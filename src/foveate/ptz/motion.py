"""What a head can be told to do, in no protocol's terms. Positive is right, up and tele."""

from msgspec import Struct


class _Motion(Struct, frozen=True, tag_field="kind", tag=str.lower):
    pass


class Drive(_Motion, frozen=True):
    """Turn until told otherwise. Each value is a signed speed code, and 0 stops that axis."""

    pan: int
    tilt: int


class Zoom(_Motion, frozen=True):
    """Zoom until told otherwise, at a signed speed code. 0 stops."""

    speed: int


class TurnTo(_Motion, frozen=True, tag="goto"):
    """Turn to a pose, at the given speed code or else at the top speed."""

    pan_deg: float
    tilt_deg: float
    speed: int | None = None


class ZoomTo(_Motion, frozen=True):
    position: float
    """The share of the optical zoom's travel: 0 is wide and 1 is tele."""


class GoHome(_Motion, frozen=True, tag="home"):
    pass


class UsePreset(_Motion, frozen=True, tag="preset"):
    number: int
    store: bool = False


class StopAll(_Motion, frozen=True, tag="stop"):
    """Stop pan, tilt and zoom. It overtakes everything that waits, and is repeated until the head answers."""


class Verbatim(_Motion, frozen=True):
    """A command in the head's own protocol that moves nothing, for a driver whose row `passes_through`."""

    body: bytes


Motion = Drive | Zoom | TurnTo | ZoomTo | GoHome | UsePreset | StopAll | Verbatim
