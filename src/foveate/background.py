"""A bounded queue of jobs with one thread, which keeps a slow or stalled disk away from a real-time loop."""

import atexit
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from foveate.errors import FoveateError

_T = TypeVar("_T")


class BackgroundWriter:
    """Runs one thread's jobs in order. Unlike an executor, it bounds its queue and the wait at exit."""

    def __init__(self, name: str, *, capacity: int = 1000, close_s: float | None = 1.0) -> None:
        self._capacity, self._close_s = capacity, close_s
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], object], int] | None] = SimpleQueue()
        self._submitted = self._finished = 0  # Sums of sizes. Each is written by one thread only.
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def submit(self, job: Callable[[], _T], size: int = 1) -> Future[_T]:
        """Never blocks. If the unfinished jobs' sizes would exceed the capacity, the future fails at once."""
        future: Future[_T] = Future()
        if self._submitted - self._finished + size > self._capacity:
            future.set_exception(FoveateError("too many writes are waiting for the disk."))
            return future
        if self._thread.ident is None:
            self._thread.start()
            atexit.register(self.close)
        self._submitted += size
        self._jobs.put((future, job, size))
        return future

    def finish(self) -> None:
        """Have the thread end after the jobs that are left, without waiting for it."""
        self._jobs.put(None)

    def close(self) -> None:
        """Wait up to `close_s` for the jobs that are left. It is also called at exit."""
        atexit.unregister(self.close)
        if self._thread.is_alive():
            self.finish()
            self._thread.join(self._close_s)

    def _run(self) -> None:
        for future, job, size in iter(self._jobs.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except Exception as error:
                    future.set_exception(error)
            self._finished += size
