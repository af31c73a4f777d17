"""One run of one worker, from its start until it is reaped and its heads are stopped."""

import atexit
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import psutil

from foveate.daemon.fork_client import ForkClient
from foveate.daemon.process_table import WorkerSpec
from foveate.ptz.emergency_stop import prepare, unstopped_heads
from foveate.workers.fork_server import ForkRequest
from foveate.workers.settings import TrackingConfig
from foveate.workers.supervisor_link import Channel, Init, ToSupervisor

_REAP_S = 1.0  # A process stuck in a driver may never die, and its head must not wait for that.

WAKE_FD = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
"""It turns readable when a worker has sent something that cannot wait."""

_spawner = ThreadPoolExecutor(1, "spawn")
"""Starting a worker reads the disk. Only this thread uses `_forks`."""
_forks = ForkClient(WAKE_FD)
atexit.register(_forks.close)


class WorkerProcess:
    def __init__(self, spec: WorkerSpec, saved_state: dict[str, dict[str, Any]]) -> None:
        """Returns at once. If the worker cannot be started, its channel ends."""
        self._spec = spec
        ours, theirs = socket.socketpair()
        self.channel: Channel[ToSupervisor] = Channel(ours, ToSupervisor)
        self.channel.send(Init(spec.name, spec.settings, spec.kind.beat_s, saved_state))
        self._spawning = _spawner.submit(_spawn, spec, theirs)
        self._ending: threading.Thread | None = None
        self.exit_reason = ""
        self.unstopped: dict[str, str] = {}
        """By camera, why a head could not be stopped after the worker failed."""

    @property
    def pid(self) -> int | None:
        return self._spawned.pid if self._spawned else None

    @property
    def _spawned(self) -> psutil.Process | None:
        return self._spawning.result() if self._spawning.done() and not self._spawning.exception() else None

    def activity(self) -> tuple[bool, float]:
        busy = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        with suppress(psutil.Error):
            if spawned := self._spawned:
                return spawned.status() in busy, sum(spawned.cpu_times()[:2])
        return False, 0.0

    @property
    def ending(self) -> bool:
        return self._ending is not None

    @property
    def ended(self) -> bool:
        return self._ending is not None and not self._ending.is_alive()

    def end(self, grace_s: float) -> None:
        """Ask it to exit, kill it after `grace_s`, and stop its heads unless it did. Returns at once."""
        if self._ending is None:
            self._ending = threading.Thread(target=self._end, args=(grace_s,), name=f"end {self._spec.name}")
            self._ending.start()

    def _end(self, grace_s: float) -> None:
        try:
            process = self._spawning.result()
        except OSError as error:
            self.exit_reason = f"could not be started: {error.strerror}"
            return
        returncode = _signal_and_reap(process, signal.SIGTERM, grace_s) if grace_s else None
        if returncode is None:
            # A frozen worker still holds its port and may thaw, so it dies before anyone else opens the link.
            returncode = _signal_and_reap(process, signal.SIGKILL, _REAP_S)
        if returncode is None:  # The signal takes effect when the kernel lets go of it.
            threading.Thread(target=process.wait, name=f"reap {self._spec.name}", daemon=True).start()
        status = -signal.SIGKILL if returncode is None else returncode
        self.exit_reason = (
            f"was killed ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
        )
        if self._spec.heads and returncode != 0:
            self.unstopped = dict.fromkeys(self._spec.heads, "the attempt to stop it failed")
            self.unstopped = unstopped_heads(self._spec.heads)


def _signal_and_reap(process: psutil.Process, number: int, timeout_s: float) -> int | None:
    """Its exit status, or minus the signal that killed it. None if it lives on."""
    with suppress(ProcessLookupError):
        os.kill(process.pid, number)  # psutil's own needs a descriptor, and we may have none left.
    with suppress(psutil.TimeoutExpired):
        return process.wait(timeout_s)
    return None


def _spawn(spec: WorkerSpec, peer: socket.socket) -> psutil.Process:
    with peer:
        prepare(spec.heads)
        request = ForkRequest(spec.kind.name, spec.kind.niceness)
        if isinstance(settings := spec.settings, TrackingConfig):
            request.trackers = settings.tracking.method, settings.detection.detector
        return psutil.Process(_forks.fork(request, peer))
