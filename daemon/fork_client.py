"""Starts the fork server (`workers/fork_server.py`) when it is needed, and has it fork workers."""

import ctypes
import errno
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import msgspec

from foveate import paths
from foveate.daemon.watchdog import STARTING_S
from foveate.workers.fork_server import ForkRequest

_PR_SET_CHILD_SUBREAPER = 36
_SYSTEMD_ONLY = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID")


class ForkClient:
    """For one thread that lives as long as we do, since the kernel kills the server when that thread ends."""

    def __init__(self, wake_fd: int) -> None:
        """Every worker inherits `wake_fd`."""
        self._wake_fd = wake_fd
        self._server: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._environment: dict[str, str] = {}

    def fork(self, request: ForkRequest, channel: socket.socket) -> int:
        """The pid of a new worker, which is our child. Raises OSError."""
        if self._server and self._environment == _environment():
            with suppress(OSError):  # The server may have been killed since its last use.
                return self._ask(request, channel)
        self._start()
        return self._ask(request, channel)

    def close(self) -> None:
        """End the server. Its workers live on."""
        if self._server:
            (process, requests), self._server = self._server, None
            requests.close()
            process.kill()
            process.wait()

    def _start(self) -> None:
        self.close()
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
        self._environment = _environment()
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with ours, theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "foveate.workers", str(theirs.fileno()), str(self._wake_fd)],
                env=self._environment,
                pass_fds=[theirs.fileno(), self._wake_fd],
                stdin=subprocess.DEVNULL,
                process_group=0,  # Ctrl-C reaches the supervisor alone, which stops the workers in order.
            )
            self._server = process, socket.socket(fileno=ours.detach())

    def _ask(self, request: ForkRequest, channel: socket.socket) -> int:
        assert self._server
        process, requests = self._server
        process.send_signal(signal.SIGCONT)
        reply, theirs = socket.socketpair()
        with reply:
            with theirs:
                descriptors = [channel.fileno(), theirs.fileno()]
                socket.send_fds(requests, [msgspec.msgpack.encode(request)], descriptors)
            reply.settimeout(STARTING_S / 2)
            with suppress(TimeoutError):
                if pid := reply.recv(32):
                    return int(pid)
        self.close()
        raise OSError(errno.ECHILD, "the fork server failed")


def _environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _SYSTEMD_ONLY}
    # Processes are our parallelism: idle thread pools would only cost memory, and would not survive a fork.
    one_thread = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
    return inherited | one_thread | {"FOVEATE_RUNTIME_DIR": str(paths.runtime_dir())}
