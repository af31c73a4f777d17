"""Threads for whatever may wait on a disk or a port, so that the supervisor's loop never does."""

import math
import os
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from foveate.background import BackgroundWriter
from foveate.errors import FoveateError

_REWRITE_S = 2.0

_T = TypeVar("_T")


class Threads:
    """Named background threads. `fileno` turns readable when any of them has finished a job."""

    def __init__(self) -> None:
        self.fileno = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        self._writers: dict[str, BackgroundWriter] = {}

    def submit(self, name: str, job: Callable[[], _T]) -> Future[_T]:
        """Jobs of one name run in order, on a thread that lives until `close`."""
        if name not in self._writers:
            self._writers[name] = BackgroundWriter(name, close_s=None)
        future = self._writers[name].submit(job)
        future.add_done_callback(lambda _: os.eventfd_write(self.fileno, 1))
        return future

    def clear(self) -> None:
        with suppress(BlockingIOError):
            os.eventfd_read(self.fileno)

    def close(self) -> None:
        """Waits for the jobs that are left."""
        for writer in self._writers.values():
            writer.close()
        os.close(self.fileno)


class FileUpdater:
    """Keeps one file up to date. Only the newest content is written, and a failed write is tried again."""

    def __init__(self, threads: Threads, name: str) -> None:
        self._threads, self._name = threads, name
        self._job: Callable[[], object] = lambda: None
        self._future: Future[object] | None = None
        self._retry_at = math.inf
        self._error: str | None = None

    @property
    def busy(self) -> bool:
        return self._future is not None and not self._future.done()

    def write(self, job: Callable[[], object]) -> None:
        if self._future:
            self._future.cancel()
        self._job, self._future, self._retry_at = job, self._threads.submit(self._name, job), math.inf

    def poll(self, now: float) -> str | None:
        """Returns why the file is out of date, while writes fail."""
        if self._future and self._future.done():
            error, self._future = self._future.exception(), None
            self._error, self._retry_at = (explain(error), now + _REWRITE_S) if error else (None, math.inf)
        elif now >= self._retry_at:
            self.write(self._job)
        return self._error


def explain(error: BaseException) -> str:
    """The text of an unforeseen error is left out, since it may quote a password."""
    return str(error) if isinstance(error, FoveateError) else f"it failed with {type(error).__name__}."
