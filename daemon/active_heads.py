"""The heads that may be moving: those that workers steer, and those that could not be stopped.

All are on the list that the stop hook reads. One that could not be stopped stays there until a new worker
on its link has stopped it or, if there is no such worker, until one of the attempts made here succeeds.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from foveate.bus.messages import Cause, StopCause
from foveate.daemon import active_heads_file
from foveate.daemon.threads import FileUpdater, Threads, explain
from foveate.ptz.address import PtzAddress
from foveate.ptz.emergency_stop import unstopped_heads

_RETRY_S = 1.0
_LOGIN_RETRY_S = 300.0
"""Each attempt is a login, and cameras lock an account after a few that fail."""

_Heads = list[tuple[str, PtzAddress]]


@dataclass
class _UnstoppedHead:
    camera: str
    head: PtzAddress
    retry_at: float = -math.inf
    attempt: Future[dict[str, str]] | None = None


class ActiveHeads:
    def __init__(
        self, threads: Threads, runtime_dir: Path, set_fault: Callable[[Cause, str | None, str], None]
    ) -> None:
        """`set_fault` takes a cause, the reason or None for a recovery, and a camera."""
        self._threads, self._folder, self._set_fault = threads, runtime_dir, set_fault
        self._writer = FileUpdater(threads, "heads")
        self._in_use: _Heads = []
        self._listed: _Heads | None = None
        self._ending = False
        left = active_heads_file.load(runtime_dir)
        self._unstopped = {head.head_key: _UnstoppedHead(camera, head) for camera, head in left}

    @property
    def failure(self) -> str | None:
        """What to exit with, if any head may still be moving."""
        if not self._unstopped:
            return None
        heads = ", ".join(f"{entry.camera} ({entry.head})" for entry in self._unstopped.values())
        return (
            f"could not stop the head of camera {heads}. Fix the link, and run `foveate ptz stop`. "
            f"If the head is gone for good, delete {active_heads_file.path(self._folder)}."
        )

    @property
    def settled(self) -> bool:
        """After `begin_final_attempts`: whether every head has had its last attempt."""
        return all(entry.retry_at == math.inf for entry in self._unstopped.values())

    def set_in_use(self, heads: Iterable[tuple[str, PtzAddress]]) -> None:
        """Name the heads of all workers that run or are about to."""
        self._in_use = list(heads)
        self.save()

    def is_stopping(self, heads: Mapping[str, PtzAddress]) -> bool:
        """Whether an attempt has the link of these heads open, so that no worker may open it yet."""
        busy = {entry.head.contended_endpoint for entry in self._unstopped.values() if entry.attempt}
        return any(head.contended_endpoint in busy for head in heads.values())

    def removed_on_link(self, heads: Mapping[str, PtzAddress]) -> dict[str, PtzAddress]:
        """By address, the unstopped heads that no camera has, and that are on the link of `heads`."""
        links = {(head.contended_endpoint, head.scheme, head.baud) for head in heads.values()}
        in_use = {head.head_key for _, head in self._in_use}
        dropped = (entry.head for key, entry in self._unstopped.items() if key not in in_use)
        return {
            str(head): head for head in dropped if (head.contended_endpoint, head.scheme, head.baud) in links
        }

    def add_unstopped(self, camera: str, head: PtzAddress, reason: str, now: float) -> None:
        self._failed(self._unstopped.setdefault(head.head_key, _UnstoppedHead(camera, head)), reason, now)
        self.save()

    def confirm_stopped(self, head: PtzAddress) -> None:
        if entry := self._unstopped.pop(head.head_key, None):
            self._set_fault(StopCause(f"stop {entry.head}"), None, entry.camera)
            self.save()

    def begin_final_attempts(self) -> None:
        self._ending = True
        for entry in self._unstopped.values():
            entry.retry_at = -math.inf

    def poll(self, now: float) -> None:
        error = self._writer.poll(now)
        self._set_fault("list of heads", error and f"the stop hook's list is out of date: {error}", "")
        for entry in list(self._unstopped.values()):
            if entry.attempt and entry.attempt.done():
                attempt, entry.attempt = entry.attempt, None
                raised = attempt.exception()
                if reason := explain(raised) if raised else attempt.result().get(entry.camera):
                    self._failed(entry, reason, now)
                else:
                    self.confirm_stopped(entry.head)
            elif not entry.attempt and now >= entry.retry_at and not self._is_in_use(entry.head):
                job = partial(unstopped_heads, {entry.camera: entry.head})
                entry.attempt = self._threads.submit(f"stop {entry.head.contended_endpoint}", job)

    def save(self, *, again: bool = False) -> None:
        """With `again`, also if the list is as it was last written."""
        heads = self._in_use + [(entry.camera, entry.head) for entry in self._unstopped.values()]
        if again or heads != self._listed:
            self._listed = heads
            self._writer.write(lambda: active_heads_file.save(self._folder, heads))

    def _is_in_use(self, head: PtzAddress) -> bool:
        return any(other.contended_endpoint == head.contended_endpoint for _, other in self._in_use)

    def _failed(self, entry: _UnstoppedHead, reason: str, now: float) -> None:
        wait_s = _LOGIN_RETRY_S if entry.head.username else _RETRY_S
        entry.retry_at = math.inf if self._ending else now + wait_s
        fault = f"the head could not be stopped, and may still be moving: {reason}"
        self._set_fault(StopCause(f"stop {entry.head}"), fault, entry.camera)
