"""Keeps one camera's folder of pictures or clips under its caps, and leaves the disk some room."""

import os
import shutil
import time
from contextlib import suppress
from fnmatch import fnmatchcase
from math import inf
from pathlib import Path
from typing import NamedTuple, Protocol

CLIPS_RESERVE, PICTURES_RESERVE = 1.0, 0.25
"""Shares of `reserve_bytes`. Clips make way first, since one of them is the size of hundreds of pictures."""

SCAN_S = 600.0
_RESERVE_SHARE, _MAX_RESERVE_BYTES = 0.05, 2e9
_SLACK = 0.03
"""This share more than needed is deleted, so that the next file does not call for another scan."""
_KEPT_BYTES = 10e6
"""This much of the newest stays when other programs fill the disk."""


class Caps(Protocol):
    @property
    def max_mb(self) -> float: ...
    @property
    def max_age_days(self) -> float: ...


class StoredFile(NamedTuple):
    modified_s: float
    size: float
    """A file with several names counts in part under each."""
    path: str


def reserve_bytes(disk_bytes: int) -> float:
    """What is left free for the visits, the black box and the rest of the system."""
    return min(_RESERVE_SHARE * disk_bytes, _MAX_RESERVE_BYTES)


def stored_files(folder: Path, pattern: str) -> list[StoredFile]:
    files = []
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                if fnmatchcase(entry.name, pattern) and entry.is_file(follow_symlinks=False):
                    status = entry.stat()
                    size = status.st_size / max(status.st_nlink, 1)
                    files.append(StoredFile(status.st_mtime, size, entry.path))
    return files


class Retention:
    """It waits for the disk, so it belongs on a writer's thread. It raises OSError."""

    def __init__(self, folder: Path, pattern: str, reserve: float, *, in_use_s: float = 0.0) -> None:
        """Only files that match `pattern` are ours. Those changed within `in_use_s` are never deleted."""
        self._folder, self._pattern, self._reserve, self._in_use_s = folder, pattern, reserve, in_use_s
        self._caps: Caps | None = None
        self._room_bytes, self._scanned_s = 0.0, -inf
        self._refused = self._written = False

    def wrote(self, size: int) -> None:
        self._room_bytes -= size
        self._written = True

    def failed(self, *, no_space: bool = False) -> None:
        """A write has failed. With `no_space` files go even if the disk shows room, as under a quota."""
        self._scanned_s = -inf
        # If nothing could be written since the last time, deleting does not help.
        self._refused, self._written = self._refused or (no_space and self._written), False

    def enforce(self, caps: Caps) -> None:
        """Delete the oldest files as needed. It scans only when a cap may be reached, and now and then."""
        if self._room_bytes >= 0 and caps == self._caps and time.monotonic() - self._scanned_s < SCAN_S:
            return
        self._caps, self._scanned_s = caps, time.monotonic()
        files, max_bytes = stored_files(self._folder, self._pattern), caps.max_mb * 1e6
        used = sum(file.size for file in files)
        excess = used - (1 - _SLACK) * max_bytes if used > max_bytes else 0
        used -= self._delete(files, excess, time.time() - caps.max_age_days * 86_400)
        self._room_bytes = max(min(max_bytes - used, self._free_disk()), 0 if used <= max_bytes else 1e6)

    def _free_disk(self) -> float:
        """Delete the oldest files of any camera if the disk is full. Returns how much may be written."""
        try:
            total, _, free = shutil.disk_usage(self._folder)
        except FileNotFoundError:
            return 0
        reserve = self._reserve * reserve_bytes(total)  # 0 where the file system does not say.
        if free < reserve or self._refused:
            folders = self._folder.parent.iterdir()
            files = [file for folder in folders for file in stored_files(folder, self._pattern)]
            used = sum(file.size for file in files)
            wanted = max((1 + _SLACK) * reserve - free, _SLACK * used * self._refused)
            free += int(self._delete(files, min(wanted, used - _KEPT_BYTES)))
            self._refused = False
        # Other cameras and programs write too, so the disk is looked at again well before it is full.
        return max((free - reserve) / 4, _SLACK * reserve) if total else inf

    def _delete(self, files: list[StoredFile], size: float, oldest_kept_s: float = -inf) -> float:
        """Delete the oldest until `size` is freed and none is too old. Returns what was freed."""
        freed, now_s = 0.0, time.time()
        for file in sorted(files):
            if freed >= size and file.modified_s >= oldest_kept_s:
                break
            if not 0 <= now_s - file.modified_s < self._in_use_s:
                with suppress(FileNotFoundError, PermissionError):
                    Path(file.path).unlink()
                    freed += file.size
        return freed
