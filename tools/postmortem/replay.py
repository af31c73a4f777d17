"""Feeds recorded steps through today's controller, and compares its commands with the recorded ones."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from foveate.bus.messages import Command, Snapshot, Step
from foveate.calibration import Calibration
from foveate.control.controller import Controller
from foveate.control.loop import SNAPSHOT_NS
from foveate.control.settings import ControlSettings
from foveate.control.state import STATE_VERSION
from foveate.errors import FoveateError
from foveate.ptz.link import Ready
from foveate.ptz.profile import HeadProfile
from foveate.recording.format import Record, sender_of
from foveate.recording.reader import Selection
from foveate.tools.bus import format
from foveate.tools.postmortem.changes import Changes
from foveate.tools.postmortem.source import Excerpt

KINDS = ("snapshot", "step", "command")

_REACH_BACK_NS = SNAPSHOT_NS + 1_000_000_000  # To the snapshot before the chosen time.


class _LastingState(msgspec.Struct):
    """What every version of the controller's state holds."""

    version: int
    settings: ControlSettings
    calibration: Calibration | None
    head: dict[str, Any] | None = None


@dataclass
class Difference:
    time_ns: int
    step: int
    inputs: list[dict[str, Any]]
    recorded: list[Command]
    replayed: list[Command]
    agreed: Command | None
    """The last command that both gave."""


@dataclass
class Gap:
    """Messages are missing, so the steps from here to the next snapshot cannot be replayed."""

    time_ns: int
    resumed_ns: int | None = None


@dataclass
class ReplayResult:
    """Of one camera."""

    camera: str
    steps: int = 0
    commands: int = 0
    skipped_steps: int = 0
    """Those before the first snapshot, and after a gap."""
    start_ns: int | None = None
    end_ns: int | None = None
    changed: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    """The recorded and the new value of each setting."""
    fresh_ns: int | None = None
    """When a fresh controller was last started, as the recorded state was of an older version."""
    gaps: list[Gap] = field(default_factory=list)
    difference: Difference | None = None


def replay(excerpt: Excerpt, changes: Changes) -> list[ReplayResult]:
    recording, (prefixes, since_ns, until_ns) = excerpt
    replays: dict[str, _Replay] = {}
    for record in recording.records(Selection(prefixes, max(0, since_ns - _REACH_BACK_NS), until_ns)):
        camera = sender_of(record.topic)
        one = replays.get(camera) or replays.setdefault(camera, _Replay(camera, changes, since_ns))
        if not one.differs and isinstance(message := recording.typed(record), Snapshot | Step | Command):
            try:
                one.handle(record, message)
            except ValueError as error:
                raise FoveateError(
                    f"today's controller cannot take up what camera {camera} recorded at "
                    f"{format.stamp(record.time_ns)}: {error}. Replay it with the Foveate that made it."
                ) from None
    return [one.result for one in replays.values()]


