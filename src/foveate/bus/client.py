"""How other programs reach a running daemon."""

import os
import socket
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import zmq

from foveate import paths
from foveate.bus.codec import pack, topic, unpack
from foveate.bus.messages import KINDS, Message
from foveate.bus.requests import Answer, Request
from foveate.bus.sockets import BUS, CONTROL, Subscriber, address, open_socket
from foveate.errors import FoveateError, UsageError


class NoDaemonError(FoveateError):
    """Nothing listens in the runtime folder."""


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


def ask(request: Request, *, timeout_s: float = 5.0, runtime_dir: Path | None = None) -> Any:
    """Send one request and return its result. A refusal raises FoveateError with the daemon's reason."""
    folder = find_daemon(CONTROL, runtime_dir)
    with open_socket(zmq.REQ) as line:
        line.connect(address(folder, CONTROL))
        line.send(pack(request))
        if not line.poll(round(timeout_s * 1000)):
            raise FoveateError(f"the daemon in {folder} did not answer within {timeout_s:g} s.")
        answer = unpack(line.recv(), Answer)
    if not answer.ok:
        raise (UsageError if answer.usage else FoveateError)(answer.error)
    return answer.result
