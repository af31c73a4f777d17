"""The daemon's own recording: a folder of files that rotate under caps on size and age, and fit the disk."""

import errno
import fcntl
import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

from foveate.recording.format import Manifest, Record
from foveate.recording.settings import RecordingSettings
from foveate.recording.writer import McapWriter

FOLDER = "recordings"
"""In the state folder."""

_NAME = re.compile(r"blackbox-(\d{6,})-\d{8}T\d{6}Z\.mcap")
_FILE_S = 600.0
_FILES = 20  # No file takes more than this share of either cap, so deleting one loses little.
_INDEX_SHARE = 0.5  # Of a file's share: room for its last chunk and its index.
_DISK_SHARE = 0.9  # Of the room that the disk has for us. Calibrations and settings need the rest.
_KEPT_BYTES = 10e6  # This much history stays when others fill the disk, or one file's share of a small disk.


def files(folder: Path) -> list[Path]:
    """The black box's own files, in the order in which they were written, whatever the clock said."""
    ours = (e for e in os.scandir(folder) if _NAME.fullmatch(e.name) and e.is_file(follow_symlinks=False))
    return sorted(map(Path, ours), key=lambda path: (_number(path), path))


def being_written(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        fcntl.flock(descriptor, fcntl.LOCK_UN)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _number(path: Path) -> int:
    return int(path.name.split("-")[1])


class BlackBox:
    """After an OSError, the next `write` starts a new file."""

    def __init__(self, folder: Path, settings: RecordingSettings, shared: bool = False) -> None:
        """With `shared`, our group may read it."""
        self.folder = folder
        self._folder_mode = 0o750 if shared else 0o700
        self._max_bytes, self._max_age_s = settings.max_mb * 1e6, settings.max_days * 86_400
        self._cap_bytes = self._max_bytes
        self._over_quota = False
        self._file_s = min(_FILE_S, self._max_age_s / _FILES)
        self._manifest = Manifest()
        self._writer: McapWriter | None = None
        self._opened_at: dict[Path, float] = {}  # Of this run's files, which no jump of the clock may age.
        self._path = folder
        self._holds_messages = True

    def write(self, manifest: Manifest, records: list[Record]) -> None:
        """Store the records where a kill cannot lose them."""
        try:
            if self._writer and (manifest.epoch != self._manifest.epoch or self._full(self._writer)):
                self.finish()
            fresh = self._writer is None or manifest != self._manifest
            self._manifest = manifest
            self._writer = self._writer or self._open()
            self._writer.write([manifest, *records] if fresh else records)
            self._writer.flush()
            self._holds_messages |= bool(records)
            self._over_quota = False
        except OSError as error:
            self._over_quota = error.errno == errno.EDQUOT
            self._abandon()
            raise

    def finish(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.finish()

    def _full(self, writer: McapWriter) -> bool:
        age_s = time.monotonic() - self._opened_at[self._path]
        return writer.size_bytes >= self._cap_bytes / _FILES or age_s >= self._file_s

    def _open(self) -> McapWriter:
        self.folder.mkdir(mode=self._folder_mode, parents=True, exist_ok=True)
        older = files(self.folder)
        if self._holds_messages:  # If the last file took none, deleting gained us no room. Delete no more.
            self._cap_bytes = min(self._max_bytes, self._disk_bytes(older))
        self._holds_messages = False
        self._prune(older)
        number = _number(older[-1]) + 1 if older else 1
        path = self.folder / f"blackbox-{number:06}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}.mcap"
        file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o640))  # noqa: SIM115
        self._path, self._opened_at[path] = path, time.monotonic()
        return McapWriter(file)

    def _disk_bytes(self, older: list[Path]) -> float:
        """How much the files may take together, going by the disk alone."""
        total, _, free = shutil.disk_usage(self.folder)
        if not total:  # Some file systems do not say.
            return self._max_bytes
        room = 0 if self._over_quota else free
        for path in older:
            with suppress(FileNotFoundError):
                room += path.stat().st_size
        return max(_DISK_SHARE * room, min(_KEPT_BYTES, total / _FILES))

    def _abandon(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.abandon()
            if not self._holds_messages:  # Or a full disk would collect an empty file at each try.
                del self._opened_at[self._path]
                with suppress(OSError):
                    self._path.unlink()

    def _prune(self, older: list[Path]) -> None:
        """Delete what is too old, and make room for one more file."""
        room = self._cap_bytes * (1 - (1 + _INDEX_SHARE) / _FILES)
        for path in reversed(older):
            # A file that is not ours to delete must not stop the recording.
            with suppress(FileNotFoundError, PermissionError):
                status = path.stat()
                room -= status.st_size
                opened_at = self._opened_at.get(path)
                age_s = time.time() - status.st_mtime if opened_at is None else time.monotonic() - opened_at
                if room < 0 or age_s > self._max_age_s:
                    with path.open("rb") as file:
                        if not being_written(file.fileno()):  # By a daemon that shares our state folder.
                            path.unlink()
                            self._opened_at.pop(path, None)
