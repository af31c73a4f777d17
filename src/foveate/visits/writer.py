"""Stores one camera's visits from a real-time loop, which never waits for the disk."""

from collections.abc import Callable
from concurrent.futures import Future
from math import inf
from typing import Final, NamedTuple, TypedDict

import msgspec

from foveate.background import BackgroundWriter
from foveate.bus.messages import Event, Visit
from foveate.errors import FoveateError
from foveate.visits.settings import VisitSettings
from foveate.visits.store import VisitStore

MAX_UNSAVED = 500
_RENEW_S = 1.0
"""How often open visits are written, and so how far behind a crash can leave their last sighting."""
_HOLD_S = 1.0
"""How long the end of a visit goes unreported for want of the disk."""
_RETRY_S, _STALL_S, _PRUNE_S, _CLOSE_S = 5.0, 10.0, 600.0, 1.0
_CAUSE: Final = "visits"


class _Unsaved(msgspec.Struct):
    visit: Visit
    since_s: float
    reported: bool = False


class SavedVisits(TypedDict):
    visits: bytes
    refused: bool
    """They wait for a disk that fails or does not answer, so a stop of the daemon must keep them."""


class _Written(NamedTuple):
    saved: list[str]
    """The ids of the ended visits that are now on the disk."""
    abandoned: list[Visit]
    error: str | None = None


class VisitWriter:
    """An ended visit comes back from `poll` once it is on the disk, and may then be reported.

    If the disk is slow it comes back sooner. So whenever `changed` is set, pass `save` to someone who
    outlives this process, and only then report what `poll` gave.
    """

    def __init__(self, store: VisitStore, settings: VisitSettings, saved: SavedVisits | None = None) -> None:
        self.settings = settings
        self.changed = False
        self.dropped = 0
        self._store = store
        self._unsaved = msgspec.msgpack.decode(saved["visits"], type=list[_Unsaved]) if saved else []
        self._thread = BackgroundWriter("visits", close_s=_CLOSE_S)
        self._job: Future[_Written] | None = None
        self._submitted_s = self._pruned_s = -inf
        self._error: str | None = None
        self._fault: str | None = None

    def add(self, ended: Visit, now_s: float) -> None:
        self._unsaved.append(_Unsaved(ended, now_s))
        self.changed = True
        if len(self._unsaved) > MAX_UNSAVED:
            del self._unsaved[0]
            self.dropped += 1

    def save(self) -> SavedVisits:
        self.changed = False
        refused = bool(self._unsaved and (self._error or self._fault))
        return {"visits": msgspec.msgpack.encode(self._unsaved), "refused": refused}

    def poll(self, open_visits: Callable[[], list[Visit]], now_s: float, wall_ns: int) -> list[Visit | Event]:
        """Start a write if one is due. Returns ended visits, and an event if writing fails or recovers."""
        news: list[Visit | Event] = [*self._finish_job()]
        hold_s = _HOLD_S if self.settings.store and not self._error else 0.0
        news += self._report(lambda unsaved: now_s - unsaved.since_s >= hold_s)
        if not self.settings.store:
            self.changed |= bool(self._unsaved)
            self._unsaved, self._error = [], None
        elif self._job is None:
            pause_s = _RETRY_S if self._error else _RENEW_S
            fresh = any(unsaved.since_s > self._submitted_s for unsaved in self._unsaved)
            if fresh or now_s - self._submitted_s >= pause_s:
                self._submit(open_visits(), now_s, wall_ns)
        stalled = self._job and now_s - self._submitted_s > _STALL_S
        fault = "the disk does not answer" if stalled else self._error
        if fault != self._fault:
            self._fault, self.changed = fault, True
            reason = f"visits are waiting to be stored: {fault}" if fault else "visits are stored again"
            news.append(Event(event="fault" if fault else "recovered", reason=reason, cause=_CAUSE))
        return news

    def close(self) -> list[Visit]:
        """Wait briefly for the last write. Returns the ended visits that `poll` has not."""
        earlier = self._job
        if self.settings.store and self._unsaved:
            ended = [unsaved.visit for unsaved in self._unsaved]
            self._job = self._thread.submit(lambda: self._write(ended, [], None))
        self._thread.submit(self._store.close)
        self._thread.close()
        news = self._finish_job()
        if earlier is not self._job:
            self._job = earlier
            news += self._finish_job()
        return [*{visit.id: visit for visit in news + self._report(lambda _: True)}.values()]

    def _submit(self, open_visits: list[Visit], now_s: float, wall_ns: int) -> None:
        ended, prune_ns = [unsaved.visit for unsaved in self._unsaved], None
        if now_s - self._pruned_s >= _PRUNE_S:
            self._pruned_s, prune_ns = now_s, wall_ns - round(self.settings.max_days * 86_400e9)
        if ended or open_visits or prune_ns is not None or self._error:
            self._job = self._thread.submit(lambda: self._write(ended, open_visits, prune_ns))
        self._submitted_s = now_s

    def _write(self, ended: list[Visit], open_visits: list[Visit], prune_ns: int | None) -> _Written:
        """Runs on the writer's thread."""
        ids, abandoned = [visit.id for visit in ended], None
        try:
            abandoned = self._store.write([*ended, *open_visits])
            if prune_ns is not None and self._store.prune(prune_ns):
                self._pruned_s = -inf
        except FoveateError as error:
            try:
                if ended and abandoned is None:
                    self._store.set_aside(ended)
            except FoveateError:
                ids = []
            return _Written(ids, abandoned or [], str(error))
        return _Written(ids, abandoned)

    def _finish_job(self) -> list[Visit]:
        if not (self._job and self._job.done()):
            return []
        (saved, abandoned, self._error), self._job = self._job.result(), None
        ids = set(saved)
        news = self._report(lambda unsaved: unsaved.visit.id in ids)
        self._unsaved = [unsaved for unsaved in self._unsaved if unsaved.visit.id not in ids]
        self.changed |= bool(ids or self._error)
        return abandoned + news

    def _report(self, ready: Callable[[_Unsaved], bool]) -> list[Visit]:
        due = [unsaved for unsaved in self._unsaved if not unsaved.reported and ready(unsaved)]
        for unsaved in due:
            unsaved.reported = self.changed = True
        return [unsaved.visit for unsaved in due]
