"""Reads stored visits, whether or not a daemon is writing them."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from foveate.bus.messages import PathPoint
from foveate.clips.files import clips_of, picture_of
from foveate.errors import FoveateError
from foveate.visits import schema
from foveate.visits.ids import start_ms_of

_NEVER_MS = 1 << 60
_STALE_MS = 330_000
"""Nobody is waited for this long. A row that is still open then was left by a crash."""
_LONG_MS = 3_600_000
_BATCH = 1000


class VisitFilter(NamedTuple):
    """A visit is in the range if any part of it is."""

    since_ms: int = -_NEVER_MS
    until_ms: int = _NEVER_MS
    camera: str | None = None
    zone: str | None = None


class StoredVisit(msgspec.Struct):
    """A visit as the CLI and the API give it."""

    id: str
    camera: str
    start: str
    """ISO 8601 in local time, with its offset."""
    end: str
    """The last sighting, also while the visit is open."""
    seconds: float
    open: bool
    zones: dict[str, float]
    picture: str | None
    clip: str | None
    more_clips: list[str]
    """The further parts of a clip that had to be split."""
    track: int
    path_unit: str
    path: list[PathPoint]


class VisitSearch:
    """Each call opens the file anew, so it may come from any thread. No file means no visits."""

    def __init__(self, state_dir: Path) -> None:
        self._state_dir, self._path = state_dir, schema.store_path(state_dir)

    def page(
        self, wanted: VisitFilter, limit: int, after: str | None = None, *, newest_first: bool = False
    ) -> list[StoredVisit]:
        """By their start. `after` is the last id of the page before."""
        order, beyond = ("DESC", "<") if newest_first else ("ASC", ">")
        query, values = _select(
            "*", wanted, f"AND (start_ms, id) {beyond} (:after_ms, :after)" if after else ""
        )
        if after:
            values |= {"after": after, "after_ms": start_ms_of(after)}
            bound, tighter = ("until_ms", min) if newest_first else ("first_ms", max)
            values[bound] = tighter(values[bound], values["after_ms"])
        with self._database() as database:
            if database is None:
                return []
            rows = database.execute(f"{query} ORDER BY start_ms {order}, id {order} LIMIT {limit:d}", values)
            return [self._stored(*row) for row in rows.fetchall()]

    def all(self, wanted: VisitFilter) -> Iterator[StoredVisit]:
        """Oldest first. It reads in batches, so a reader that dawdles holds nothing up."""
        after = None
        while batch := self.page(wanted, _BATCH, after):
            yield from batch
            if len(batch) < _BATCH:
                return
            after = batch[-1].id

    def count(self, wanted: VisitFilter) -> int:
        with self._database() as database:
            return sum(part for (part,) in database.execute(*_select("count(*)", wanted))) if database else 0

    def by_id(self, visit: str) -> StoredVisit | None:
        with self._database() as database:
            row = database and database.execute("SELECT * FROM visits WHERE id = ?", (visit,)).fetchone()
            return self._stored(*row) if row else None

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection | None]:
        path = self._path
        with schema.explained("read", path):
            if not path.exists():
                yield None
                return
            if not path.is_file():
                raise FoveateError(f"{path} is not an ordinary file. Move it away.")
            # With no writer there is no log, and SQLite would need to make one, even to read.
            locked_out = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
            address = f"{path.absolute().as_uri()}?mode=ro{'&immutable=1' * locked_out}"
            with closing(sqlite3.connect(address, schema.BUSY_S, uri=True)) as database:
                yield database if schema.has_tables(database, path) else None

    def _has_writer(self) -> bool:
        """Each holds a shared lock on the folder. With none, the daemon is down and no visit goes on."""
        folder = os.open(self._path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        finally:
            os.close(folder)
        return False

    def _stored(self, visit: str, camera: str, track: int, *rest: Any) -> StoredVisit:
        start_ms, end_ms, is_open, zones, path_unit, path = rest
        picture, clips = picture_of(self._state_dir, camera, visit), clips_of(self._state_dir, camera, visit)
        return StoredVisit(
            visit,
            camera,
            iso_time(start_ms),
            iso_time(end_ms),
            (end_ms - start_ms) / 1000,
            bool(is_open) and time.time() * 1000 - end_ms < _STALE_MS and self._has_writer(),
            msgspec.json.decode(zones, type=dict[str, float]),
            str(picture) if picture else None,
            str(clips[0]) if clips else None,
            [str(part) for part in clips[1:]],
            track,
            path_unit,
            [PathPoint(*point) for point in msgspec.json.decode(path, type=list[tuple[float, float, float]])],
        )


def _select(columns: str, wanted: VisitFilter, paging: str = "") -> tuple[str, dict[str, Any]]:
    """Visits that start in or shortly before the range, and the few long ones that reach into it."""
    where = f"start_ms <= :until_ms AND end_ms >= :since_ms {paging}"
    if wanted.camera is not None:
        where += " AND camera = :camera"
    if wanted.zone is not None:  # A key's quotes cannot occur inside a name, where they are escaped.
        where += " AND (instr(zones, '{' || :key) OR instr(zones, ',' || :key))"
    query = (
        f"SELECT {columns} FROM visits INDEXED BY visits_by_start WHERE start_ms >= :first_ms AND {where} "
        f"UNION ALL SELECT {columns} FROM visits INDEXED BY visits_by_length "
        f"WHERE end_ms - start_ms > {_LONG_MS} AND start_ms < :since_ms - {_LONG_MS} AND {where}"
    )
    key = msgspec.json.encode(wanted.zone).decode() + ":"
    return query, wanted._asdict() | {"first_ms": wanted.since_ms - _LONG_MS, "key": key}


def iso_time(time_ms: int) -> str:
    seconds, ms = divmod(time_ms, 1000)
    moment = datetime.fromtimestamp(seconds).astimezone().replace(microsecond=ms * 1000)
    return moment.isoformat(timespec="milliseconds")