class _Replay:
    """A step's commands come just before it on the bus, and a snapshot just before those."""

    def __init__(self, camera: str, changes: Changes, since_ns: int) -> None:
        self.result = ReplayResult(camera)
        self._changes, self._since_ns = changes, since_ns
        self._controller: Controller | None = None
        self._epoch = self._next_step = 0
        self._next_command: int | None = None
        self._recorded: list[Command] = []
        self._agreed: Command | None = None
        self._unconfirmed = False
        """The difference may be only a command that the recorder missed. The next one's `seq` will tell."""

    @property
    def differs(self) -> bool:
        return self.result.difference is not None and not self._unconfirmed

    def handle(self, record: Record, message: Snapshot | Step | Command) -> None:
        if self._unconfirmed:
            self._confirm_difference(message)
            if self.result.difference:
                return
        if message.epoch != self._epoch:
            self._epoch, self._controller, self._next_command, self._recorded = message.epoch, None, None, []
        if isinstance(message, Command):
            if self._next_command not in (None, message.seq):
                self._start_gap(record.time_ns)
            self._next_command = message.seq + 1
            self._recorded.append(message)
        elif isinstance(message, Snapshot):
            if message.next_step != self._next_step:
                self._start_gap(record.time_ns)
            if self._controller is None or record.time_ns <= self._since_ns:
                self._restore(record.time_ns, message)
        else:
            if message.seq != self._next_step:
                self._start_gap(record.time_ns)
            recorded, self._recorded = self._recorded, []
            if self._controller:
                self._step(self._controller, record.time_ns, message, recorded)
            elif record.time_ns >= self._since_ns:
                self.result.skipped_steps += 1

    def _confirm_difference(self, message: Snapshot | Step | Command) -> None:
        if message.epoch != self._epoch:
            self._unconfirmed = False
        elif isinstance(message, Command):
            self._unconfirmed = False
            if (difference := self.result.difference) and self._next_command not in (None, message.seq):
                self.result.difference = None
                self._start_gap(difference.time_ns)

    def _start_gap(self, time_ns: int) -> None:
        if self._controller:
            self._controller = None
            self.result.gaps.append(Gap(time_ns))

    def _restore(self, time_ns: int, snapshot: Snapshot) -> None:
        state = msgspec.convert(snapshot.state, _LastingState)
        settings = self._changed(state.settings)
        if state.version < STATE_VERSION:
            self._controller, self.result.fresh_ns = Controller(settings, state.calibration), time_ns
            if state.head:  # The link's report of it came before the snapshot.
                profile = msgspec.convert(state.head.get("profile"), HeadProfile)
                self._controller.step(snapshot.t_ns, [Ready(self.result.camera, snapshot.t_ns, profile)])
        else:
            self._controller = Controller.restore(snapshot.state, settings)
        self._next_step, self._recorded, self._next_command = snapshot.next_step, [], None
        if self.result.gaps and self.result.gaps[-1].resumed_ns is None:
            self.result.gaps[-1].resumed_ns = time_ns

    def _changed(self, recorded: ControlSettings) -> ControlSettings:
        settings = self._changes.of(self.result.camera, recorded)
        old, new = msgspec.to_builtins(recorded), msgspec.to_builtins(settings)
        self.result.changed |= {name: (old[name], new[name]) for name in old if old[name] != new[name]}
        return settings

    def _step(self, controller: Controller, time_ns: int, step: Step, recorded: list[Command]) -> None:
        for item in step.inputs:
            if item.get("input") == "retuned":  # Or the recording would undo the user's changes.
                settings = msgspec.convert(item.get("settings"), ControlSettings)
                item["settings"] = msgspec.to_builtins(self._changed(settings))
        result, replayed = self.result, controller.replay(step)
        self._next_step += 1
        old, new = list(map(_decision, recorded)), list(map(_decision, replayed))
        if old != new:
            result.difference = Difference(time_ns, step.seq, step.inputs, recorded, replayed, self._agreed)
            self._unconfirmed = old == new[: len(old)]
            return
        result.steps += 1
        result.commands += len(recorded)
        result.start_ns, result.end_ns = result.start_ns or time_ns, time_ns
        self._agreed = recorded[-1] if recorded else self._agreed


def _decision(command: Command) -> tuple[object, ...]:
    return command.t_ns, command.motion, command.mode, command.reason


def describe(result: ReplayResult) -> str:
    lines = [f"Camera {result.camera}"]
    for name, values in result.changed.items():
        old, new = (msgspec.json.encode(value).decode() for value in values)
        lines.append(f"  Changed: {name} from {old} to {new}")
    if result.fresh_ns:
        lines.append(
            f"  Started a fresh controller at {format.stamp(result.fresh_ns)}: the recorded state is of an "
            "older version, which steered by another law. Expect the commands to differ."
        )
    for gap in result.gaps:
        then = f"Went on from the snapshot at {format.clock(gap.resumed_ns)}." if gap.resumed_ns else ""
        lines.append(f"  A gap at {format.stamp(gap.time_ns)}: messages are missing. {then}".rstrip())
    if result.start_ns and result.end_ns:
        lines.append(
            f"  Identical: {result.commands} commands in {result.steps} steps, "
            f"from {format.stamp(result.start_ns)} to {format.clock(result.end_ns, 0)}."
        )
    if result.skipped_steps:
        lines.append(f"  Not replayed, for want of a snapshot to start from: {result.skipped_steps} steps.")
    if difference := result.difference:
        lines.append(
            f"  First difference at {format.stamp(difference.time_ns, 3)}, in step {difference.step}:"
        )
        for label, commands in ("recorded", difference.recorded), ("replayed", difference.replayed):
            lines.append(f"    {label}  {'; '.join(map(format.summary, commands)) or 'no command'}")
        if difference.agreed:
            lines.append(f"    before it {format.summary(difference.agreed)}")
        lines += [f"    input     {msgspec.json.encode(item).decode()[:300]}" for item in difference.inputs]
    return "\n".join(map(format.printable, lines))
