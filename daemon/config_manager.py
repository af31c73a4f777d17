"""The settings in force, and how a reload or an adjustment replaces them.

Changes go one at a time through three stages: they are checked and then stored on a thread, and then handed
to the workers. A change that is refused has changed nothing, and one that is acknowledged is in force.
"""

import json
import logging
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial

from foveate import logins, paths
from foveate.bus.codec import pack
from foveate.bus.messages import Event
from foveate.bus.requests import Answer
from foveate.bus.status import SettingsStatus
from foveate.config import Config, overrides
from foveate.daemon import preflight, process_table
from foveate.daemon.manager import WorkerManager
from foveate.daemon.request_server import MAX_WAITING, RequestServer
from foveate.daemon.threads import Threads, explain
from foveate.errors import FoveateError, UsageError
from foveate.vision.detectors.model_files import missing_notice

log = logging.getLogger(__name__)

_STORE_S = 1.0
"""A change waits this long for the disk. Then it comes into force, and is stored later."""
_APPLY_S = 0.5
"""The longest wait for workers to confirm. One that is held up has the change before its next work."""
_THREAD = "settings"
_VALUE_CHARS = 60


class ActiveSettings:
    """One config with its overrides, and all that the loop needs of it. Making one reads the disk."""

    def __init__(self, written: Config, changes: overrides.Overrides) -> None:
        self.written = written
        self.config = config = overrides.applied(written, changes)
        self.overrides = overrides.changed(written, changes, {})
        self.specs = process_table.specs(config)
        self.heads = config.heads()
        notice = missing_notice(config.detection, *(camera.tracking for camera in config.cameras.values()))
        self.status: SettingsStatus = {
            "state_dir": str(paths.state_dir()),
            "cameras": [
                {"name": name, "source": str(camera.source_address), "ptz": str(camera.ptz_address or "none")}
                for name, camera in config.cameras.items()
            ],
            "config": config.public(),
            "overrides": overrides.in_force(config, self.overrides),
            "zones": overrides.zone_changes(config, self.overrides),
            "notices": [notice] if notice else [],
        }


class ConfigManager:
    def __init__(
        self,
        manager: WorkerManager,
        server: RequestServer,
        threads: Threads,
        written: Config,
        load_config: Callable[[], Config],
    ) -> None:
        self._manager, self._server, self._threads, self._load_config = manager, server, threads, load_config
        self.settings = ActiveSettings(written, overrides.rebase(written, overrides.load_applied(written)[1]))
        self._changes: deque[Iterator[bool]] = deque()
        self._late_store: Future[None] | None = None
        self._closed = False
        self._now = 0.0

    def change(self, number: int | None, adjusted: overrides.Overrides | None = None) -> None:
        """Queue an adjustment or, without `adjusted`, a reload. `number` is that of the request, if any."""
        if len(self._changes) < MAX_WAITING:
            self._changes.append(self._carry_out(number, adjusted))
        else:
            self._refuse(number, adjusted, FoveateError("too many changes are waiting. Try again."))

    def poll(self, now: float) -> None:
        self._now = now
        while self._changes and not next(self._changes[0], False):
            self._changes.popleft()
        if self._late_store and self._late_store.done():
            failure, self._late_store = self._late_store.exception(), None
            reason = (
                f"a change of settings will not outlast a restart: {explain(failure)}" if failure else None
            )
            self._manager.set_fault("overrides", reason)

    def close(self) -> None:
        """Refuse all changes from now on, since they would start workers."""
        self._closed = True

    def _carry_out(self, number: int | None, adjusted: overrides.Overrides | None) -> Iterator[bool]:
        """One change from start to end. It yields True whenever it must wait for the next `poll`."""
        try:
            if not self._is_wanted(number):
                return
            checking = self._threads.submit(_THREAD, partial(self._checked, self.settings, adjusted))
            while not checking.done():
                yield True
                if not self._is_wanted(number):
                    return
            settings = checking.result()

            storing = self._threads.submit(_THREAD, partial(_store, self.settings, settings, adjusted))
            store_by = self._now + _STORE_S
            if number is not None:
                self._server.keep_waiting(number)
            while not storing.done() and self._now < store_by:
                yield True
            if storing.done():
                storing.result()
            if adjusted is not None:
                self._late_store = storing

            self._commit(number, adjusted, settings)
        except Exception as error:  # No request and no file may end the daemon.
            self._refuse(number, adjusted, error)

    def _is_wanted(self, number: int | None) -> bool:
        """False for a request that has been answered as too late."""
        if self._closed:
            raise FoveateError("the daemon is stopping.")
        return number is None or self._server.is_waiting(number)

    def _checked(self, present: ActiveSettings, adjusted: overrides.Overrides | None) -> ActiveSettings:
        if adjusted is None:
            settings = ActiveSettings(self._load_config(), present.overrides)
        else:
            changed = overrides.changed(present.written, present.overrides, adjusted)
            settings = ActiveSettings(present.written, changed)
        preflight.prepare(settings.config)
        # What cannot be packed must fail here, and not later in the main loop.
        pack([settings.status, *(spec.settings for spec in settings.specs.values())])
        return settings

    def _commit(
        self, number: int | None, adjusted: overrides.Overrides | None, settings: ActiveSettings
    ) -> None:
        before, after = self.settings.specs, settings.specs
        self.settings = settings
        if not self._closed:
            self._manager.apply(after)
        result: object
        if adjusted is None:
            retried = self._manager.retry_failed()
            result = changed = [n for n in before | after if before.get(n) != after.get(n) or n in retried]
            event = Event(event="reloaded", reason=f"changed: {', '.join(changed) or 'nothing'}")
        else:
            result = settings.status["overrides"]
            event = Event(
                event="adjusted",
                reason="; ".join(_in_words(*change, settings.config) for change in adjusted.items()),
            )
        self._manager.emit_event(event)
        if number is not None:
            answer = Answer(True, result)
            self._server.answer_when(number, answer, self._manager.has_applied, self._now + _APPLY_S)

    def _refuse(self, number: int | None, adjusted: overrides.Overrides | None, error: Exception) -> None:
        if not isinstance(error, FoveateError):
            log.error("a change of settings failed", exc_info=error)
        reason = explain(error).encode(errors="backslashreplace").decode()
        if adjusted is None:
            reason = f"the old config stays in force. {reason}"
        self._manager.emit_event(Event(event="refused", reason=reason))
        if number is not None:
            answer = Answer(False, error=reason, usage=isinstance(error, UsageError))
            self._server.answer(number, answer)


def _in_words(name: str, value: object, config: Config) -> str:
    if value is None:
        return f"{name} is the config's again"
    for camera, table in config.cameras.items():
        if name == f"cameras.{camera}.zones":
            value = [zone.name for zone in table.zones]
    text = json.dumps(value, default=str, ensure_ascii=False)
    return f"{name} = {text[:_VALUE_CHARS]}{'…' * (len(text) > _VALUE_CHARS)}"


def _store(present: ActiveSettings, new: ActiveSettings, adjusted: overrides.Overrides | None) -> None:
    if adjusted is None:
        logins.forget_refusals()
        overrides.rebase(new.written, present.overrides)
    else:
        overrides.save(new.overrides)
