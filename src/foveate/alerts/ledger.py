"""`alerts.json` in the state folder: the alerts that wait, and the visits that have had theirs."""

import os
from concurrent.futures import Future
from math import inf
from pathlib import Path

import msgspec
from msgspec import Struct

from foveate.alerts.alert import Alert
from foveate.atomic_write import ordinary_file, replace_file
from foveate.background import BackgroundWriter
from foveate.errors import FoveateError

VERSION = 1
_RETRY_S, _STALL_S = 5.0, 10.0


class WebhookLedger(Struct):
    waiting: list[Alert] = []
    """Oldest first."""
    gathered: Alert | None = None
    """It waits for the rate limit."""
    alerted: dict[str, bool] = {}
    """The latest visits that raised an alert, and for each whether one for its end is still owed."""


class Ledger(Struct):
    version: int = VERSION
    catch_up_ms: int | None = None
    """Visits that reach past this time may have gone unseen. None after a clean stop."""
    webhooks: dict[str, WebhookLedger] = {}


class _Versioned(Struct):
    version: int


class LedgerFile:
    """Writes on a thread. A file that cannot be read is never written over."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "alerts.json"
        self._thread = BackgroundWriter("alerts")
        self._job: Future[None] | None = None
        self._submitted_s, self._changed = -inf, False
        self._unreadable: str | None = None
        self._error: str | None = None
        self.ledger = self._read()

    def poll(self, changed: bool, now_s: float) -> str | None:
        """Start a write if one is due. Returns what is wrong, while the file is not kept up to date."""
        self._changed |= changed
        if self._job and self._job.done():
            failure, self._job = self._job.exception(), None
            self._error = str(failure) if failure else None
        due = now_s - self._submitted_s > _RETRY_S if self._error else self._changed
        if due and not self._job:
            self._job, self._submitted_s, self._changed = self._submit(), now_s, False
        return (
            "the disk does not answer." if self._job and now_s - self._submitted_s > _STALL_S else self._error
        )

    def close(self) -> None:
        self._submit()
        self._thread.close()

    def _submit(self) -> Future[None]:
        content = msgspec.json.encode(self.ledger) + b"\n"
        return self._thread.submit(lambda: self._write(content))

    def _write(self, content: bytes) -> None:
        if self._unreadable and os.path.lexists(self._path):
            raise FoveateError(self._unreadable)
        self._unreadable = None
        replace_file(self._path, content, 0o600)

    def _read(self) -> Ledger:
        try:
            content = ordinary_file(self._path).read_bytes()
            if (version := msgspec.json.decode(content, type=_Versioned).version) == VERSION:
                return msgspec.json.decode(content, type=Ledger)
            problem = f"it is of version {version}, and this Foveate knows {VERSION}"
        except (FileNotFoundError, NotADirectoryError):
            return Ledger()
        except (OSError, ValueError, RecursionError) as error:
            problem = getattr(error, "strerror", None) or str(error)
        self._unreadable = f"cannot read {self._path}: {problem}. It is left as it is; move it away."
        return Ledger()
