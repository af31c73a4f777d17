"""The settings in force, and how a reload or an adjustment replaces them.

Changes go one at a time through three stages: they are checked and then stored on a thread, and then handed
to the workers. A change that is refused has changed nothing, and one that is acknowledged is in force.
"""

import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from foveate import logins, paths
from foveate.bus.codec import pack
from foveate.bus.messages import Event
from foveate.bus.requests import Answer
from foveate.config import Config, overrides
from foveate.daemon import preflight, process_table
from foveate.daemon.background import Threads, explain
from foveate.daemon.manager import WorkerManager
from foveate.daemon.request_server import MAX_WAITING, RequestServer
from foveate.errors import FoveateError, UsageError

log = logging.getLogger(__name__)

_STORE_S = 1.0
"""A change waits this long for the disk. Then it comes into force, and is stored later."""
_APPLY_S = 0.5
"""The longest wait for workers to confirm. One that is held up has the change before its next work."""
_THREAD = "settings"


class Settings:
    """One config with its overrides, and all that the loop needs of it. Making one reads the disk."""

    def __init__(self, written: Config, changes: overrides.Overrides) -> None:
        self.written = written
        self.config = config = overrides.applied(written, changes)
        self.overrides = overrides.changed(written, changes, {})
        self.plans = process_table.plans(config)
        self.heads = config.heads()
        self.status: dict[str, Any] = {
            "state_dir": str(paths.state_dir()),
            "cameras": [
                {"name": name, "source": str(camera.source_address), "ptz": str(camera.ptz_address or "none")}
                for name, camera in config.cameras.items()
            ],
            "config": config.public(),
            "overrides": overrides.in_force(config, self.overrides),
            "zones": overrides.zone_changes(config, self.overrides),
        }


@dataclass
class _Change:
    number: int | None
    """Of the request. None for a reload by signal."""
    adjusted: overrides.Overrides | None
    """None for a reload."""
    checking: Future[Settings] | None = None
    storing: Future[object] | None = None
    store_by: float = 0.0


class ConfigManager:
    def __init__(
        self,
        crew: WorkerManager,
        desk: RequestServer,
        threads: Threads,
        written: Config,
        load_config: Callable[[], Config],
    ) -> None:
        self._crew, self._desk, self._threads, self._load_config = crew, desk, threads, load_config
        self.settings = Settings(written, overrides.rebase(written, overrides.laid_over(written)[1]))
        self._changes: deque[_Change] = deque()
        self._late_store: Future[object] | None = None
        self._closed = False

    def reload(self, number: int | None = None) -> None:
        self._enqueue(_Change(number, None))

    def adjust(self, number: int, changes: overrides.Overrides) -> None:
        self._enqueue(_Change(number, changes))

    def poll(self, now: float) -> None:
        while self._changes:
            try:
                if not self._advance(self._changes[0], now):
                    break
            except Exception as error:  # No request and no file may end the daemon.
                self._refuse(self._changes[0], error)
            self._changes.popleft()
        if self._late_store and self._late_store.done():
            failure, self._late_store = self._late_store.exception(), None
            reason = (
                f"a change of settings will not outlast a restart: {explain(failure)}" if failure else None
            )
            self._crew.set_fault("overrides", reason)

    def close(self) -> None:
        """Refuse all changes from now on, since they would start workers."""
        self._closed = True

    def _enqueue(self, change: _Change) -> None:
        if len(self._changes) < MAX_WAITING:
            self._changes.append(change)
        else:
            self._refuse(change, FoveateError("too many changes are waiting. Try again."))

    def _advance(self, change: _Change, now: float) -> bool:
        """Returns whether the change is over."""
        if change.storing is None:
            if self._closed:
                raise FoveateError("the daemon is stopping.")
            if change.number is not None and not self._desk.is_waiting(change.number):
                return True  # It has been answered as too late.
            if change.checking is None:
                job = partial(self._checked, self.settings, change.adjusted)
                change.checking = self._threads.submit(_THREAD, job)
            if not change.checking.done():
                return False
            job_to_store = partial(_store, self.settings, change.checking.result(), change.adjusted)
            change.storing, change.store_by = self._threads.submit(_THREAD, job_to_store), now + _STORE_S
            if change.number is not None:
                self._desk.keep_waiting(change.number)
        if change.storing.done():
            change.storing.result()
        elif now < change.store_by:
            return False
        if change.adjusted is not None:
            self._late_store = change.storing
        assert change.checking
        self._commit(change, change.checking.result(), now)
        return True

    def _checked(self, present: Settings, adjusted: overrides.Overrides | None) -> Settings:
        if adjusted is None:
            settings = Settings(self._load_config(), present.overrides)
        else:
            changed = overrides.changed(present.written, present.overrides, adjusted)
            settings = Settings(present.written, changed)
        preflight.prepare(settings.config)
        pack(
            [settings.status, *(plan.settings for plan in settings.plans.values())]
        )  # Or the loop would raise.
        return settings

    def _commit(self, change: _Change, settings: Settings, now: float) -> None:
        before, after = self.settings.plans, settings.plans
        self.settings = settings
        if not self._closed:
            self._crew.follow(after)
        result: object
        if change.adjusted is None:
            retried = self._crew.retry_failed()
            result = changed = [n for n in before | after if before.get(n) != after.get(n) or n in retried]
            event = Event(event="reloaded", reason=f"changed: {', '.join(changed) or 'nothing'}")
        else:
            result, event = (
                settings.status["overrides"],
                Event(event="adjusted", reason=", ".join(change.adjusted)),
            )
        self._crew.announce(event)
        if change.number is not None:
            self._desk.answer_when(
                change.number, Answer(True, result), self._crew.has_applied, now + _APPLY_S
            )

    def _refuse(self, change: _Change, error: Exception) -> None:
        if not isinstance(error, FoveateError):
            log.error("a change of settings failed", exc_info=error)
        reason = explain(error).encode(errors="backslashreplace").decode()
        if change.adjusted is None:
            reason = f"the old config stays in force. {reason}"
        self._crew.announce(Event(event="refused", reason=reason))
        if change.number is not None:
            self._desk.answer(change.number, Answer(False, error=reason, usage=isinstance(error, UsageError)))


def _store(present: Settings, new: Settings, adjusted: overrides.Overrides | None) -> None:
    if adjusted is None:
        logins.forget_refusals()
        overrides.rebase(new.written, present.overrides)
    else:
        overrides.save(new.overrides)
