"""What can be asked of the daemon. A request is one msgpack map, whose `request` field names its kind."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from foveate.errors import FoveateError, UsageError
from foveate.geometry.box import Box

_Speed = Annotated[float, Meta(ge=-1, le=1)]
_Share = Annotated[float, Meta(ge=0, le=1)]
_Degrees = Annotated[float, Meta(ge=-360, le=360)]


class _Request(
    Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="request", tag=str.lower
):
    pass


class Status(_Request, frozen=True, kw_only=True):
    """Report the cameras and workers."""


class Reload(_Request, frozen=True, kw_only=True):
    """Read the config again, and apply what has changed. An invalid one is refused."""


class Adjust(_Request, frozen=True, kw_only=True):
    """Change settings while running. The change is laid over the config, and outlasts a restart."""

    settings: dict[str, Any]
    """Values by dotted name, such as `cameras.main.tracking.method`. Nil restores the config's value."""


class CameraRequest(_Request, frozen=True, kw_only=True):
    camera: str = ""
    """May be left out when there is only one camera, or for the one named `main`."""


class Follow(CameraRequest, frozen=True, kw_only=True):
    """Follow a track, several tracks, or whatever is in a box. With none of them, choose afresh."""

    track: int | None = None
    box: Box | None = None
    tracks: Annotated[tuple[int, ...], Meta(min_length=1, max_length=50)] | None = None
    """To be framed together."""
    seen_from: tuple[_Degrees, _Degrees, Annotated[float, Meta(ge=0.01, lt=180)]] | None = None
    """The `pan`, `tilt` and `view_deg` of the picture that `box` is in, if the head may have turned since."""

    def __post_init__(self) -> None:
        if self.track is not None and self.box is not None:
            raise ValueError("give a track or a box, not both")
        if self.tracks is not None and (self.track is not None or self.box is not None):
            raise ValueError("give tracks alone, without a track or a box")
        if self.seen_from and not self.box:
            raise ValueError("seen_from goes with a box")
        if self.box and not (all(abs(value) < 1e6 for value in self.box) and min(self.box[2:]) > 0):
            raise ValueError("a box is x, y, width and height in pixels, with some width and height")


class Pause(CameraRequest, frozen=True, kw_only=True):
    """Stop steering the head until `resume`. Tracking goes on."""


class Resume(CameraRequest, frozen=True, kw_only=True):
    """End a pause or a manual hold."""


class Move(CameraRequest, frozen=True, kw_only=True):
    """Turn and zoom at shares of the top speed, positive right, up and tele. It ends unless renewed."""

    pan: _Speed = 0.0
    tilt: _Speed = 0.0
    zoom: _Speed = 0.0
    seconds: Annotated[float, Meta(gt=0, le=10)] = 0.5
    renew: bool = False
    """Only prolong a move at these very speeds. It is refused once another request has ended that move."""


class Goto(CameraRequest, frozen=True, kw_only=True):
    """Go to a pose. What is left out stays as it is."""

    pan: _Degrees | None = None
    tilt: _Degrees | None = None
    zoom: Annotated[float, Meta(ge=1, le=1000)] | None = None
    """Magnification."""


class Preset(CameraRequest, frozen=True, kw_only=True):
    """Recall one of the head's own presets, or store the present pose in it."""

    number: Annotated[int, Meta(ge=0, le=255)]
    store: bool = False


class Recall(CameraRequest, frozen=True, kw_only=True):
    """Go to a named shot."""

    name: str


class Home(CameraRequest, frozen=True, kw_only=True):
    """Go to the home pose."""


class Stop(CameraRequest, frozen=True, kw_only=True):
    """Stop pan, tilt and zoom now."""


class Shots(CameraRequest, frozen=True, kw_only=True):
    """List the named shots. The three requests below answer with that list too."""


class StoreShot(CameraRequest, frozen=True, kw_only=True, tag="store_shot"):
    """Name the present pose, or one of the head's own presets."""

    name: str
    preset: Annotated[int, Meta(ge=0, le=255)] | None = None
    replace: bool = False


class RenameShot(CameraRequest, frozen=True, kw_only=True, tag="rename_shot"):
    name: str
    to: str


class DeleteShot(CameraRequest, frozen=True, kw_only=True, tag="delete_shot"):
    name: str


class PointPair(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One spot on the floor. Points are in shares of a picture's sides, from the top left."""

    fixed: tuple[_Share, _Share]
    head: tuple[_Share, _Share] | None = None
    """In the head's present picture."""
    direction: tuple[_Degrees, Annotated[float, Meta(ge=-90, le=90)]] | None = None
    """Its pan and tilt, which stay true when the head moves on."""

    def __post_init__(self) -> None:
        if (self.head is None) == (self.direction is None):
            raise ValueError("give each pair of points either `head` or `direction`")


class Pair(CameraRequest, frozen=True, kw_only=True):
    """Pair a fixed camera with this head. Without points or a pairing, report the stored one."""

    fixed: str
    points: Annotated[tuple[PointPair, ...], Meta(max_length=30)] = ()
    store: bool = True
    """False only turns each point's `head` into a `direction`."""
    pairing: dict[str, Any] | None = None
    """One that `foveate pair` has fitted to a walk."""


class Position(CameraRequest, frozen=True, kw_only=True):
    """Report where the head, or the digital crop, points. The result is a `HeadPosition`."""


class PassThrough(CameraRequest, frozen=True, kw_only=True, tag="pass_through"):
    """Send a VISCA head a command or inquiry that moves nothing. The result is its reply's body, in hex."""

    body: Annotated[str, Meta(pattern="^([0-9A-Fa-f]{2} ?){1,15}$")]
    """In hex, without the header and the terminator."""


HeadRequest = Position | PassThrough
SetupRequest = Shots | StoreShot | RenameShot | DeleteShot | Pair
ControlRequest = Pause | Resume | Move | Goto | Preset | Recall | Home | Stop
Request = Status | Reload | Adjust | Follow | ControlRequest | SetupRequest | HeadRequest

ANSWER_S = 2.0
"""A ControlRequest is answered within this time."""
TOO_LATE = "the command arrived too late, and was not carried out."
STOP_UNCONFIRMED = "the head has not confirmed the stop, and may still be turning"
"""In the error of a `stop` or `pause` that control took and the head did not. Control goes on sending it."""


class Answer(Struct, frozen=True):
    """Every request gets one."""

    ok: bool
    result: Any = None
    error: str | None = None
    usage: bool = False
    """The request itself was wrong, so sending it again cannot help."""

    @classmethod
    def refusing(cls, error: FoveateError) -> "Answer":
        return cls(False, error=str(error), usage=isinstance(error, UsageError))
