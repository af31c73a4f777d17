"""One row of the process table while the daemon runs: it starts, watches and restarts its worker."""

import math
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from foveate.bus.messages import Event, Health
from foveate.bus.requests import Request
from foveate.daemon import watchdog
from foveate.daemon.process import WorkerProcess
from foveate.daemon.process_table import WorkerSpec
from foveate.ptz.address import PtzAddress
from foveate.workers import supervisor_link as notes

_LEAVE_S = 2.0  # Time to stop a head or to finish a file.
_EXIT_S = 0.1  # A worker whose channel has closed is exiting; this lets its own exit status show.
_POLL_S = 0.01


class ManagedWorker:
    def __init__(
        self,
        plan: WorkerSpec,
        memos: dict[str, dict[str, Any]],
        tell: Callable[["ManagedWorker", Event], None],
    ) -> None:
        self.plan = plan
        self.process: WorkerProcess | None = None
        self.state = "waiting"
        self.restarts = 0
        self.failure: str | None = None
        """Why it last failed."""
        self.faults: dict[tuple[str, str], str] = {}
        """The standing faults that its present process has reported, by sender and cause."""
        self.asked: dict[int, Request] = {}
        """The requests that it has yet to answer."""
        self.unstopped: dict[str, str] = {}
        """By camera, why a head could not be stopped after a process ended. The crew takes these."""
        self.to_stop: dict[str, PtzAddress] = {}
        """Heads on its link that it must stop, though they are not in its plan."""
        self._connected: set[str] = set()
        """The cameras whose heads its present process has reached. It has moved no others."""
        self.health: Health | None = None
        self.finished: notes.Exiting | None = None
        self.told_to_go = False
        self.retired = False
        self.memos = memos
        self._tell = tell
        self._pulse = watchdog.Watchdog(plan.kind.deadline_s, 0)
        self._failure: str | None = None
        self._failures = 0
        self._running_since = math.inf
        self._start_at = -math.inf
        self._configured = self._applied = 0
        self._busy = False

    @property
    def name(self) -> str:
        return self.plan.name

    @property
    def cameras(self) -> tuple[str, ...]:
        """The cameras that it alone serves."""
        return self.plan.cameras

    @property
    def up(self) -> bool:
        """Whether it is past starting, and takes requests."""
        return self.process is not None and not self.process.ending and self._running_since < math.inf

    @property
    def fault(self) -> str | None:
        """What is wrong at present, or why it last failed."""
        return next(reversed(self.faults.values()), self.failure)

    @property
    def has_applied(self) -> bool:
        """False while it may yet work by settings that have been replaced."""
        return self._applied == self._configured or self._busy or not self.up

    @property
    def crash_looping(self) -> bool:
        return self._failures >= watchdog.CRASH_LOOP_FAILURES

    def due(self, now: float) -> float:
        """When `tend` has something to do even if no note arrives."""
        if self.process is None:
            return math.inf if self.retired else self._start_at
        return now + _POLL_S if self.process.ending else self._pulse.due

    def send(self, note: notes.ToWorker) -> bool:
        return self.process is not None and self.process.channel.send(note)

    def ask(self, asked: notes.ForwardedRequest) -> bool:
        if sent := self.up and self.send(asked):
            self.asked[asked.number] = asked.request
        return sent

    def reconfigure(self, plan: WorkerSpec) -> None:
        """Change the settings that it applies while running."""
        self.plan = plan
        self._configured += 1
        self.send(notes.Reconfigured(plan.settings, self._configured))

    def skip_backoff(self) -> None:
        self._start_at = -math.inf

    def hear(self, now: float) -> list[notes.ToSupervisor]:
        """Read the worker's notes, take in those about its own life, and return them all."""
        if self.process is None:
            return []
        self.process.channel.flush()
        received = self.process.channel.receive()
        for note in received:
            if isinstance(note, notes.Heartbeat):
                starting = note.state == "starting"
                self._pulse.beat(now, watchdog.STARTING_S if starting else note.grace_s)
                self.state, self._busy = note.state, note.grace_s > 0
                if not starting:
                    self._running_since = min(self._running_since, now)
            elif isinstance(note, notes.Applied):
                self._applied = note.number
            elif isinstance(note, notes.HeadStopped):
                self._connected.add(note.camera)
            elif isinstance(note, notes.EventReport):
                self._track_fault(note.camera, note.event)
            elif isinstance(note, notes.Exiting) and note.for_good:
                self.finished, self.failure = note, note.error
                self.retire()
            elif isinstance(note, notes.Exiting):
                self._failure = f"failed: {note.error}"
        return received

    def excuse(self, seconds: float) -> None:
        self._pulse.excuse(seconds)

    def retire(self) -> None:
        """End it, and start it no more."""
        self.retired = True
        if self.process:
            self.process.end(_LEAVE_S)

    def tend(self, now: float) -> None:
        process = self.process
        if process is None:
            if not self.retired and now >= self._start_at:
                self._start(now)
        elif process.ended:
            self._bury(process, now)
        elif process.ending:
            pass
        elif not process.channel.open:
            process.end(_EXIT_S)
        elif self._pulse.hung(now, process.activity):
            self._failure = "hung, and was killed"
            process.end(0)
        elif self._failures and now - self._running_since > watchdog.SETTLED_S:
            self._failures = 0

    def _track_fault(self, sender: str, event: Event) -> None:
        if event.event in ("fault", "stall"):
            self.faults[sender, event.cause] = event.reason
        elif event.event == "recovered":
            self.faults.pop((sender, event.cause), None)
            self.failure = None

    def _start(self, now: float) -> None:
        self._pulse.beat(now, watchdog.STARTING_S)
        self.state, self.told_to_go = "starting", False
        self._applied = self._configured
        plan, self._connected = self.plan, set()
        if self.to_stop:
            plan = plan._replace(settings=replace(plan.settings, to_stop=self.to_stop))
        try:
            self.process = WorkerProcess(plan, self.memos)
        except OSError as error:
            self._failed(f"could not be started: {error.strerror}", now)
            return
        if self._failures:
            self.restarts += 1

    def _bury(self, process: WorkerProcess, now: float) -> None:
        process.channel.close()
        self.unstopped |= {name: why for name, why in process.unstopped.items() if name in self._connected}
        self.process, self.health, self._running_since, self.faults = None, None, math.inf, {}
        if self.retired:
            self.state = "finished"
            if self.finished and self.finished.error:
                self.state = "failed"
                self.faults = {(camera, "source"): self.finished.error for camera in self.cameras}
        else:
            self._failed(self._failure or process.cause_of_death, now)

    def _failed(self, how: str, now: float) -> None:
        self._failure = None
        self._failures += 1
        self._start_at = now + watchdog.backoff_s(self._failures)
        self.state, self.failure = "waiting", how
        self._tell(self, Event(event="restart", reason=f"{self.name} {how}"))
