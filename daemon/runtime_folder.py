"""Keeps the daemon reachable: if its sockets are deleted, the bus is opened afresh and peers reconnect."""

import os
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path

import zmq

from foveate.bus.broker import Broker
from foveate.bus.sockets import BUS, CONTROL, DEMAND_IN, DEMAND_OUT, INBOX, OUTBOX, ROUTER
from foveate.daemon.threads import Threads, explain
from foveate.errors import FoveateError

_CHECK_S = 1.0


class RuntimeFolder:
    def __init__(self, path: Path, readers: str | None, operators: str | None) -> None:
        self.path, self.readers, self._operators = path, readers, operators
        self._stack = ExitStack()
        self._inodes: dict[str, int] = {}
        self.requests: zmq.Socket[bytes] | None = self._open()
        """None while the bus is being opened afresh."""
        self.fault: str | None = None
        self._checking: Future[bool] | None = None
        self._opening: Future[zmq.Socket[bytes] | None] | None = None
        self._check_at = 0.0

    def poll(self, threads: Threads, now: float) -> bool:
        """Returns True once the folder has been made anew, and so needs its other files again."""
        try:
            if self._opening and self._opening.done():
                opening, self._opening = self._opening, None
                self.requests, self.fault = opening.result(), None
                return True
            if self._checking and self._checking.done():
                checking, self._checking = self._checking, None
                if checking.result():
                    self.fault = f"the sockets in {self.path} were deleted"
                    self.requests, self._opening = None, threads.submit("sockets", self._open)
        except Exception as error:
            self.fault = f"no client can reach the daemon: {explain(error)}"
        if now >= self._check_at and not (self._checking or self._opening):
            self._check_at, self._checking = now + _CHECK_S, threads.submit("sockets", self._needs_opening)
        return False

    def close(self) -> None:
        self._stack.close()

    def _open(self) -> zmq.Socket[bytes] | None:
        self.close()
        self._inodes = {}
        broker = Broker(self.path, self.readers, operators=self._operators, serve_requests=True)
        self._stack.callback(broker.close)
        self._inodes = self._find_sockets()
        return broker.requests

    def _find_sockets(self) -> dict[str, int]:
        inodes = {}
        for name in (BUS, CONTROL, DEMAND_IN, DEMAND_OUT, INBOX, OUTBOX, ROUTER):
            with suppress(OSError):
                inodes[name] = (self.path / name).stat().st_ino
        return inodes

    def _needs_opening(self) -> bool:
        """Raises if opening would fail, since the workers still steer through the sockets that are open."""
        found = self._find_sockets()
        if self._inodes and found == self._inodes:
            return False
        if self._inodes and not found.items() <= self._inodes.items():
            raise FoveateError(f"another daemon has taken {self.path}.")
        with suppress(OSError):
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            if self.path.stat().st_uid == os.geteuid() and os.access(self.path, os.W_OK):
                return True
        raise FoveateError(f"{self.path} was deleted, and cannot be made again. Restart the daemon.")
