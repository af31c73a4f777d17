"""All the workers of one daemon: keeping them to the plan, and serving what they ask of the supervisor."""

import logging
import math
from pathlib import Path

from msgspec.structs import replace

from foveate.bus.messages import Event, Health
from foveate.bus.requests import Answer, Pause, Resume
from foveate.bus.sockets import Publisher
from foveate.daemon.active_heads import ActiveHeads
from foveate.daemon.background import Threads
from foveate.daemon.managed_worker import ManagedWorker
from foveate.daemon.process_table import WorkerSpec
from foveate.daemon.request_server import RequestServer
from foveate.daemon.shared_memory import RingAllocator
from foveate.daemon.state_store import WorkerStateStore
from foveate.errors import FoveateError
from foveate.workers import supervisor_link as notes

log = logging.getLogger(__name__)

SUPERVISOR = "supervisor"
_HEAD_START_S = 0.5  # The most that the others wait for the witnesses.
_SAVE_S = 0.5  # The most that the answer to a pause or resume waits for it to be stored.
_NEED_FRAMES = ("tracking", "detection", "control")
_WARNINGS = ("fault", "restart", "stall", "refused")


class WorkerManager:
    def __init__(
        self,
        publisher: Publisher,
        rings: RingAllocator,
        memos: WorkerStateStore,
        desk: RequestServer,
        threads: Threads,
        folder: Path,
    ) -> None:
        self.children: dict[str, ManagedWorker] = {}
        self.faults: dict[tuple[str, str], str] = {}
        """The supervisor's own standing faults, by sender and cause."""
        self.heads = ActiveHeads(threads, folder, self.set_fault)
        self._plans: dict[str, WorkerSpec] = {}
        self._reloaded = False
        self._publisher = publisher
        self._rings = rings
        self._memos = memos
        self._desk = desk
        self._first_hire_at = math.inf

    @property
    def assembled(self) -> bool:
        """Whether every worker has either come up or had its try."""
        children = self.children.values()
        return self._plans.keys() <= self.children.keys() and all(
            c.up or c.fault or c.finished for c in children
        )

    @property
    def video_has_ended(self) -> bool:
        """Whether every camera's file is over. After a reload, one that failed waits for the next reload."""
        captures = [self.children.get(n) for n, plan in self._plans.items() if plan.kind.name == "capture"]
        ends = [c.finished if c and c.plan == self._plans[c.name] else None for c in captures]
        return bool(ends) and all(end and not (end.error and self._reloaded) for end in ends)

    def has_applied(self) -> bool:
        return all(child.has_applied for child in self.children.values())

    def follow(self, plans: dict[str, WorkerSpec]) -> None:
        """Hand new settings to the workers that apply them as they run, and retire the others that change.

        `tend` starts the new ones.
        """
        self._plans = plans
        for name, child in self.children.items():
            if name not in plans or child.plan.needs_restart_for(plans[name]):
                child.retire()
            elif child.plan != plans[name] and not child.retired:
                child.reconfigure(plans[name])
        self._list_heads()

    def retry_failed(self) -> list[str]:
        """For a reload: start the workers again that have given up or are backing off. Returns the former."""
        self._reloaded = True
        failed = [child for child in self.children.values() if child.finished and child.finished.error]
        for child in failed:
            child.finished = None
        for child in self.children.values():
            child.skip_backoff()
        return [child.name for child in failed]

    def set_fault(self, cause: str, reason: str | None, camera: str = "") -> None:
        """Raise, change or with None end a standing fault of the supervisor's own."""
        sender = camera or SUPERVISOR
        if reason == (before := self.faults.get((sender, cause))):
            return
        if reason:
            self.faults[sender, cause] = reason
            self.announce(Event(event="fault", reason=reason, cause=cause), sender)
        else:
            del self.faults[sender, cause]
            self.announce(Event(event="recovered", reason=f"no longer so: {before}", cause=cause), sender)

    def serving(self, kind: str, camera: str | None = None) -> list[ManagedWorker]:
        """The workers of a kind, or those that work for one camera."""
        return [
            child
            for child in self.children.values()
            if child.plan.kind.name == kind
            and (camera is None or not child.cameras or camera in child.cameras)
        ]

    def tend(self, now: float) -> None:
        for name, child in list(self.children.items()):
            ended = child.process is None or child.process.ended
            for note in child.hear(now):
                self._serve(child, note, now)
            if ended or not (
                child.process and child.process.ending
            ):  # Its last notes are read before it goes.
                child.tend(now)
            if child.process is None:
                self._clear_up(child, now)
                if child.retired and not (child.finished and self._plans.get(name) == child.plan):
                    del self.children[name]
                    self._list_heads()
        self.heads.poll(now)
        self.set_fault("memos", self._memos.poll(now))
        self._hire(now)
        for capture in self.serving("capture"):
            if capture.process and not capture.told_to_go:
                (camera,) = capture.cameras
                if all(
                    peer.up or peer.crash_looping
                    for kind in _NEED_FRAMES
                    for peer in self.serving(kind, camera)
                ):
                    capture.told_to_go = capture.send(notes.Start())

    def announce(self, event: Event, camera: str = SUPERVISOR) -> None:
        """Publish an event, and log it."""
        self._publisher.publish(camera, event)
        log.log(
            logging.WARNING if event.event in _WARNINGS else logging.INFO,
            "%s: %s: %s",
            camera,
            event.event,
            event.reason,
            extra={
                "FOVEATE_CAMERA": camera,
                "FOVEATE_WORKER": event.worker or SUPERVISOR,
                "FOVEATE_EVENT": event.event,
            },
        )

    def _clear_up(self, child: ManagedWorker, now: float) -> None:
        self._rings.release(child.name)
        while child.unstopped:
            camera, reason = child.unstopped.popitem()
            self.heads.add_unstopped(camera, child.plan.heads[camera], reason, now)
        while child.asked:
            error = f"{child.name} ended before it answered. See `foveate status`."
            self._desk.answer(child.asked.popitem()[0], Answer(False, error=error))

    def _list_heads(self) -> None:
        plans = [*self._plans.values(), *(child.plan for child in self.children.values())]
        self.heads.set_in_use(pair for plan in plans for pair in plan.heads.items())

    def _hire(self, now: float) -> None:
        # A leaving worker may still hold a port or a device that a new one needs, under any name.
        leaving = {
            child.plan.kind.name for child in self.children.values() if child.retired and child.process
        }
        for name, plan in self._plans.items():
            if name in self.children or plan.kind.name in leaving or self.heads.is_stopping(plan.heads):
                continue
            self._first_hire_at = min(self._first_hire_at, now)
            awaited = any(child.plan.kind.witness and not child.up for child in self.children.values())
            if plan.kind.witness or not awaited or now > self._first_hire_at + _HEAD_START_S:
                child = self.children[name] = ManagedWorker(plan, self._memos.of(plan), self._tell)
                child.to_stop = self.heads.dropped_beside(plan.heads)
                child.tend(now)

    def _tell(self, child: ManagedWorker, event: Event) -> None:
        for camera in child.cameras or (child.name,):
            self.announce(replace(event, worker=child.name), camera)

    def _serve(self, child: ManagedWorker, note: notes.ToSupervisor, now: float) -> None:
        match note:
            case notes.Stats() if child.process:
                cpu, memory_mb = child.process.usage()
                child.health = Health(
                    state=child.state,
                    rate_hz=note.rate_hz,
                    drops=note.drops,
                    latency_ms=note.latency_ms,
                    cpu=cpu,
                    memory_mb=memory_mb,
                )
                self._publisher.publish(child.name, child.health)
            case notes.EventReport(camera, event):
                self.announce(replace(event, worker=child.name), camera)
            case notes.Exiting(str(error), True) if self._reloaded or len(self.serving("capture")) > 1:
                # Otherwise the run ends now, and this is its last word.
                self._tell(child, Event(event="fault", reason=error, cause="source"))
            case notes.Logged(level, text):
                fields = {"FOVEATE_CAMERA": " ".join(child.cameras), "FOVEATE_WORKER": child.name}
                log.log(level, "%s: %s", child.name, text, extra=fields)
            case notes.SaveState(camera, key, value, lasting):
                child.memos[camera][key] = value
                if lasting:
                    self._memos.save()
            case notes.Reserve(stream, size):
                try:
                    child.send(notes.Reserved(*self._rings.reserve(child.name, stream, size)))
                except FoveateError as error:
                    child.send(notes.Reserved("", 0, str(error)))
            case notes.Answered(number, answer):
                if isinstance(child.asked.pop(number, None), Pause | Resume):
                    self._desk.answer_when(number, answer, lambda: not self._memos.saving, now + _SAVE_S)
                else:
                    self._desk.answer(number, answer)
            case notes.HeadStopped(address) if address in child.to_stop:
                self.heads.confirm_stopped(child.to_stop[address])
                child.retire()  # Its successor spends none of the link's time on that head.
            case notes.HeadStopped(camera):
                self.heads.confirm_stopped(child.plan.heads[camera])
