"""Finds the visits that went by while no worker was listening for them."""

import logging
from concurrent.futures import Future
from pathlib import Path

from foveate.alerts.ledger import Ledger
from foveate.background import BackgroundWriter
from foveate.errors import FoveateError
from foveate.visits.search import StoredVisit, VisitFilter, VisitSearch

log = logging.getLogger(__name__)

_SETTLE_S = 2.5
"""By then the subscription holds, and the store has all that came before it."""
_FRESH_MS = 30_000
"""How far a first start, or one after a clean stop, looks back."""
_LONGEST_MS = 86_400_000
_LATE_END_MS = 330_000
"""A visit's end is announced at most this long after its last sighting."""
_MAX_VISITS = 2000


class CatchUp:
    def __init__(self, ledger: Ledger, state_dir: Path, wall_ms: int, now_s: float) -> None:
        since_ms = min(ledger.catch_up_ms or wall_ms, wall_ms - _FRESH_MS)
        self._since_ms = ledger.catch_up_ms = max(since_ms, wall_ms - _LONGEST_MS)
        self._owed = {
            visit for each in ledger.webhooks.values() for visit, owed in each.alerted.items() if owed
        }
        self._ledger, self._search, self._due_s = ledger, VisitSearch(state_dir), now_s + _SETTLE_S
        self._thread = BackgroundWriter("catch-up", close_s=0)
        self._job: Future[list[StoredVisit]] | None = None
        self._done = False

    def poll(self, now_s: float) -> list[StoredVisit]:
        """Gives them once, oldest first."""
        if not self._job and now_s >= self._due_s:
            self._job = self._thread.submit(self._read)
            self._thread.finish()
        if self._done or not (self._job and self._job.done()):
            return []
        self._done = True
        return self._job.result()

    def advance(self, wall_ms: int) -> None:
        """Note that all until now was seen."""
        if self._done:
            self._ledger.catch_up_ms = min(wall_ms, max(self._since_ms, wall_ms - _LATE_END_MS))

    def close(self) -> None:
        """For a clean stop, after which alerts may be off for a while on purpose."""
        if self._done:
            self._ledger.catch_up_ms = None

    def _read(self) -> list[StoredVisit]:
        try:
            recent = self._search.page(VisitFilter(self._since_ms), _MAX_VISITS, newest_first=True)
            owed = self._owed - {visit.id for visit in recent}
            return [*filter(None, map(self._search.by_id, sorted(owed))), *reversed(recent)]
        except FoveateError as error:
            log.warning("visits from before this start raise no alert: %s", error)
            return []
