"""One run of one worker, from its start until it is reaped and its heads are stopped."""

import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import psutil

from foveate import paths
from foveate.daemon.process_table import WorkerSpec
from foveate.ptz.emergency_stop import prepare, unstopped_heads
from foveate.workers.supervisor_link import Channel, Init, ToSupervisor

_REAP_S = 1.0  # A process stuck in a driver may never die, and its head must not wait for that.
_SYSTEMD_ONLY = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID")

_spawner = ThreadPoolExecutor(1, "spawn")
"""Starting a program reads the disk. This thread lives as long as we do, since the kernel signals a worker
when the thread that started it ends."""


class _Spawned(NamedTuple):
    popen: subprocess.Popen[bytes]
    stats: psutil.Process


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
        return self._spawned.popen.pid if self._spawned else None

    @property
    def _spawned(self) -> _Spawned | None:
        return self._spawning.result() if self._spawning.done() and not self._spawning.exception() else None

    def activity(self) -> tuple[bool, float]:
        busy = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        with suppress(psutil.Error):
            if spawned := self._spawned:
                return spawned.stats.status() in busy, sum(spawned.stats.cpu_times()[:2])
        return False, 0.0

    def usage(self) -> tuple[float, float]:
        """Its share of one core since the last call, and its resident memory in MB."""
        with suppress(psutil.Error):
            if spawned := self._spawned:
                return spawned.stats.cpu_percent() / 100, spawned.stats.memory_info().rss / 1e6
        return 0.0, 0.0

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
            popen = self._spawning.result().popen
        except OSError as error:
            self.exit_reason = f"could not be started: {error.strerror}"
            return
        if grace_s:
            popen.terminate()
            with suppress(subprocess.TimeoutExpired):
                popen.wait(grace_s)
        # A frozen worker still holds its port and may thaw, so it dies before anyone else opens the link.
        popen.kill()
        with suppress(subprocess.TimeoutExpired):
            popen.wait(_REAP_S)
        status = popen.returncode or 0
        self.exit_reason = (
            f"was killed ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
        )
        if self._spec.heads and popen.returncode != 0:
            self.unstopped = dict.fromkeys(self._spec.heads, "the attempt to stop it failed")
            self.unstopped = unstopped_heads(self._spec.heads)


def _spawn(spec: WorkerSpec, peer: socket.socket) -> _Spawned:
    with peer:
        prepare(spec.heads)
        popen = subprocess.Popen(
            [sys.executable, "-P", "-m", "foveate.workers", spec.kind.name, str(peer.fileno())],
            env=_environment(),
            pass_fds=[peer.fileno()],
            stdin=subprocess.DEVNULL,
            process_group=0,  # Ctrl-C reaches the supervisor alone, which stops the workers in order.
        )
    stats = psutil.Process(popen.pid)
    with suppress(psutil.Error):
        stats.nice(min(os.nice(0) + spec.kind.niceness, 19))
    return _Spawned(popen, stats)


def _environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _SYSTEMD_ONLY}
    # Processes are our parallelism: idle thread pools would only cost memory.
    one_thread = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
    return inherited | one_thread | {"FOVEATE_RUNTIME_DIR": str(paths.runtime_dir())}
