"""One run of one worker, from its start until it is reaped and its heads are stopped."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

import psutil

from foveate import places
from foveate.daemon.table import Plan
from foveate.errors import FoveateError
from foveate.ptz.halt import halt, prepare
from foveate.workers.channel import Assignment, Channel, ToSupervisor

_REAP_S = 1.0  # A process stuck in a driver may never die, and its head must not wait for that.
_SYSTEMD_ONLY = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID")


class Process:
    def __init__(self, plan: Plan, memos: dict[str, dict[str, Any]]) -> None:
        """Call on the main thread: the kernel signals a worker when the thread that started it ends."""
        self._plan = plan
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.channel: Channel[ToSupervisor] = Channel(ours, ToSupervisor)
        self.channel.send(Assignment(plan.name, plan.settings, plan.kind.beat_s, memos))
        with theirs:
            self._popen = subprocess.Popen(
                [sys.executable, "-P", "-m", "foveate.workers", plan.kind.name, str(theirs.fileno())],
                env=_environment(),
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                process_group=0,  # Ctrl-C reaches the supervisor alone, which stops the workers in order.
            )
        self.pid = self._popen.pid
        self._stats = psutil.Process(self.pid)
        self._stats.nice(min(os.nice(0) + plan.kind.niceness, 19))
        self._ending: threading.Thread | None = None
        self.unstopped: str | None = None
        """Why its heads could not be stopped after it failed."""
        prepare(plan.heads)

    def activity(self) -> tuple[bool, float]:
        busy = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        with suppress(psutil.Error):
            return self._stats.status() in busy, sum(self._stats.cpu_times()[:2])
        return False, 0.0

    def usage(self) -> tuple[float, float]:
        """Its share of one core since the last call, and its resident memory in MB."""
        with suppress(psutil.Error):
            return self._stats.cpu_percent() / 100, self._stats.memory_info().rss / 1e6
        return 0.0, 0.0

    @property
    def ending(self) -> bool:
        return self._ending is not None

    @property
    def ended(self) -> bool:
        return self._ending is not None and not self._ending.is_alive()

    @property
    def cause_of_death(self) -> str:
        status = self._popen.returncode or 0
        return f"was killed ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"

    def end(self, grace_s: float) -> None:
        """Ask it to leave, kill it after `grace_s`, and stop its heads unless it did. Returns at once."""
        if self._ending is None:
            self._ending = threading.Thread(target=self._end, args=(grace_s,), name=f"end {self._plan.name}")
            self._ending.start()

    def _end(self, grace_s: float) -> None:
        if grace_s:
            self._popen.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._popen.wait(grace_s)
        # A frozen worker still holds its port and may thaw, so it dies before anyone else opens the link.
        self._popen.kill()
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(_REAP_S)
        if self._plan.heads and self._popen.returncode != 0:
            try:
                if not halt(self._plan.heads):
                    self.unstopped = "it did not answer"
            except FoveateError as error:
                self.unstopped = str(error)


def _environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _SYSTEMD_ONLY}
    # Processes are our parallelism: idle thread pools would only cost memory.
    one_thread = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
    return inherited | one_thread | {"FOVEATE_RUNTIME_DIR": str(places.runtime_dir())}
