"""All that a controller learns of the world. These are what a `step` message records for replay."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from foveate.bus.messages import Step, Tracks
from foveate.bus.requests import ControlRequest
from foveate.control.settings import ControlSettings
from foveate.geometry.box import Box
from foveate.ptz.link import LinkError, Reading, Ready, Sent


class _Input(Struct, frozen=True, tag_field="input", tag=str.lower, omit_defaults=True):
    pass


class Observation(_Input, frozen=True, tag="sight"):
    """What one frame showed of the target."""

    arrived_ns: int
    width: int
    height: int
    pixel_aspect: float = 1.0
    target: int | None = None
    box: Box | None = None
    """None while the target is unseen: the controller makes its own predictions."""

    @classmethod
    def of(cls, message: Tracks) -> "Observation":
        seen = (t.box for t in message.tracks if t.id == message.target and t.state == "tracked")
        box = next((Box(*map(float, box)) for box in seen), None)
        return cls(
            message.arrived_ns, message.width, message.height, message.pixel_aspect, message.target, box
        )


class OperatorRequest(_Input, frozen=True, tag="order"):
    """An operator's request."""

    request: ControlRequest


class Unconfirmed(_Input, frozen=True):
    """The head refused the operator's last request, or did not accept it in time."""

    reason: str


class SettingsChanged(_Input, frozen=True, tag="retuned"):
    """The settings were changed while running."""

    settings: ControlSettings


class Shutdown(_Input, frozen=True, tag="ending"):
    """Control is about to exit."""


Input = (
    Observation
    | Ready
    | Reading
    | Sent
    | LinkError
    | OperatorRequest
    | Unconfirmed
    | SettingsChanged
    | Shutdown
)


def encode(inputs: Sequence[Input]) -> list[dict[str, Any]]:
    """For a `step` message, whose topic already names the camera."""
    items: list[dict[str, Any]] = msgspec.to_builtins(inputs)
    for item in items:
        item.pop("camera", None)
    return items


def decode(step: Step) -> list[Input]:
    """The inputs of a `step` message of any release. Raises ValueError if they are not ours."""
    implied = {"camera": step.sender, "t_ns": step.t_ns}
    return msgspec.convert([implied | item for item in step.inputs], list[Input])
