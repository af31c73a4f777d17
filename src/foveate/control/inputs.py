"""All that a controller learns of the world. These are what a `step` message records for replay."""

from msgspec import Struct

from foveate.bus.messages import Tracks
from foveate.bus.requests import ControlRequest
from foveate.control.settings import ControlSettings
from foveate.geometry.box import Box
from foveate.ptz import link
from foveate.ptz.motion import Motion
from foveate.ptz.profile import HeadProfile


class _Input(Struct, frozen=True, tag_field="input", tag=str.lower, omit_defaults=True):
    pass


class Sight(_Input, frozen=True):
    """What one frame showed of the target."""

    arrived_ns: int
    width: int
    height: int
    pixel_aspect: float = 1.0
    target: int | None = None
    box: Box | None = None
    """None while the target is unseen: the controller makes its own predictions."""

    @classmethod
    def of(cls, message: Tracks) -> "Sight":
        seen = (t.box for t in message.tracks if t.id == message.target and t.state == "tracked")
        box = next((Box(*map(float, box)) for box in seen), None)
        return cls(
            message.arrived_ns, message.width, message.height, message.pixel_aspect, message.target, box
        )


class Ready(_Input, frozen=True):
    profile: HeadProfile


class Reading(_Input, frozen=True):
    t_ns: int
    pan_deg: float
    tilt_deg: float
    zoom_position: float


class Sent(_Input, frozen=True):
    t_ns: int
    motion: Motion


class Trouble(_Input, frozen=True):
    reason: str
    down: bool


class Order(_Input, frozen=True):
    """An operator's request."""

    request: ControlRequest


class Unconfirmed(_Input, frozen=True):
    """The head refused the operator's last request, or did not accept it in time."""

    reason: str


class Retuned(_Input, frozen=True):
    """The settings were changed while running."""

    settings: ControlSettings


class Ending(_Input, frozen=True):
    """Control is about to exit."""


Input = Sight | Ready | Reading | Sent | Trouble | Order | Unconfirmed | Retuned | Ending


def from_report(report: link.Ready | link.Reading | link.Sent | link.Trouble) -> Input:
    match report:
        case link.Reading():
            return Reading(report.t_ns, report.pan_deg, report.tilt_deg, report.zoom_position)
        case link.Sent():
            return Sent(report.t_ns, report.motion)
        case link.Ready():
            return Ready(report.profile)
        case link.Trouble():
            return Trouble(report.reason, report.down)
