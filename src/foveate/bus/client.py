"""How other programs reach a running daemon."""

import itertools
import os
import socket
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, overload

import zmq

from foveate import paths
from foveate.bus.codec import pack, topic, unpack
from foveate.bus.messages import KINDS, Message
from foveate.bus.requests import Answer, Request, Status
from foveate.bus.sockets import BUS, CONTROL, Subscriber, address, open_socket
from foveate.bus.status import DaemonStatus
from foveate.errors import FoveateError, UsageError

TIMEOUT_S = 5.0


class NoDaemonError(FoveateError):
    """Nothing listens in the runtime folder."""


class NoAnswerError(FoveateError):
    """The daemon did not answer in time."""


class RequestClient:
    """Sends requests without waiting for earlier answers, so that none delays a Stop. No method blocks."""

    def __init__(self, folder: Path, name: str = CONTROL, timeout_s: float = TIMEOUT_S) -> None:
        self.socket = open_socket(zmq.DEALER)
        self.socket.connect(address(folder, name))
        self._timeout_s = timeout_s
        self._no_answer = NoAnswerError(f"the daemon in {folder} did not answer within {timeout_s:g} s.")
        self._tags = (b"%d" % number for number in itertools.count())
        self._pending: dict[bytes, Answer | float] = {}
        """By the tag that the daemon sends back: the answer or, until it comes, the deadline."""

    def send(self, request: Request, deadline_s: float | None = None) -> bytes:
        """Returns the request's tag. The daemon refuses it after `deadline_s`, a time of CLOCK_MONOTONIC."""
        try:
            data = pack(request)
        except (OverflowError, ValueError, RecursionError):
            raise UsageError("the request holds a number that is too large, or nests too deeply.") from None
        self._pending[tag := next(self._tags)] = time.monotonic() + self._timeout_s
        deadline = [] if deadline_s is None else [pack(deadline_s)]
        with suppress(zmq.Again):  # It times out.
            self.socket.send_multipart([tag, *deadline, data], zmq.NOBLOCK)
        return tag

    def add_answer(self, answer: Answer) -> None:
        """Give a place in the order to a request that was refused without being sent."""
        self._pending[next(self._tags)] = answer

    def answers(self) -> Iterator[Answer]:
        """Those that have come or timed out, in the order of their requests."""
        return (answer for _, answer in self.arrived(in_order=True))

    def arrived(self, in_order: bool = False) -> Iterator[tuple[bytes, Answer]]:
        """The answers that have come or timed out, each with its request's tag."""
        while self.socket.poll(0):
            tag, data = self.socket.recv_multipart()
            if tag in self._pending:
                self._pending[tag] = unpack(data, Answer)
        for tag, entry in list(self._pending.items()):
            if isinstance(entry, Answer) or time.monotonic() >= entry:
                del self._pending[tag]
                yield tag, entry if isinstance(entry, Answer) else Answer.refusing(self._no_answer)
            elif in_order:
                return

    def result(self) -> Any:
        """The result of a single request, after the caller has waited for `socket`. A refusal raises."""
        if not self.socket.poll(0):
            raise self._no_answer
        (answer,) = self.answers()
        if not answer.ok:
            raise (UsageError if answer.usage else FoveateError)(answer.error)
        return answer.result

    def close(self) -> None:
        self.socket.close()


def find_daemon(name: str = BUS, runtime_dir: Path | None = None) -> Path:
    """The running daemon's folder, once its socket `name` is known to take our connection.

    ZeroMQ would retry in silence, whether the daemon is absent or refuses us.
    """
    folder = runtime_dir or paths.running_daemon_dir()
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        try:
            probe.connect(os.fspath(folder / name))
        except PermissionError:
            raise FoveateError(
                f"you may not use {folder / name}. Join the group that owns it, and log in again."
            ) from None
        except OSError:
            raise NoDaemonError(
                f"no daemon is running in {folder}. Start one with `foveate run` or `foveate demo`, "
                "or set FOVEATE_RUNTIME_DIR to its folder."
            ) from None
    return folder


def subscribe(
    *kinds: str, camera: str | None = None, timeout_s: float | None = None, runtime_dir: Path | None = None
) -> Iterator[Message]:
    """Typed messages of these kinds, or of all, from one camera or from every sender.

    It waits for a daemon that is yet to start, and goes on across its restarts. With `timeout_s`, that
    long a silence raises TimeoutError.
    """
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise ValueError(f"there is no message kind {unknown[0]!r}; choose from {', '.join(KINDS)}")
    folder = Path(runtime_dir or paths.running_daemon_dir())
    return _stream(Subscriber(folder, [topic(kind, camera) for kind in kinds or KINDS]), folder, timeout_s)


def _stream(subscriber: Subscriber, folder: Path, timeout_s: float | None) -> Iterator[Message]:
    with closing(subscriber):
        while True:
            messages = subscriber.messages(timeout_s or 1.0)
            if not messages and timeout_s is not None:
                raise TimeoutError(f"no message came from {folder} in {timeout_s:g} s")
            yield from messages


@overload
def ask(request: Status, *, timeout_s: float = ..., runtime_dir: Path | None = ...) -> DaemonStatus: ...
@overload
def ask(request: Request, *, timeout_s: float = ..., runtime_dir: Path | None = ...) -> Any: ...
def ask(request: Request, *, timeout_s: float = TIMEOUT_S, runtime_dir: Path | None = None) -> Any:
    """Send one request and return its result. A refusal raises FoveateError with the daemon's reason."""
    with closing(RequestClient(find_daemon(CONTROL, runtime_dir), CONTROL, timeout_s)) as client:
        client.send(request)
        client.socket.poll(round(timeout_s * 1000))
        return client.result()
