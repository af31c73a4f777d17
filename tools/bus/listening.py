"""What the commands that listen to a daemon share: finding it, and knowing when to stop."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from foveate.bus.client import NoDaemonError, find_daemon
from foveate.bus.sockets import Subscriber

_RETRY_S = 0.05
_POLL_S = 0.1


def await_daemon(wait_s: float) -> Path:
    """The runtime folder, giving a daemon that was started a moment ago the time to come up."""
    deadline = time.monotonic() + wait_s
    while True:
        try:
            return find_daemon()
        except NoDaemonError:
            if time.monotonic() >= deadline:
                raise
        time.sleep(_RETRY_S)


class Deadline:
    """True until the time is up or a signal has come."""

    def __init__(self, seconds: float | None) -> None:
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds

    def __bool__(self) -> bool:
        return self.left_s > 0

    @property
    def left_s(self) -> float:
        return self._deadline - time.monotonic()

    def end(self, *_: object) -> None:
        self._deadline = -math.inf


@contextmanager
def until_stopped(seconds: float | None) -> Iterator[Deadline]:
    """A deadline that SIGINT, SIGTERM and SIGHUP also end, so that Ctrl-C gives exit status 0."""
    deadline = Deadline(seconds)
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, deadline.end) for number in numbers}
    try:
        yield deadline
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def batches(folder: Path, prefixes: tuple[str, ...], deadline: Deadline) -> Iterator[list[tuple[str, bytes]]]:
    """Topics and data as they come. During a silence, an empty batch comes every so often."""
    with closing(Subscriber(folder, [prefix.encode() for prefix in prefixes])) as subscriber:
        while deadline:
            waiting = subscriber.packed(min(_POLL_S, deadline.left_s))
            yield [(name.decode(errors="replace"), data) for name, data in waiting]
