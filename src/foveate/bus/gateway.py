"""A listening socket in front of a ZeroMQ socket, which limits the number of connections.

libzmq accepts every connection, has no option to limit them, and aborts the process when it runs out of
descriptors. So other programs connect here, and the bytes of those that are admitted are passed on unchanged.
"""

import logging
import os
import resource
import select
import socket
import threading
import time
from collections.abc import Hashable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from foveate.bus.demand import SubscriptionReader, Taker

log = logging.getLogger(__name__)

SUBSCRIBER_SHARE, REQUESTER_SHARE = 1 / 6, 1 / 16
"""Connections for each descriptor that the process may open. One takes three, which leaves 30% free."""
PEER_SHARE = 3 / 4
"""Of the connections, for one process or host, so that a program that leaks them shuts out no other."""

_CHUNK_BYTES = 65_536
_CREDENTIALS_BYTES = 12  # struct ucred
_DRAIN_S = 0.2
_RETRY_S = 0.05
_WARN_EVERY_S = 60.0


@dataclass(slots=True)
class _End:
    """One of the two sockets of a connection."""

    socket: socket.socket
    other_fd: int
    unsent: bytes = b""
    subscriptions: SubscriptionReader | None = None


class Gateway:
    """Takes over `listener`, and serves it on a thread until closed. `target` is a Unix socket.

    With `declares_demand`, whoever connects counts as a taker of the topics that they subscribe to.
    """

    def __init__(
        self, listener: socket.socket, target: Path, share: float, name: str, declares_demand: bool = False
    ) -> None:
        self._taker = Taker(target.parent) if declares_demand else None
        self._listener, self._target, self._name = listener, target, name
        self._limit = int(resource.getrlimit(resource.RLIMIT_NOFILE)[0] * share)
        self._ends: dict[int, _End] = {}
        self._peers: dict[int, Hashable] = {}
        """The process or host of each admitted socket."""
        self._warn_at = 0.0
        self._closing = False
        self._epoll = select.epoll()
        self._wake_r, self._wake_w = socket.socketpair()
        listener.setblocking(False)
        for source in (listener, self._wake_r):
            self._epoll.register(source, select.EPOLLIN)
        self._thread = threading.Thread(target=self._run, name="gateway", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Close the target first: what it has sent by then is still delivered."""
        self._wake_w.close()
        self._thread.join()

    def _run(self) -> None:
        with self._listener, self._wake_r, self._epoll, ExitStack() as stack:
            if self._taker:
                stack.enter_context(closing(self._taker))
            while not self._closing:
                self._poll(None)
            self._epoll.unregister(self._listener)
            self._epoll.unregister(self._wake_r)
            deadline = time.monotonic() + _DRAIN_S
            while self._ends and (left_s := deadline - time.monotonic()) > 0:
                self._poll(left_s)
            for end in self._ends.values():
                end.socket.close()

    def _poll(self, timeout_s: float | None) -> None:
        calling = False
        for fd, events in self._epoll.poll(timeout_s):
            if fd in self._ends:
                self._transfer(fd, events)
            calling |= fd == self._listener.fileno()
            self._closing |= fd == self._wake_r.fileno()
        if calling:  # Last, so that no stale event meets a reused descriptor.
            try:
                self._accept()
            except OSError:  # Out of descriptors, or the target is gone. ZeroMQ's peers try again.
                time.sleep(_RETRY_S)

    def _accept(self) -> None:
        outer, address = self._listener.accept()
        with outer:
            if outer.family == socket.AF_UNIX:
                peer = outer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS_BYTES)
            else:
                peer = address[0]
                outer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            peers = list(self._peers.values())
            if len(peers) >= self._limit or peers.count(peer) >= int(self._limit * PEER_SHARE):
                self._warn()
                return
            with socket.socket(socket.AF_UNIX) as inner:
                inner.connect(os.fspath(self._target))
                self._peers[outer.fileno()] = peer
                self._join(outer_fd := outer.detach(), inner.detach())
                if self._taker:
                    self._ends[outer_fd].subscriptions = SubscriptionReader(self._taker)

    def _join(self, first_fd: int, second_fd: int) -> None:
        for fd, other_fd in ((first_fd, second_fd), (second_fd, first_fd)):
            self._ends[fd] = _End(socket.socket(fileno=fd), other_fd)
            self._ends[fd].socket.setblocking(False)
            self._epoll.register(fd, select.EPOLLIN)

    def _transfer(self, fd: int, events: int) -> None:
        end = self._ends[fd]
        other = self._ends[end.other_fd]
        blocked = bool(end.unsent), bool(other.unsent)
        try:
            if events & select.EPOLLOUT:
                _flush(end)
            if events & ~select.EPOLLOUT:
                # A socket whose last bytes are still waiting is reported only when it has hung up.
                if other.unsent or not (data := end.socket.recv(_CHUNK_BYTES)):
                    raise ConnectionResetError
                other.unsent = data
                _flush(other)
                if end.subscriptions:
                    end.subscriptions.feed(data)
        except OSError:
            for closed_fd in (fd, end.other_fd):
                self._epoll.unregister(closed_fd)  # A child between fork and exec would keep it registered.
                (closed := self._ends.pop(closed_fd)).socket.close()
                if closed.subscriptions:
                    closed.subscriptions.close()
                self._peers.pop(closed_fd, None)
            return
        if blocked != (bool(end.unsent), bool(other.unsent)):
            # Nothing is read for a full socket, so a slow subscriber's messages wait in ZeroMQ's queue.
            for one, two in ((end, other), (other, end)):
                mask = (select.EPOLLOUT if one.unsent else 0) | (0 if two.unsent else select.EPOLLIN)
                self._epoll.modify(one.socket, mask)

    def _warn(self) -> None:
        if (now := time.monotonic()) >= self._warn_at:
            self._warn_at = now + _WARN_EVERY_S
            log.warning(
                "%s has %d connections, and refuses more. Look for a program that leaves them open, "
                "or raise the daemon's limit of open files",
                self._name,
                len(self._peers),
            )


def _flush(end: _End) -> None:
    with suppress(BlockingIOError):
        end.unsent = end.unsent[end.socket.send(end.unsent) :]
