"""What the head was last told, so that only changes are sent, and what a step has to say."""

from typing import NamedTuple

import msgspec
from msgspec import Struct, field

from foveate.bus.messages import Command, Event, Pose
from foveate.ptz.motion import Drive, Goto, Home, Motion, Preset, Stop, Zoom, ZoomTo

HALT = Drive(0, 0)


class Decision(NamedTuple):
    motion: Motion
    mode: str
    reason: str

    def message(self, t_ns: int) -> Command:
        return Command(t_ns=t_ns, motion=msgspec.to_builtins(self.motion), mode=self.mode, reason=self.reason)


class Outcome(Struct):
    """The result of one step."""

    decisions: list[Decision] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    pose: Pose | None = None

    def tell(self, event: str, reason: str, track: int | None = None) -> None:
        self.events.append(Event(event=event, reason=reason, track=track))


class Reins(Struct):
    drive: Drive | None = HALT
    zoom: int | None = 0
    """None after a move that the head steers itself."""
    stopped: bool = True
    """Whether Stop was the last thing sent, or the head has come to rest since."""

    def send(self, out: Outcome, motion: Motion, mode: str, reason: str) -> None:
        """Decide on a motion, unless the head is doing just that."""
        match motion:
            case Stop():
                if self.stopped:
                    return
                self.drive, self.zoom = HALT, 0
            case Drive():
                if motion == self.drive:
                    return
                self.drive = motion
            case Zoom():
                if motion.speed == (self.zoom or 0):
                    return
                self.zoom = motion.speed
            case Goto() | Home():
                self.drive = None
            case ZoomTo():
                self.zoom = None
            case Preset(store=False):
                self.drive = self.zoom = None
        self.stopped = isinstance(motion, Stop)
        out.decisions.append(Decision(motion, mode, reason))

    def rest(self, out: Outcome, reason: str) -> None:
        """Stop, unless each motor has been told to already: a camera at rest gets no command at all."""
        self.stopped |= self.drive == HALT and self.zoom == 0
        self.send(out, Stop(), "rest", reason)

    def force_stop(self, out: Outcome, mode: str, reason: str) -> None:
        """Stop, whatever the head is thought to be doing."""
        self.stopped = False
        self.send(out, Stop(), mode, reason)
