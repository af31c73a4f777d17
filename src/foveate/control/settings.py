"""The table `[cameras.NAME.control]`. There are no gains to tune: these say what the shot should be."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from foveate.control.shots import MAX_SHOTS
from foveate.schedule import check_schedule

FOVEA = 0.06
"""The fovea's radius, in views: 6° across in a view of 50°."""

Style = Literal["smooth", "tight"]
ShotSize = Literal["close", "medium", "full"]
Framed = Literal["one", "group"]

_Seconds = Annotated[float, Meta(ge=0, le=86_400)]
_Magnification = Annotated[float, Meta(ge=1, le=100)]
_Dwell = Annotated[float, Meta(ge=1, le=86_400)]
_Name = Annotated[str, Meta(min_length=1, max_length=80)]
_Pan = Annotated[float, Meta(ge=-180, le=180)]
_Tilt = Annotated[float, Meta(ge=-90, le=90)]


class HomePreset(Struct, frozen=True, forbid_unknown_fields=True):
    preset: Annotated[int, Meta(ge=0, le=255)]


class PatrolStop(Struct, frozen=True, forbid_unknown_fields=True):
    shot: _Name
    dwell_s: _Dwell | None = None


class CueSettings(Struct, frozen=True, forbid_unknown_fields=True):
    camera: _Name
    """A fixed camera that has been paired with this head."""
    zones: Annotated[tuple[_Name, ...], Meta(max_length=100)] = ()
    """Of that camera. With none, its whole picture counts."""


class ControlSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    style: Style = "smooth"
    """`smooth` moves as little and as gently as the shot allows. `tight` keeps a fast subject centred."""
    shot: ShotSize | None = None
    """Zoom to show head and shoulders, down to the waist, or the whole person. Zoom settings win over it."""
    frame: Framed = "one"
    """`group` keeps everyone who may be followed in one shot."""
    face_size: Annotated[float, Meta(ge=0.03, le=0.5)] | None = None
    """Zoom to keep the face at this share of the picture's height. Unset, the zoom is left alone."""
    headroom: Annotated[float, Meta(ge=0.1, le=0.5)] = 0.3
    """With `face_size`: the share of the picture's height above the face. It never aims below the centre."""
    max_zoom: _Magnification | None = None
    """The most that `shot`, a group or `face_size` may magnify."""
    fixed_zoom: _Magnification | None = None
    """Follow at this magnification."""
    pan_only: bool = False
    max_speed_dps: Annotated[float, Meta(ge=1, le=1000)] | None = None
    """The fastest that following may turn the head."""
    pan_limits: tuple[_Pan, _Pan] | None = None
    """Travel limits in degrees, lowest first. They bind the operator too."""
    tilt_limits: tuple[_Tilt, _Tilt] | None = None

    coast_s: Annotated[float, Meta(ge=0, le=3)] = 0.5
    """How long the head goes on along an unseen target's path."""
    widen_after_s: _Seconds = 2.0
    """From when the target was last seen until the zoom widens. 0 is never."""
    home_after_s: _Seconds = 15.0
    """From when the target was last seen until the head goes home. 0 is never."""
    home: tuple[_Pan, ...] | HomePreset | None = None
    """Pan, tilt and perhaps a magnification, or one of the head's presets. Unset, it is the head's own."""
    resume_after_s: _Seconds = 10.0
    """From the last move by hand until following resumes. 0 waits for `foveate resume`."""

    follow_hours: str | None = None
    """When the head follows people and takes cues, such as `mon-fri 18:00-07:00`. Unset is always."""
    patrol: Annotated[tuple[_Name | PatrolStop, ...], Meta(max_length=MAX_SHOTS)] = ()
    """The named shots that an idle head tours."""
    dwell_s: _Dwell = 10.0
    """How long it stays at each that has no time of its own."""
    patrol_enabled: bool = True
    patrol_hours: str | None = None
    cues: Annotated[tuple[CueSettings, ...], Meta(max_length=16)] = ()

    flipped: tuple[bool, bool] = (False, False)
    """Without a calibration: whether the picture's x and y run against the head's pan and tilt."""

    @property
    def limited(self) -> bool:
        return bool(self.pan_limits or self.tilt_limits)

    @property
    def composes(self) -> bool:
        """Whether a shot size applies. With a group or with cues it is `medium` unless another is set."""
        return self.shot is not None or self.frame == "group" or bool(self.cues)

    @property
    def zooms(self) -> bool:
        """Whether following sets the zoom."""
        return bool(self.composes or self.face_size or self.fixed_zoom)

    @property
    def home_direction(self) -> tuple[float, float] | None:
        return (self.home[0], self.home[1]) if isinstance(self.home, tuple) else None

    @property
    def home_zoom(self) -> float | None:
        return self.home[2] if isinstance(self.home, tuple) and len(self.home) == 3 else None

    @property
    def patrol_stops(self) -> list[tuple[str, float]]:
        """Each shot's name and dwell time."""
        stops = (PatrolStop(stop) if isinstance(stop, str) else stop for stop in self.patrol)
        return [(stop.shot, stop.dwell_s or self.dwell_s) for stop in stops]

    def __post_init__(self) -> None:
        check_schedule("follow_hours", self.follow_hours)
        check_schedule("patrol_hours", self.patrol_hours)
        if len({cue.camera for cue in self.cues}) < len(self.cues):
            raise ValueError("cues names a camera twice: list all its zones in one entry")
        if isinstance(self.home, tuple):
            _check_home(self.home)
        if self.face_size is not None and self.fixed_zoom is not None:
            raise ValueError("face_size and fixed_zoom both set the zoom: keep one")
        for axis, name in enumerate(("pan_limits", "tilt_limits")):
            if (limits := getattr(self, name)) is None:
                continue
            if limits[0] >= limits[1]:
                raise ValueError(f"{name} must be [lowest, highest], not {list(limits)}")
            if (home := self.home_direction) and not limits[0] <= home[axis] <= limits[1]:
                raise ValueError(f"home {list(home)} lies outside {name} {list(limits)}")


def _check_home(home: tuple[float, ...]) -> None:
    if len(home) not in (2, 3):
        raise ValueError("home must be [pan, tilt], [pan, tilt, zoom] or { preset = NUMBER }")
    if not -90 <= home[1] <= 90:
        raise ValueError(f"home has a tilt of {home[1]:g}°, which must be from -90 to 90")
    if len(home) == 3 and not 1 <= home[2] <= 100:
        raise ValueError(f"home has a zoom of {home[2]:g}, which must be a magnification from 1 to 100")
