"""The shared memory segments. Only the supervisor makes and unlinks them."""

import hashlib
import os
import secrets
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path

from foveate.bus.broker import group_id
from foveate.bus.segments import SHM, no_room


def name_prefix(runtime_dir: Path) -> str:
    """Every segment of the daemon in this folder begins so, and no other daemon's does."""
    return f"foveate-{hashlib.sha256(os.fsencode(runtime_dir.resolve())).hexdigest()[:10]}-"


class RingAllocator:
    def __init__(self, runtime_dir: Path, readers: str | None) -> None:
        """The caller holds the folder's lock, so whatever has our prefix was left by a killed run."""
        self._prefix = name_prefix(runtime_dir)
        # Both read the disk, which `reserve` must not.
        self._group = group_id(readers) if readers else None
        resource_tracker.ensure_running()  # It unlinks our segments if we are killed, and exits after us.
        self._segments: dict[str, SharedMemory] = {}
        self._generation = 0
        for leftover in SHM.glob(f"{self._prefix}*"):
            with suppress(PermissionError, FileNotFoundError):
                leftover.unlink()

    def reserve(self, worker: str, size: int) -> tuple[str, int]:
        """A new segment without pages, in place of the worker's last. Its name is never used again."""
        self.release(worker)
        self._generation += 1
        name = f"{self._prefix}{secrets.token_hex(4)}"
        try:
            segment = self._segments[worker] = SharedMemory(name, create=True, size=size)
            segment.close()
            if self._group is not None:
                os.chown(SHM / name, -1, self._group)
                (SHM / name).chmod(0o640)
        except OSError as error:
            self.release(worker)
            raise no_room(error, size) from None
        return name, self._generation

    def close(self) -> None:
        for worker in list(self._segments):
            self.release(worker)

    def release(self, worker: str) -> None:
        if segment := self._segments.pop(worker, None):
            try:
                segment.unlink()
            except FileNotFoundError:
                resource_tracker.unregister(f"/{segment.name}", "shared_memory")
