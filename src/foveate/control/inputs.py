"""A controller's inputs. `step` messages record them for replay, so old tags must stay readable."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from foveate.bus.messages import Step, Tracks
from foveate.bus.requests import ControlRequest
from foveate.control.framing import Subject, frame_face, frame_tracks
from foveate.control.settings import ControlSettings
from foveate.control.shots import NamedShot
from foveate.geometry.box import Box
from foveate.ptz.link import LinkError, Reading, Ready, Sent
from foveate.schedule import parse_schedule


class _Input(Struct, frozen=True, tag_field="input", tag=str.lower, omit_defaults=True):
    pass


class Observation(_Input, frozen=True, tag="sight"):
    """What one frame showed."""

    arrived_ns: int
    width: int
    height: int
    pixel_aspect: float = 1.0
    subject: Subject | None = None
    """None while it is unseen."""
    waiting: bool = False
    """Tracking waits for someone whom the operator chose."""
    idle_s: float = 0.0
    """While only keyframes are decoded, the longest that the next frame may take."""

    @classmethod
    def of(cls, message: Tracks) -> "Observation":
        subject, waiting = frame_tracks(message), bool(message.waiting_for)
        shape = message.width, message.height, message.pixel_aspect
        return cls(message.arrived_ns, *shape, subject, waiting, message.idle_s)


class OperatorRequest(_Input, frozen=True, tag="order"):
    request: ControlRequest


class Unconfirmed(_Input, frozen=True):
    """The head refused the operator's last request, or did not accept it in time."""

    reason: str


class SettingsChanged(_Input, frozen=True, tag="retuned"):
    settings: ControlSettings


class ShotsChanged(_Input, frozen=True, tag="shots"):
    shots: tuple[NamedShot, ...]


class Hours(_Input, frozen=True):
    """A schedule has opened or closed. The controller has no clock to tell that by."""

    following: bool = True
    patrol: bool = True
    follows_again: str | None = None
    """Such as `Mon 18:00`."""

    @classmethod
    def at(cls, settings: ControlSettings, wall_s: float) -> "Hours":
        if not (settings.follow_hours or settings.patrol_hours):
            return cls()
        following, patrol = (
            parse_schedule(text or "always") for text in (settings.follow_hours, settings.patrol_hours)
        )
        follows = following.is_open(wall_s)
        return cls(follows, patrol.is_open(wall_s), None if follows else following.next_change(wall_s))

    @property
    def why_not_following(self) -> str:
        return "following is off schedule" + (f" until {self.follows_again}" if self.follows_again else "")


class CuedPerson(Struct, frozen=True, array_like=True):
    """Someone whom another camera sees, as this head would."""

    track: int
    """Their id in that camera."""
    entered_s: float
    seen_s: float
    pan: float
    tilt: float
    pan_dps: float
    face: float
    """The height of their face over its distance."""


class Cues(_Input, frozen=True):
    """Everyone who is in a cueing zone of another camera, or has just been."""

    source: str
    people: tuple[CuedPerson, ...] = ()


class Shutdown(_Input, frozen=True, tag="ending"):
    """Control is about to exit."""


HeadReport = Ready | Reading | Sent | LinkError
_Change = SettingsChanged | ShotsChanged | Hours
Input = Observation | Cues | HeadReport | OperatorRequest | Unconfirmed | _Change | Shutdown


def encode(inputs: Sequence[Input]) -> list[dict[str, Any]]:
    """For a `step` message, whose topic already names the camera."""
    items: list[dict[str, Any]] = msgspec.to_builtins(inputs)
    for item in items:
        item.pop("camera", None)
    return items


def decode(step: Step) -> list[Input]:
    """The inputs of a `step` message of any release. Raises ValueError if they are not ours."""
    items: list[dict[str, Any]] = [{"camera": step.sender, "t_ns": step.t_ns} | item for item in step.inputs]
    for item in items:
        if box := item.get("box"):  # Release 0.1.0 recorded the target's face, and no subject.
            item["subject"] = msgspec.to_builtins(
                frame_face(item.get("target", 0), msgspec.convert(box, Box))
            )
    return msgspec.convert(items, list[Input])
