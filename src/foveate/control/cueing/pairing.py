"""A fixed camera's pairing with a head, and its file in the state folder."""

from math import hypot
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from foveate import paths
from foveate.atomic_write import ordinary_file, replace_file
from foveate.control.cueing.geometry import PairGeometry
from foveate.errors import FoveateError
from foveate.geometry.view import field_of_view_deg


class Pairing(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    version: Literal[1] = 1
    geometry: PairGeometry
    video_delay_s: Annotated[float, Meta(ge=0, le=3)]
    """The fixed camera's. Clicks cannot tell it, and leave a usual value."""
    method: Literal["walk", "clicks"]
    """Only a walk gives lengths their scale."""
    points: int
    error_deg: float
    """How far the head would miss: the worst of the clicks, or four in five of the walk's points."""
    coverage: float
    """The share of the fixed picture's width that the points span."""
    position_scale: tuple[float, float] = (1.0, 1.0)
    """That of the head's calibration at the time, in whose degrees the geometry is."""

    def __post_init__(self) -> None:
        if not all(1e-4 < abs(factor) < 1e4 for factor in self.position_scale):
            raise ValueError("position_scale is none that a calibration could have")

    def quality(self) -> dict[str, object]:
        """For the user, who can hold the view and the distance against what they know."""
        place = self.geometry
        apart_m = round(hypot(place.x_m, place.y_m, place.z_m), 1) if self.method == "walk" else None
        return {
            "method": self.method,
            "points": self.points,
            "error_deg": round(self.error_deg, 2),
            "coverage": round(self.coverage, 2),
            "view_deg": round(field_of_view_deg(1 / place.focal / max(1 + place.distortion, 0.1))),
            "apart_m": apart_m,
        }


def path_of(camera: str, fixed: str) -> Path:
    return paths.state_dir() / "pairings" / f"{camera}.{fixed}.json"


def load(camera: str, fixed: str) -> Pairing:
    """Raises FoveateError, which says what to do."""
    path, advice = path_of(camera, fixed), f"Run `foveate pair {fixed} --camera {camera}`"
    try:
        return msgspec.json.decode(ordinary_file(path).read_text("utf-8-sig"), type=Pairing)
    except FileNotFoundError:
        raise FoveateError(f"camera {fixed} has not been paired with this head. {advice}.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise FoveateError(f"cannot use the pairing {path}: {error}. {advice} again.") from None


def save(camera: str, fixed: str, pairing: Pairing) -> None:
    replace_file(path_of(camera, fixed), msgspec.json.format(msgspec.json.encode(pairing)) + b"\n")
