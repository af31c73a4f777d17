"""The SQLite file of visits: where it is, its tables, and what its failures mean to a user."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foveate.errors import FoveateError

VERSION = 1
"""In `PRAGMA user_version`. It is 0 until the tables are made."""
BUSY_S = 5.0
"""How long to wait for another process's write."""

TABLES = (
    """CREATE TABLE visits (
        id TEXT PRIMARY KEY,
        camera TEXT NOT NULL,
        track INTEGER NOT NULL,
        start_ms INTEGER NOT NULL,  -- Since 1970.
        end_ms INTEGER NOT NULL,    -- The last sighting.
        open INTEGER NOT NULL,
        zones TEXT NOT NULL,        -- JSON: seconds by name.
        path_unit TEXT NOT NULL,
        path TEXT NOT NULL          -- JSON: a list of [time_s, x, y].
    )""",
    # It holds all that a search tests, so only the visits that are found are read.
    "CREATE INDEX visits_by_start ON visits (start_ms, end_ms, camera, zones)",
    # Only the few long visits can reach into a range from far before it.
    "CREATE INDEX visits_by_length ON visits (end_ms - start_ms)",
    "CREATE INDEX open_visits ON visits (camera) WHERE open",
)

_DAMAGED = "It is left as it is. Move it away to begin a new one; `sqlite3 FILE .recover` may save its rows."


def store_path(state_dir: Path) -> Path:
    return state_dir / "visits" / "visits.sqlite"


def has_tables(database: sqlite3.Connection, path: Path) -> bool:
    """False for an empty file. One that is not ours, or is of a later version, is refused."""
    version, tables = database.execute(
        "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
    ).fetchone()
    if version > VERSION:
        raise FoveateError(f"{path} is of version {version}, and this Foveate knows {VERSION}. Upgrade it.")
    if version < 1 and tables:
        raise FoveateError(f"{path} is another program's database. Move it away.")
    return bool(version)


@contextmanager
def explained(verb: str, path: Path) -> Iterator[None]:
    """Turns the failures of SQLite and of the disk into a FoveateError."""
    try:
        yield
    except OSError as error:
        advice = " Join the group that owns it, or use sudo." * (
            verb == "read" and isinstance(error, PermissionError)
        )
        raise FoveateError(f"cannot {verb} {path}: {error.strerror}.{advice}") from None
    except sqlite3.OperationalError as error:
        raise FoveateError(f"cannot {verb} {path}: {error}.") from None
    except (sqlite3.DatabaseError, ValueError) as error:
        raise FoveateError(f"{path} is damaged: {error}. {_DAMAGED}") from None
