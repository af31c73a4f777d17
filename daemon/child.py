"""One row of the process table while the daemon runs: it starts, watches and restarts its worker."""

import math
from collections.abc import Callable
from typing import Any

from foveate.bus.messages import Event, Health
from foveate.daemon import liveness
from foveate.daemon.process import Process
from foveate.daemon.table import Plan
from foveate.workers import channel as notes

_LEAVE_S = 2.0  # Time to stop a head or to finish a file.
_EXIT_S = 0.1  # A worker whose channel has closed is exiting; this lets its own exit status show.
_POLL_S = 0.01


class Child:
    def __init__(
        self, plan: Plan, memos: dict[str, dict[str, Any]], tell: Callable[["Child", Event], None]
    ) -> None:
        self.plan = plan
        self.process: Process | None = None
        self.state = "waiting"
        self.restarts = 0
        self.fault: str | None = None
        """What is wrong at present, or why it last failed."""
        self.health: Health | None = None
        self.finished: notes.Leaving | None = None
        self.told_to_go = False
        self.retired = False
        self.memos = memos
        self._tell = tell
        self._pulse = liveness.Pulse(plan.kind.deadline_s, 0)
        self._failure: str | None = None
        self._failures = 0
        self._running_since = math.inf
        self._start_at = -math.inf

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
    def crash_looping(self) -> bool:
        return self._failures >= liveness.CRASH_LOOP_FAILURES

    def due(self, now: float) -> float:
        """When `tend` has something to do even if no note arrives."""
        if self.process is None:
            return math.inf if self.retired else self._start_at
        return now + _POLL_S if self.process.ending else self._pulse.due

    def send(self, note: notes.ToWorker) -> bool:
        return self.process is not None and self.process.channel.send(note)

    def hear(self, now: float) -> list[notes.ToSupervisor]:
        """Read the worker's notes, take in those about its own life, and return them all."""
        received = self.process.channel.receive() if self.process else []
        for note in received:
            if isinstance(note, notes.Beat):
                starting = note.state == "starting"
                self._pulse.beat(now, liveness.STARTING_S if starting else note.grace_s)
                self.state = note.state
                if not starting:
                    self._running_since = min(self._running_since, now)
            elif isinstance(note, notes.Leaving) and note.for_good:
                self.finished, self.fault = note, note.error
                self.retire()
            elif isinstance(note, notes.Leaving):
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
        elif self._failures and now - self._running_since > liveness.SETTLED_S:
            self._failures = 0

    def _start(self, now: float) -> None:
        self._pulse.beat(now, liveness.STARTING_S)
        self.state, self.told_to_go = "starting", False
        try:
            self.process = Process(self.plan, self.memos)
        except OSError as error:
            self._failed(f"could not be started: {error.strerror}", now)
            return
        if self._failures:
            self.restarts += 1

    def _bury(self, process: Process, now: float) -> None:
        process.channel.close()
        self.process, self.health, self._running_since = None, None, math.inf
        if process.unstopped:
            reason = f"the head could not be stopped, and may still be moving: {process.unstopped}"
            self._tell(self, Event(event="fault", reason=reason))
        if self.retired:
            self.state = "failed" if self.finished and self.finished.error else "finished"
        else:
            self._failed(self._failure or process.cause_of_death, now)

    def _failed(self, how: str, now: float) -> None:
        self._failure = None
        self._failures += 1
        self._start_at = now + liveness.backoff_s(self._failures)
        self.state, self.fault = "waiting", how
        self._tell(self, Event(event="restart", reason=f"{self.name} {how}"))
