"""What calibration found out about one camera, and its file in the state folder."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from foveate import places
from foveate.errors import FoveateError
from foveate.ptz.profile import HeadProfile
from foveate.storage import replace_file

VERSION = 1


class Calibration(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    version: int = VERSION
    profile: HeadProfile
    """The driver's profile, with measured speeds, accelerations, views and command delay."""
    video_delay_s: Annotated[float, Meta(ge=0, le=10)]
    """From the middle of a frame's exposure until the frame arrives."""
    flipped: tuple[bool, bool] = (False, False)
    """Whether a rising pan turns the view to the picture's left, and a rising tilt to its bottom."""

    def __post_init__(self) -> None:
        # The controller divides by these, and people do edit the file.
        profile = self.profile
        for name, axis in (("pan", profile.pan), ("tilt", profile.tilt)):
            if not axis.speeds_dps or min(*axis.speeds_dps, axis.acceleration_dps2) <= 0:
                raise ValueError(f"the speeds and the acceleration of {name} must be above 0")
        views = profile.view_deg
        if not views or not all(0 < degrees < 180 for _, degrees in views):
            raise ValueError("view_deg needs angles between 0 and 180")
        if any(a[0] >= b[0] or a[1] < b[1] for a, b in pairwise(views)):
            raise ValueError("view_deg must narrow as the zoom position rises")
        if profile.command_delay_s < 0 or any(speed <= 0 for speed in profile.zoom_speeds):
            raise ValueError("command_delay_s and zoom_speeds must be positive")

    def fits(self, profile: HeadProfile) -> bool:
        """Whether it was made for the kind of head that a driver has found."""
        mine, found = (
            (p.name, len(p.pan.speeds_dps), len(p.tilt.speeds_dps)) for p in (self.profile, profile)
        )
        return mine == found


class _Versioned(Struct):
    version: int


def path_of(camera: str) -> Path:
    return places.state_dir() / "calibrations" / f"{camera}.json"


def read(path: Path) -> Calibration:
    """The calibration in a file."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if (version := msgspec.json.decode(text, type=_Versioned).version) != VERSION:
            raise ValueError(f"it has version {version}, and this Foveate reads version {VERSION}")
        return msgspec.json.decode(text, type=Calibration)
    except OSError as error:
        raise FoveateError(f"cannot read the calibration {path}: {error.strerror}") from None
    except (ValueError, msgspec.DecodeError) as error:
        raise FoveateError(
            f"cannot use the calibration {path}: {error}. Run `foveate calibrate` again, or delete the file."
        ) from None


def load(camera: str) -> Calibration | None:
    """The camera's stored calibration, or None if it has never been calibrated."""
    path = path_of(camera)
    return read(path) if path.exists() else None


def save(camera: str, calibration: Calibration) -> Path:
    """Replace the camera's calibration in one step, so that a failed write leaves the old one."""
    path = path_of(camera)
    replace_file(path, msgspec.json.format(msgspec.json.encode(calibration)) + b"\n")
    return path
