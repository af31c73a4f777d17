"""What calibration found out about one camera, and its file in the state folder."""

import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from foveate import paths
from foveate.atomic_write import replace_file
from foveate.background import BackgroundWriter
from foveate.errors import FoveateError
from foveate.ptz.position_map import PositionMap
from foveate.ptz.profile import HeadIdentity, HeadProfile

log = logging.getLogger(__name__)

VERSION = 2
"""Version 1 lacks what is known of the position, which it took on trust."""

_writer = BackgroundWriter("calibration", close_s=0)


class Calibration(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    version: int = VERSION
    profile: HeadProfile
    """The driver's profile, with measured speeds, accelerations, views and command delay. Its identity
    says which head was measured, and is None in the files of Foveate 0.1.0."""
    video_delay_s: Annotated[float, Meta(ge=0, le=10)]
    """From the middle of a frame's exposure until the frame arrives."""
    flipped: tuple[bool, bool] = (False, False)
    """Whether a rising pan turns the view to the picture's left, and a rising tilt to its bottom."""
    position_scale: tuple[float, float] = (1.0, 1.0)
    """True degrees to one that the driver reports, for pan and tilt. `profile` is in true degrees."""
    position_is_real: bool = True
    """False if the position that the head reports does not follow its turning."""
    goto_works: bool = True
    """False if the head accepts a move to a position, and does not go there."""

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
        if not all(1e-4 < abs(factor) < 1e4 for factor in self.position_scale):
            raise ValueError("position_scale needs factors from 0.0001 to 10000, or minus that")
        shares = profile.speed_by_zoom
        if any(not 0 < share <= 1 for _, share in shares) or any(a[0] >= b[0] for a, b in pairwise(shares)):
            raise ValueError("speed_by_zoom needs rising zoom positions, and shares above 0 and up to 1")

    @property
    def position_map(self) -> PositionMap:
        return PositionMap(self.position_scale)

    @property
    def position_checked(self) -> bool:
        """Whether the position was compared with the picture. A head may have reported none then."""
        return self.version > 1 and (self.profile.reports_position or not self.position_is_real)

    def applied_to(self, found: HeadProfile) -> HeadProfile:
        """What was measured, and from the driver's profile what depends on the link."""
        tilt = self.profile.tilt
        if (tilt.min_deg, tilt.max_deg) == (-found.tilt.max_deg, -found.tilt.min_deg):
            # A camera whose picture is flipped has a mirrored range, which the driver may not have known.
            mirrored = replace(tilt, min_deg=found.tilt.min_deg, max_deg=found.tilt.max_deg)
            tilt = tilt if found.travel_in_positions else mirrored
        return replace(
            self.profile,
            tilt=tilt,
            view_deg=found.view_deg if found.lens_exact else self.profile.view_deg,
            reports_position=found.reports_position and self.position_is_real,
            can_goto=found.can_goto and self.goto_works,
            home_at_zero=found.home_at_zero,
            extra_wait_s=found.extra_wait_s,
        )

    def mismatch(self, found: HeadProfile, command: str = "foveate calibrate") -> str | None:
        """Why it is not for the head that a driver has found, and what to do. None if it may be used."""
        # A calibration leaves out the fast codes that it could not measure.
        axes = (self.profile.pan, found.pan), (self.profile.tilt, found.tilt)
        more_codes = any(len(mine.speeds_dps) > len(theirs.speeds_dps) for mine, theirs in axes)
        if self.profile.name != found.name or more_codes:
            return _of_another_head(self.profile.name, found.name, command)
        return self.identity_mismatch(found.identity, command)

    def identity_mismatch(self, found: HeadIdentity | None, command: str) -> str | None:
        """As `mismatch`, by identity alone. What either side does not know is not compared."""
        if not ((mine := self.profile.identity) and found):
            return None
        if mine.description and found.description and mine.description != found.description:
            return _of_another_head(mine.description, found.description, command)
        if mine.address != found.address:
            return (
                f"the calibration was made at {mine.address}, not {found.address}, so it is ignored. "
                f"Run `{command}`, or `{command} --same-head` if only the address has changed"
            )
        return None

    def bound_to(self, identity: HeadIdentity | None) -> "Calibration":
        return replace(self, profile=replace(self.profile, identity=identity))


def _of_another_head(mine: str, found: str, command: str) -> str:
    return (
        f"the calibration is of another head ({mine}) than this one ({found}), so it is ignored. "
        f"Run `{command}`"
    )


class _CalibrationVersion(Struct):
    version: int


def path_of(camera: str, state_dir: Path | None = None) -> Path:
    return (state_dir or paths.state_dir()) / "calibrations" / f"{camera}.json"


def read(path: Path) -> Calibration:
    """The calibration in a file."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if (version := msgspec.json.decode(text, type=_CalibrationVersion).version) not in (1, VERSION):
            raise ValueError(f"it has version {version}, and this Foveate reads versions 1 and {VERSION}")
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


def readable_calibrations(state_dir: Path, cameras: Iterable[str]) -> dict[str, Any]:
    """As plain values, for a recording's manifest. A missing or faulty one is for control to report."""
    found = {}
    for camera in cameras:
        with suppress(FoveateError):
            found[camera] = msgspec.to_builtins(read(path_of(camera, state_dir)))
    return found


def save(camera: str, calibration: Calibration) -> Path:
    """Replace the camera's calibration in one step, so that a failed write leaves the old one."""
    path = path_of(camera)
    replace_file(path, msgspec.json.format(msgspec.json.encode(calibration)) + b"\n")
    return path


def store_identity(camera: str, identity: HeadIdentity) -> None:
    """Name the head in the camera's file, which keeps its date: that tells when it was measured."""
    path = path_of(camera)
    calibration, before = read(path), path.stat()
    save(camera, calibration.bound_to(identity))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def store_identity_in_background(camera: str, identity: HeadIdentity) -> None:
    """For the control loop, which must not wait for a disk, even to exit."""

    def store() -> None:
        try:
            store_identity(camera, identity)
        except (FoveateError, OSError) as error:
            log.warning("the calibration of %s could not be bound to its head: %s", camera, error)

    _writer.submit(store)
