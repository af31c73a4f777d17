"""The bus's broker: it owns the runtime folder, and passes what is published on to every subscriber."""

import fcntl
import grp
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from socket import AF_UNIX, SOMAXCONN, create_server

import zmq

from foveate.bus.gateway import REQUESTER_SHARE, SUBSCRIBER_SHARE, Gateway
from foveate.bus.sockets import (
    BUS,
    CONTROL,
    DEMAND_IN,
    DEMAND_OUT,
    INBOX,
    OUTBOX,
    QUEUE_LENGTH,
    ROUTER,
    address,
)
from foveate.errors import FoveateError, UsageError

MAX_REQUEST_BYTES = 256 * 1024
_MAX_SUBSCRIPTION_BYTES = 512
_MAX_SOCKET_PATH_BYTES = 107
_ANSWERS = 128  # Twice the requests that may be open, as ZeroMQ can take a half-full queue for a full one.
_LINGER_MS = 200  # Lets subscribers have the last messages.


def group_id(name: str) -> int:
    try:
        return grp.getgrnam(name).gr_gid
    except KeyError:
        raise UsageError(f"there is no group {name!r}. `foveate install-service` makes it.") from None


def set_group_access(path: Path, group: str | None, mode: int) -> None:
    """Give a group `mode` on a file of ours. Without a group it is ours alone."""
    if group:
        os.chown(path, -1, group_id(group))
    path.chmod(mode if group else mode & 0o700)


class Broker:
    """Holds `folder` against any other broker until closed, and then leaves no socket in it."""

    def __init__(
        self,
        folder: Path,
        readers: str | None = None,
        *,
        operators: str | None = None,
        serve_requests: bool = False,
    ) -> None:
        self.folder = folder
        with ExitStack() as stack:
            self._stack = stack
            stack.callback(os.close, lock_folder(folder))
            gateways = stack.enter_context(ExitStack())  # They outlast the context's last messages.
            self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
            stack.callback(self._context.term)
            inbox = self._bind(zmq.PULL, INBOX, -1)
            outbox = self._bind(zmq.PUB, OUTBOX, _MAX_SUBSCRIPTION_BYTES)
            threading.Thread(target=_forward, args=(inbox, outbox), name="bus", daemon=True).start()
            demand = self._bind(zmq.XSUB, DEMAND_OUT, -1), self._bind(zmq.XPUB, DEMAND_IN, -1)
            threading.Thread(target=_forward, args=demand, name="demand", daemon=True).start()
            self.requests: zmq.Socket[bytes] | None = None
            if serve_requests:  # First, so that whoever finds the bus can also ask.
                self.requests = stack.enter_context(self._bind(zmq.ROUTER, ROUTER, MAX_REQUEST_BYTES))
                gateways.enter_context(public_socket(folder / CONTROL, ROUTER, REQUESTER_SHARE, operators))
            gateways.enter_context(public_socket(folder / BUS, OUTBOX, SUBSCRIBER_SHARE, readers))
            self._stack = stack.pop_all()

    def close(self) -> None:
        self._stack.close()

    def _bind(self, kind: int, name: str, max_bytes: int) -> zmq.Socket[bytes]:
        socket = self._context.socket(kind)
        socket.linger = _LINGER_MS
        socket.maxmsgsize = max_bytes
        socket.rcvhwm, socket.sndhwm = (16, _ANSWERS) if kind == zmq.ROUTER else (QUEUE_LENGTH, QUEUE_LENGTH)
        with private_files():
            socket.bind(address(self.folder, name))
        self._stack.callback((self.folder / name).unlink, missing_ok=True)
        return socket


@contextmanager
def public_socket(path: Path, target: str, limit_share: float, group: str | None = None) -> Iterator[None]:
    """Let other programs reach the ZeroMQ socket `target`, in the same folder, by a gateway at `path`."""
    path.unlink(missing_ok=True)
    with private_files():
        listener = create_server(os.fspath(path), family=AF_UNIX, backlog=SOMAXCONN)
    try:
        with closing(Gateway(listener, path.with_name(target), limit_share, path.name, target == OUTBOX)):
            set_group_access(path, group, 0o660)
            yield
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def private_files() -> Iterator[None]:
    """So that nobody can connect before a socket has its rights."""
    umask = os.umask(0o177)
    try:
        yield
    finally:
        os.umask(umask)


def _forward(inbox: zmq.Socket[bytes], bus: zmq.Socket[bytes]) -> None:
    """Runs in libzmq without the GIL, until the context ends."""
    with inbox, bus, suppress(zmq.ContextTerminated):
        zmq.proxy(inbox, bus)


def lock_folder(folder: Path) -> int:
    """Make the runtime folder ours until the returned descriptor is closed."""
    if len(os.fsencode(folder / CONTROL)) > _MAX_SOCKET_PATH_BYTES:
        raise UsageError(
            f"{folder} is too long a path for a socket. Set FOVEATE_RUNTIME_DIR to a shorter one."
        )
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise FoveateError(
            f"cannot use {folder} for sockets: {error.strerror}. Set FOVEATE_RUNTIME_DIR to another folder."
        ) from None
    try:
        if os.fstat(descriptor).st_uid != os.geteuid() or not os.access(folder, os.W_OK):
            raise FoveateError(f"{folder} is not yours to write. Set FOVEATE_RUNTIME_DIR to another folder.")
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FoveateError(
                f"a daemon is already running in {folder}. "
                "Stop it, or set FOVEATE_RUNTIME_DIR to another folder."
            ) from None
    except FoveateError:
        os.close(descriptor)
        raise
    return descriptor
