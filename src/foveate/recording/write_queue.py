"""Queues records for the black box, so that a slow, stalled or full disk never holds up the recorder."""

import time
from collections import deque
from concurrent.futures import Future
from functools import partial

from foveate.background import BackgroundWriter
from foveate.bus.messages import Event
from foveate.errors import FoveateError
from foveate.recording.blackbox import BlackBox
from foveate.recording.format import Manifest, Record

FLUSH_S = 0.4
"""How often records are written. With the recorder's polling, this bounds what a kill can lose."""

_MAX_WAITING_BYTES = 32_000_000  # Several minutes of one camera's messages.
_RECORD_BYTES = 200  # What Python adds to each.
_WRITE_BYTES = 500_000  # A burst goes out in pieces, so that files can rotate between them.
_STALL_S = 3.0
_FINISH_S = 1.5  # The supervisor kills a worker that takes 2 s to leave.


class WriteQueue:
    """Writes on a thread of its own. What does not fit in its queue, or on the disk, is counted in `lost`."""

    def __init__(self, box: BlackBox, max_waiting_bytes: int = _MAX_WAITING_BYTES) -> None:
        self._box = box
        self._writer = BackgroundWriter("black box", capacity=max_waiting_bytes, close_s=_FINISH_S)
        self._jobs: deque[Future[None]] = deque()
        self._flushed_s, self._unflushed_bytes = 0.0, 0
        self._refused = self._unwritten = 0  # Each counter has one thread that writes it.
        self._manifest = Manifest()
        self._buffer: list[Record] = []
        self._error: str | None = None
        self._writing_since: float | None = None
        self._problem: str | None = None
        self._lost_before = 0

    @property
    def lost(self) -> int:
        return self._refused + self._unwritten

    def put(self, manifest: Manifest, records: list[Record]) -> None:
        while self._jobs and self._jobs[0].done():
            self._jobs.popleft().result()  # Raises whatever is no fault of the disk's.
        size_bytes = sum(len(record.data) + _RECORD_BYTES for record in records)
        self._unflushed_bytes += size_bytes
        if flush := time.monotonic() - self._flushed_s >= FLUSH_S or self._unflushed_bytes >= _WRITE_BYTES:
            self._flushed_s, self._unflushed_bytes = time.monotonic(), 0
        if records or flush:
            job = self._writer.submit(partial(self._append, manifest, records, flush), size_bytes)
            if job.done() and isinstance(job.exception(), FoveateError):
                self._refused += len(records)
            else:
                self._jobs.append(job)

    def poll_event(self, now_s: float) -> Event | None:
        """What has changed since the last call. `now_s` is the monotonic time."""
        since, error, folder = self._writing_since, self._error, self._box.folder
        stalled = since is not None and now_s - since > _STALL_S
        problem = f"the disk under {folder} does not answer" if stalled else error
        if problem == self._problem:
            return None
        self._problem = problem
        if problem:
            return Event(event="stall" if stalled else "fault", reason=f"recording is interrupted: {problem}")
        lost, self._lost_before = self.lost - self._lost_before, self.lost
        return Event(event="recovered", reason=f"recording goes on; {lost} messages were lost")

    def close(self) -> None:
        self._writer.submit(self._flush, 0)
        self._writer.submit(self._box.finish, 0)  # If it fails, the file stays readable as a cut one.
        self._writer.close()

    def _append(self, manifest: Manifest, records: list[Record], flush: bool) -> None:
        if manifest is not self._manifest:
            self._flush()
        self._manifest = manifest
        self._buffer += records
        if flush:
            self._flush()

    def _flush(self) -> None:
        records, self._buffer = self._buffer, []
        if not records:
            return
        self._writing_since = time.monotonic()
        try:
            self._box.write(self._manifest, records)
            self._error = None
        except OSError as error:
            self._unwritten += len(records)
            self._error = f"cannot write in {self._box.folder}: {error.strerror}"
        self._writing_since = None
