"""Starts and stops workers to match the process table, and handles their messages to the supervisor."""

import logging
import math
from collections.abc import Container
from pathlib import Path

from msgspec.structs import replace

from foveate.bus.messages import Cause, Event
from foveate.bus.requests import Answer, Pause, Resume
from foveate.bus.sockets import Publisher
from foveate.bus.status import SUPERVISOR, WorkerKind
from foveate.daemon.active_heads import ActiveHeads
from foveate.daemon.managed_worker import ManagedWorker
from foveate.daemon.process_table import WorkerSpec
from foveate.daemon.request_server import RequestServer
from foveate.daemon.shared_memory import RingAllocator
from foveate.daemon.state_store import WorkerStateStore
from foveate.daemon.threads import Threads
from foveate.errors import FoveateError
from foveate.workers import supervisor_link as link

log = logging.getLogger(__name__)

_FIRST_WORKERS_WAIT_S = 0.5  # The longest wait for the workers that start first.
_SAVE_S = 0.5  # The most that the answer to a pause or resume waits for it to be stored.
_NEED_FRAMES: tuple[WorkerKind, ...] = ("tracking", "detection", "control")
_WARNINGS = ("fault", "restart", "stall", "refused")


class WorkerManager:
    def __init__(
        self,
        publisher: Publisher,
        rings: RingAllocator,
        store: WorkerStateStore,
        server: RequestServer,
        threads: Threads,
        folder: Path,
    ) -> None:
        self.workers: dict[str, ManagedWorker] = {}
        self.faults: dict[tuple[str, Cause], str] = {}
        """The supervisor's own standing faults, by sender and cause."""
        self.heads = ActiveHeads(threads, folder, self.set_fault)
        self._specs: dict[str, WorkerSpec] = {}
        self._reloaded = False
        self._publisher = publisher
        self._rings = rings
        self._store = store
        self._server = server
        self._first_spawn_at = math.inf

    @property
    def all_started(self) -> bool:
        """Whether every worker has either come up or failed once."""
        workers = self.workers.values()
        return self._specs.keys() <= self.workers.keys() and all(
            worker.up or worker.fault or worker.finished for worker in workers
        )

    @property
    def video_has_ended(self) -> bool:
        """Whether every camera's file is over. After a reload, one that failed waits for the next reload."""
        captures = [spec for spec in self._specs.values() if spec.kind.name == "capture"]
        ends = [worker.finished for worker in self.workers.values() if worker.spec in captures]
        return 0 < len(ends) == len(captures) and all(
            end and not (end.error and self._reloaded) for end in ends
        )

    def has_applied(self) -> bool:
        return all(worker.has_applied for worker in self.workers.values())

    def apply(self, specs: dict[str, WorkerSpec]) -> None:
        """Hand new settings to the workers that apply them as they run, and stop the others that change.

        `poll` starts the new ones.
        """
        self._specs = specs
        for name, worker in self.workers.items():
            if name not in specs or worker.spec.needs_restart_for(specs[name]):
                worker.stop()
            elif worker.spec != specs[name] and not worker.stop_requested:
                worker.reconfigure(specs[name])
        self._list_heads()

    def retry_failed(self) -> list[str]:
        """For a reload: start the workers again that have given up or are backing off. Returns the former."""
        self._reloaded = True
        failed = [worker for worker in self.workers.values() if worker.finished and worker.finished.error]
        for worker in failed:
            worker.finished = None
        for worker in self.workers.values():
            worker.restart_at = -math.inf
        return [worker.spec.name for worker in failed]

    def set_fault(self, cause: Cause, reason: str | None, camera: str = "") -> None:
        """Raise, change or with None end a standing fault of the supervisor's own."""
        sender = camera or SUPERVISOR
        if reason == (before := self.faults.get((sender, cause))):
            return
        if reason:
            self.faults[sender, cause] = reason
            self.emit_event(Event(event="fault", reason=reason, cause=cause), sender)
        else:
            del self.faults[sender, cause]
            self.emit_event(Event(event="recovered", reason=f"no longer so: {before}", cause=cause), sender)

    def serving(self, kind: WorkerKind, camera: str | None = None) -> list[ManagedWorker]:
        """The workers of a kind, or those that work for one camera."""
        return [
            worker
            for worker in self.workers.values()
            if worker.spec.kind.name == kind
            and (camera is None or not worker.spec.cameras or camera in worker.spec.cameras)
        ]

    def poll(self, now: float, ready: Container[object]) -> None:
        for name, worker in list(self.workers.items()):
            if worker.quiet(now, ready) and not worker.events:
                continue
            ended = worker.process is None or worker.process.ended
            for message in worker.receive(now):
                self._handle(worker, message, now)
            # A process that ends meanwhile is reaped next time, after its last messages are read.
            if ended or not (worker.process and worker.process.ending):
                worker.poll(now)
            while worker.events:
                self._emit_worker_event(worker, worker.events.pop(0))
            if worker.process is None:
                self._release(worker, now)
                if worker.stop_requested and not (worker.finished and self._specs.get(name) == worker.spec):
                    del self.workers[name]
                    self._list_heads()
        self.heads.poll(now)
        self.set_fault("memos", self._store.poll(now))
        self._spawn_missing(now)
        for capture in self.serving("capture"):
            if capture.process and not capture.start_sent:
                (camera,) = capture.spec.cameras
                peers = (peer for kind in _NEED_FRAMES for peer in self.serving(kind, camera))
                if all(peer.up or peer.crash_looping for peer in peers):
                    capture.start_sent = capture.send(link.Start())

    def emit_event(self, event: Event, camera: str = SUPERVISOR) -> None:
        """Publish an event, and log it."""
        self._publisher.publish(camera, event)
        level = logging.WARNING if event.event in _WARNINGS else logging.INFO
        worker = event.worker or SUPERVISOR
        fields = {"FOVEATE_CAMERA": camera, "FOVEATE_WORKER": worker, "FOVEATE_EVENT": event.event}
        log.log(level, "%s: %s: %s", camera, event.event, event.reason, extra=fields)

    def _release(self, worker: ManagedWorker, now: float) -> None:
        self._rings.release(worker.spec.name)
        while worker.unstopped:
            camera, reason = worker.unstopped.popitem()
            self.heads.add_unstopped(camera, worker.spec.heads[camera], reason, now)
        while worker.pending:
            error = f"{worker.spec.name} ended before it answered. See `foveate status`."
            self._server.answer(worker.pending.popitem()[0], Answer(False, error=error))

    def _list_heads(self) -> None:
        specs = [*self._specs.values(), *(worker.spec for worker in self.workers.values())]
        self.heads.set_in_use(pair for spec in specs for pair in spec.heads.items())

    def _spawn_missing(self, now: float) -> None:
        # A stopping worker may still hold a port or a device that a new one needs, under any name.
        stopping = {
            worker.spec.kind.name
            for worker in self.workers.values()
            if worker.stop_requested and worker.process
        }
        for name, spec in self._specs.items():
            if name in self.workers or spec.kind.name in stopping or self.heads.is_stopping(spec.heads):
                continue
            self._first_spawn_at = min(self._first_spawn_at, now)
            awaited = any(worker.spec.kind.starts_first and not worker.up for worker in self.workers.values())
            if spec.kind.starts_first or not awaited or now > self._first_spawn_at + _FIRST_WORKERS_WAIT_S:
                worker = self.workers[name] = ManagedWorker(spec, self._store.of(spec))
                worker.to_stop = self.heads.removed_on_link(spec.heads)
                worker.poll(now)

    def _emit_worker_event(self, worker: ManagedWorker, event: Event) -> None:
        for camera in worker.spec.cameras or (worker.spec.name,):
            self.emit_event(replace(event, worker=worker.spec.name), camera)

    def _handle(self, worker: ManagedWorker, message: link.ToSupervisor, now: float) -> None:
        name = worker.spec.name
        match message:
            case link.Stats(health) if worker.process:
                worker.health = health
                self._publisher.publish(name, health)
            case link.EventReport(camera, event):
                self.emit_event(replace(event, worker=name), camera)
            case link.Exiting(str(error), True) if self._reloaded or len(self.serving("capture")) > 1:
                # Otherwise the run ends now, with this error.
                self._emit_worker_event(worker, Event(event="fault", reason=error, cause="source"))
            case link.Logged(level, text):
                fields = {"FOVEATE_CAMERA": " ".join(worker.spec.cameras), "FOVEATE_WORKER": name}
                log.log(level, "%s: %s", name, text, extra=fields)
            case link.SaveState(camera, key, value, lasting):
                worker.saved_state[camera][key] = value
                if lasting:
                    self._store.save()
                else:
                    self._store.memory_only.add(key)
            case link.Reserve(size):
                try:
                    worker.send(link.Reserved(*self._rings.reserve(name, size)))
                except FoveateError as error:
                    worker.send(link.Reserved("", 0, str(error)))
            case link.AnswerReport(number, answer):
                if isinstance(worker.pending.pop(number, None), Pause | Resume):
                    self._server.answer_when(number, answer, lambda: not self._store.saving, now + _SAVE_S)
                else:
                    self._server.answer(number, answer)
            case link.HeadStopped(address) if address in worker.to_stop:
                self.heads.confirm_stopped(worker.to_stop[address])
                worker.stop()  # Its successor spends none of the link's time on that head.
            case link.HeadStopped(camera):
                self.heads.confirm_stopped(worker.spec.heads[camera])
