"""Writes one camera's visits to the SQLite file that all cameras share. Every call may wait for the disk."""

import fcntl
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from foveate.bus.messages import PathPoint, Visit
from foveate.errors import FoveateError
from foveate.visits import schema

_MS = 1_000_000
_PRUNE_ROWS = 2000
"""At a time, so that no other camera waits long for its turn."""
_CACHE_KB = 256
_UPSERT = """INSERT INTO visits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
    SET end_ms = excluded.end_ms, open = excluded.open, zones = excluded.zones, path = excluded.path
    WHERE open OR excluded.end_ms > end_ms"""


class VisitStore:
    def __init__(self, state_dir: Path, camera: str, *, shared: bool = False) -> None:
        """With `shared`, our group may read the files."""
        self._path, self._camera = schema.store_path(state_dir), camera
        self._waiting_path = self._path.with_name(f"waiting-{camera}.jsonl")
        self._folder_mode, self._file_mode = (0o750, 0o640) if shared else (0o700, 0o600)
        self._database: sqlite3.Connection | None = None
        self._inode = 0
        self._folder: int | None = None
        """A shared lock on it tells readers that open visits are being kept up to date."""

    def write(self, visits: Sequence[Visit]) -> list[Visit]:
        """Store visits that have ended, and all of this camera's that are open.

        Any other that the file has as open was left by a crash. It is closed at its last sighting, and
        returned. Visits that were set aside are taken in too.
        """
        with schema.explained("write", self._path):
            if not (visits or self._path.exists() or self._waiting_path.exists()):
                return []
            try:
                return self._write(self._connected(), visits)
            except BaseException:
                self._disconnect()
                raise

    def set_aside(self, visits: Iterable[Visit]) -> None:
        """Keep ended visits in a plain file, for as long as the database cannot be written."""
        with (
            schema.explained("write", self._waiting_path),
            open(self._waiting_path, "ab", opener=self._open) as file,
        ):
            file.write(b"\n" + msgspec.json.Encoder().encode_lines(visits))  # The last write may be torn.
            file.flush()
            os.fsync(file.fileno())

    def prune(self, before_ns: int) -> bool:
        """Delete some visits, of any camera, that ended before then. Returns whether more may be left."""
        if self._database is None:
            return False
        with schema.explained("write", self._path):
            deleted = self._database.execute(
                "DELETE FROM visits WHERE rowid IN "
                "(SELECT rowid FROM visits WHERE start_ms < :before AND end_ms < :before LIMIT :most)",
                {"before": before_ns // _MS, "most": _PRUNE_ROWS},
            )
        return deleted.rowcount == _PRUNE_ROWS

    def close(self) -> None:
        self._disconnect()
        if self._folder is not None:
            os.close(self._folder)
            self._folder = None

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _write(self, database: sqlite3.Connection, visits: Sequence[Visit]) -> list[Visit]:
        waiting = self._waiting_path.exists()
        # An open visit's row is renewed each second, which is not worth a flush of the disk.
        final = waiting or any(visit.phase == "ended" for visit in visits)
        database.execute(f"PRAGMA synchronous = {'FULL' if final else 'NORMAL'}")
        with database:
            database.execute("BEGIN IMMEDIATE")
            database.executemany(_UPSERT, map(_row, self._waiting() if waiting else ()))
            database.executemany(_UPSERT, map(_row, visits))
            current = {visit.id for visit in visits}
            rows = database.execute("SELECT * FROM visits WHERE open AND camera = ?", (self._camera,))
            abandoned = [_ended(*row) for row in rows if row[0] not in current]
            database.executemany(_UPSERT, map(_row, abandoned))
        if waiting:
            self._waiting_path.unlink()
        return abandoned

    def _waiting(self) -> Iterator[Visit]:
        with self._waiting_path.open("rb") as file:
            for line in file:
                with suppress(ValueError):
                    yield msgspec.json.decode(line, type=Visit)

    def _connected(self) -> sqlite3.Connection:
        """A file that has been moved away or deleted is begun anew."""
        with suppress(FileNotFoundError):
            if self._database and self._path.stat().st_ino == self._inode:
                return self._database
        self.close()
        with suppress(FileExistsError):  # SQLite gives its other files the mode of this one.
            os.close(self._open(str(self._path), os.O_CREAT | os.O_EXCL))
        if not self._path.is_file():
            raise FoveateError(f"{self._path} is not an ordinary file. Move it away.")
        self._folder = os.open(self._path.parent, os.O_RDONLY)
        fcntl.flock(self._folder, fcntl.LOCK_SH)
        self._inode = self._path.stat().st_ino
        database = self._database = sqlite3.connect(self._path, schema.BUSY_S, isolation_level=None)
        schema.has_tables(database, self._path)  # Before anything is written.
        database.execute(f"PRAGMA cache_size = -{_CACHE_KB}")
        database.execute("PRAGMA journal_mode = WAL")
        with database:
            database.execute("BEGIN IMMEDIATE")
            if not schema.has_tables(database, self._path):
                for statement in *schema.TABLES, f"PRAGMA user_version = {schema.VERSION}":
                    database.execute(statement)
        return database

    def _open(self, name: str, flags: int) -> int:
        self._path.parent.mkdir(self._folder_mode, parents=True, exist_ok=True)
        return os.open(name, flags, self._file_mode)


def _row(visit: Visit) -> tuple[object, ...]:
    times = visit.start_wall_ns // _MS, visit.end_wall_ns // _MS, visit.phase != "ended"
    zones = msgspec.json.encode(visit.zones).decode()
    path = msgspec.json.encode([(point.time_s, point.x, point.y) for point in visit.path]).decode()
    return visit.id, visit.sender, visit.track, *times, zones, visit.path_unit, path


def _ended(
    visit: str, camera: str, track: int, start_ms: int, end_ms: int, _: int, zones: str, unit: str, path: str
) -> Visit:
    """The bus's clock may have begun anew since, so the times on it are 0."""
    return Visit(
        sender=camera,
        id=visit,
        phase="ended",
        track=track,
        start_ns=0,
        end_ns=0,
        start_wall_ns=start_ms * _MS,
        end_wall_ns=end_ms * _MS,
        zones=msgspec.json.decode(zones),
        path=[PathPoint(*point) for point in msgspec.json.decode(path)],
        path_unit="degrees" if unit == "degrees" else "shares",
    )
