"""A named shot: a pose, or one of the head's own presets, under a name that the user chose."""

import unicodedata
from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct

from foveate.ptz.position_map import PositionMap
from foveate.ptz.profile import HeadProfile

MAX_SHOTS = 100
MAX_NAME_CHARACTERS = 64

_Angle = Annotated[float, Meta(ge=-1e5, le=1e5)]


class NamedShot(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    direction: tuple[_Angle, _Angle] | None = None
    """Pan and tilt in the driver's degrees, which a calibration of their scale leaves as they are."""
    zoom_position: Annotated[float, Meta(ge=0, le=1)] = 0.0
    """The share of the zoom's travel. Unlike a magnification, it means the same after a calibration."""
    preset: Annotated[int, Meta(ge=0, le=255)] | None = None

    def __post_init__(self) -> None:
        clean_name(self.name)
        if (self.direction is None) == (self.preset is None):
            raise ValueError(f"the shot {self.name!r} needs either a direction or a preset")

    def true_direction(self, positions: PositionMap) -> tuple[float, float] | None:
        pan, tilt = positions.scale
        return self.direction and (self.direction[0] * pan, self.direction[1] * tilt)

    def described(self, head: HeadProfile | None, positions: PositionMap) -> dict[str, object]:
        """For a list. The magnification is known only while the head is connected."""
        direction = self.true_direction(positions)
        pan, tilt = (round(angle, 2) for angle in direction) if direction else (None, None)
        zoom = round(head.magnification_at(self.zoom_position), 2) if head and self.direction else None
        return {"name": self.name, "pan": pan, "tilt": tilt, "zoom": zoom, "preset": self.preset}


def clean_name(typed: str) -> str:
    """The name with its spaces tidied. Raises ValueError if it cannot be one."""
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not 0 < len(name) <= MAX_NAME_CHARACTERS:
        raise ValueError(f"a shot's name has 1 to {MAX_NAME_CHARACTERS} characters")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise ValueError("a shot's name cannot hold control characters, or bytes that are not UTF-8")
    return name


def name_key(name: str) -> str:
    """Names match in any letter case, however their accents and spaces were typed."""
    return " ".join(unicodedata.normalize("NFC", name.casefold()).split())


def find_shot(shots: Iterable[NamedShot], name: str) -> NamedShot | None:
    key = name_key(name)
    return next((shot for shot in shots if name_key(shot.name) == key), None)


def no_such_shot(shots: Iterable[NamedShot], name: str) -> str:
    names = ", ".join(repr(shot.name) for shot in shots)
    advice = f"The shots are {names}" if names else "Store one with `foveate shot store NAME`"
    return f"there is no shot {name[:MAX_NAME_CHARACTERS]!r}. {advice}."
