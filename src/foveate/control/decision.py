"""What one step of the controller produces."""

from typing import Literal

import msgspec
from msgspec import Struct, field

from foveate.bus.messages import Cause, Command, Event, EventKind, Pose
from foveate.ptz.motion import Motion

PanTiltMode = Literal["rest", "pursuit", "saccade", "step"]
StandbyMode = Literal["idle", "coast", "wait", "widen", "home", "blind", "runaway"]
Mode = PanTiltMode | StandbyMode | Literal["manual", "paused", "offline", "cued", "patrol", "off_schedule"]


class Decision(Struct, frozen=True):
    motion: Motion
    mode: Mode
    reason: str

    def message(self, t_ns: int) -> Command:
        return Command(t_ns=t_ns, motion=msgspec.to_builtins(self.motion), mode=self.mode, reason=self.reason)


class StepOutput(Struct):
    decisions: list[Decision] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    pose: Pose | None = None
    refusal: str | None = None
    """Why the step's last request was not carried out."""
    needs_frames: bool = False
    """The head moves or is about to, whoever steers it, so keyframes will not do."""
    resting: bool = False
    """The camera decodes only keyframes, and may go on doing so."""

    def emit(self, event: EventKind, reason: str, track: int | None = None, cause: Cause = "") -> None:
        self.events.append(Event(event=event, reason=reason, track=track, cause=cause))
