"""One row of the process table while the daemon runs: it starts, watches and restarts its worker."""

import math
from collections.abc import Container
from typing import Any

from msgspec.structs import replace

from foveate.bus.messages import Cause, Event, Health, WorkerState
from foveate.bus.requests import Request
from foveate.daemon import watchdog
from foveate.daemon.process import WorkerProcess
from foveate.daemon.process_table import WorkerSpec
from foveate.ptz.address import PtzAddress
from foveate.workers import supervisor_link as link

_STOP_GRACE_S = 2.0  # Time to stop a head or to finish a file.
_EXIT_S = 0.1  # A worker whose channel has closed is exiting; this lets its own exit status show.
_POLL_S = 0.01
_IDLE_GRACE_S = 1.5 * link.IDLE_BEAT_S


class ManagedWorker:
    def __init__(self, spec: WorkerSpec, saved_state: dict[str, dict[str, Any]]) -> None:
        self.spec = spec
        self.process: WorkerProcess | None = None
        self.state: WorkerState = "waiting"
        self.restarts = 0
        self.failure: str | None = None
        """Why it last failed."""
        self.faults: dict[tuple[str, Cause], str] = {}
        """The standing faults that its present process has reported, by sender and cause."""
        self.pending: dict[int, Request] = {}
        """The requests that it has yet to answer."""
        self.unstopped: dict[str, str] = {}
        """By camera, why a head could not be stopped after a process ended. The manager takes these."""
        self.to_stop: dict[str, PtzAddress] = {}
        """Heads on its link that it must stop, though they are not in its spec."""
        self._connected: set[str] = set()
        """The cameras whose heads its present process has reached. It has moved no others."""
        self.events: list[Event] = []
        """Its restarts, for the manager to publish."""
        self.health: Health | None = None
        self.finished: link.Exiting | None = None
        self.start_sent = False
        self.stop_requested = False
        self.saved_state = saved_state
        self.watchdog = watchdog.Watchdog(spec.kind.deadline_s, 0)
        self._failure: str | None = None
        self._failures = 0
        self._running_since = math.inf
        self.restart_at = -math.inf
        self._configured = self._applied = 0
        self._in_long_job = False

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
        return self._applied == self._configured or self._in_long_job or not self.up

    @property
    def crash_looping(self) -> bool:
        return self._failures >= watchdog.CRASH_LOOP_FAILURES

    def due(self, now: float) -> float:
        """When `poll` has something to do even if no message arrives."""
        if self.process is None:
            return math.inf if self.stop_requested else self.restart_at
        return now + _POLL_S if self.process.ending else self.watchdog.due

    def quiet(self, now: float, ready: Container[object]) -> bool:
        """Whether it runs, has sent nothing and is not overdue. `ready` has the readable descriptors."""
        process = self.process
        if process is None or process.ending or not process.channel.open:
            return False
        return now < self.watchdog.due and process.channel.fileno() not in ready

    def send(self, message: link.ToWorker) -> bool:
        return self.process is not None and self.process.channel.send(message)

    def forward(self, forwarded: link.ForwardedRequest) -> bool:
        if sent := self.up and self.send(forwarded):
            self.pending[forwarded.number] = forwarded.request
        return sent

    def reconfigure(self, spec: WorkerSpec) -> None:
        """Change the settings that it applies while running."""
        self.spec = spec
        self._configured += 1
        self.send(link.Reconfigured(spec.settings, self._configured))

    def receive(self, now: float) -> list[link.ToSupervisor]:
        """Return all of the worker's messages, after updating its state from them."""
        if self.process is None:
            return []
        self.process.channel.flush()
        received = self.process.channel.receive()
        for message in received:
            match message:
                case link.Heartbeat(state, grace_s, idle, sent_at):
                    extra_s = grace_s + idle * _IDLE_GRACE_S
                    self.watchdog.beat(
                        sent_at or now, watchdog.STARTING_S if state == "starting" else extra_s
                    )
                    self.state, self._in_long_job = state, grace_s > 0
                    if state != "starting":
                        self._running_since = min(self._running_since, now)
                case link.Applied(number):
                    self._applied = number
                case link.HeadStopped(camera):
                    self._connected.add(camera)
                case link.EventReport(sender, Event(event="fault" | "stall") as event):
                    self.faults[sender, event.cause] = event.reason
                case link.EventReport(sender, Event(event="recovered") as event):
                    self.faults.pop((sender, event.cause), None)
                    self.failure = None
                case link.Exiting(error, permanent=True):
                    self.finished, self.failure = message, error
                    self.stop()
                case link.Exiting(error):
                    self._failure = f"failed: {error}"
        return received

    def stop(self) -> None:
        """End it, and start it no more."""
        self.stop_requested = True
        if self.process:
            self.process.end(_STOP_GRACE_S)

    def poll(self, now: float) -> None:
        process = self.process
        if process is None:
            if not self.stop_requested and now >= self.restart_at:
                self._start(now)
        elif process.ended:
            self._reap(process, now)
        elif process.ending:
            pass
        elif not process.channel.open:
            process.end(_EXIT_S)
        elif self.watchdog.hung(now, process.activity):
            self._failure = "hung, and was killed"
            process.end(0)
        elif self._failures and now - self._running_since > watchdog.SETTLED_S:
            self._failures = 0

    def _start(self, now: float) -> None:
        self.watchdog.beat(now, watchdog.STARTING_S)
        self.state, self.start_sent = "starting", False
        self._applied = self._configured
        spec, self._connected = self.spec, set()
        if self.to_stop:
            spec = spec._replace(settings=replace(spec.settings, to_stop=self.to_stop))
        try:
            self.process = WorkerProcess(spec, self.saved_state)
        except OSError as error:
            self._failed(f"could not be started: {error.strerror}", now)
            return
        if self._failures:
            self.restarts += 1

    def _reap(self, process: WorkerProcess, now: float) -> None:
        process.channel.close()
        self.unstopped |= {name: why for name, why in process.unstopped.items() if name in self._connected}
        self.process, self.health, self._running_since, self.faults = None, None, math.inf, {}
        if self.stop_requested:
            self.state = "finished"
            if self.finished and self.finished.error:
                self.state = "failed"
                self.faults = {(camera, "source"): self.finished.error for camera in self.spec.cameras}
        else:
            self._failed(self._failure or process.exit_reason, now)

    def _failed(self, how: str, now: float) -> None:
        self._failure = None
        self._failures += 1
        self.restart_at = now + watchdog.backoff_s(self._failures)
        self.state, self.failure = "waiting", how
        self.events.append(Event(event="restart", reason=f"{self.spec.name} {how}"))
