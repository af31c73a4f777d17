"""A controller's inputs. `step` messages record them for replay, so old tags must stay readable."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from foveate.bus.messages import Step, Tracks
from foveate.bus.requests import ControlRequest
from foveate.control.framing import Subject, frame_face, frame_tracks
from foveate.control.settings import ControlSettings
from foveate.geometry.box import Box
from foveate.ptz.link import LinkError, Reading, Ready, Sent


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

    @classmethod
    def of(cls, message: Tracks) -> "Observation":
        subject, waiting = frame_tracks(message), bool(message.waiting_for)
        return cls(message.arrived_ns, message.width, message.height, message.pixel_aspect, subject, waiting)


class OperatorRequest(_Input, frozen=True, tag="order"):
    request: ControlRequest


class Unconfirmed(_Input, frozen=True):
    """The head refused the operator's last request, or did not accept it in time."""

    reason: str


class SettingsChanged(_Input, frozen=True, tag="retuned"):
    settings: ControlSettings


class Shutdown(_Input, frozen=True, tag="ending"):
    """Control is about to exit."""


HeadReport = Ready | Reading | Sent | LinkError
Input = Observation | HeadReport | OperatorRequest | Unconfirmed | SettingsChanged | Shutdown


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
