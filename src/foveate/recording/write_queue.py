"""Keeps a slow, stalled or full disk away from the loop that listens to the bus."""

import threading
import time
from collections import deque
from typing import NamedTuple

from foveate.bus.messages import Event
from foveate.recording.blackbox import BlackBox
from foveate.recording.format import Manifest, Record

FLUSH_S = 0.4
"""The least time between two writes. With the tap's turn, this bounds what a kill can lose."""

_MAX_WAITING_BYTES = 32_000_000  # Several minutes of one camera's messages.
_RECORD_BYTES = 200  # What Python adds to each.
_WRITE_BYTES = 500_000  # A backlog goes out in pieces, so that files can rotate between them.
_STALL_S = 3.0
_FINISH_S = 1.5  # The supervisor kills a worker that takes 2 s to leave.


class _Batch(NamedTuple):
    manifest: Manifest
    records: list[Record]
    size_bytes: int


class WriteQueue:
    """Writes on a thread of its own. What does not fit in its queue, or on the disk, is counted in `lost`."""

    def __init__(self, box: BlackBox, max_waiting_bytes: int = _MAX_WAITING_BYTES) -> None:
        self._box = box
        self._max_waiting_bytes = max_waiting_bytes
        self._batches: deque[_Batch] = deque()
        # Each counter has one thread that writes it.
        self._put_bytes = self._taken_bytes = self._refused = self._unwritten = 0
        self._error: str | None = None
        self._writing_since: float | None = None
        self._problem: str | None = None
        self._lost_before = 0
        self._closing = False
        self._wake, self._woken_at = threading.Event(), 0.0
        self._thread = threading.Thread(target=self._run, name="spool", daemon=True)
        self._thread.start()

    @property
    def lost(self) -> int:
        return self._refused + self._unwritten

    def put(self, manifest: Manifest, records: list[Record]) -> None:
        if not self._thread.is_alive():
            raise RuntimeError("the thread that writes the black box has died")
        size_bytes = sum(len(record.data) + _RECORD_BYTES for record in records)
        if self._put_bytes - self._taken_bytes + size_bytes > self._max_waiting_bytes:
            self._refused += len(records)
        elif records:
            self._put_bytes += size_bytes
            self._batches.append(_Batch(manifest, records, size_bytes))
        if (now := time.monotonic()) - self._woken_at >= FLUSH_S:
            self._woken_at = now
            self._wake.set()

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
        self._closing = True
        self._wake.set()
        self._thread.join(_FINISH_S)

    def _run(self) -> None:
        last = False
        while not last:
            self._wake.wait()
            self._wake.clear()
            last = self._closing
            self._write_waiting()
        try:
            self._box.finish()
        except OSError:
            return  # The file stays readable as a cut one.

    def _write_waiting(self) -> None:
        while self._batches:
            manifest, records, size_bytes = self._batches.popleft()
            while self._batches and self._batches[0].manifest is manifest and size_bytes < _WRITE_BYTES:
                batch = self._batches.popleft()
                records, size_bytes = records + batch.records, size_bytes + batch.size_bytes
            self._writing_since = time.monotonic()
            try:
                self._box.write(manifest, records)
                self._error = None
            except OSError as error:
                self._unwritten += len(records)
                self._error = f"cannot write in {self._box.folder}: {error.strerror}"
            self._writing_since = None
            self._taken_bytes += size_bytes
