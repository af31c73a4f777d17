"""The settings in force, and what is done about each request and reload."""

import os
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from msgspec.structs import replace

import foveate
from foveate import places
from foveate.bus import requests
from foveate.bus.messages import Event
from foveate.config import Config, last_heads, overrides
from foveate.daemon import preflight, status, table
from foveate.daemon.crew import Crew
from foveate.daemon.desk import MAX_WAITING, Desk
from foveate.errors import FoveateError
from foveate.workers.channel import Asked

_Finish = Callable[[], object]


class Office:
    """Changes of settings read and write files, so they run in order on one thread.

    Each such chore returns what is then left to do on the main thread, which gives the result.
    """

    def __init__(self, crew: Crew, desk: Desk, config: Config, load_config: Callable[[], Config]) -> None:
        self._crew, self._desk, self._load_config = crew, desk, load_config
        self._written = config
        self.config, stored = overrides.laid_over(config)
        self._overrides = overrides.rebase(config, stored)
        self._started_at = time.monotonic()
        self._thread = ThreadPoolExecutor(1, "settings")
        self._chores: deque[tuple[int | None, Future[_Finish]]] = deque()

    def handle(self, number: int, request: requests.Request) -> None:
        try:
            if isinstance(request, requests.Status):
                self._desk.answer(number, requests.Answer(True, self._status()))
            elif isinstance(request, requests.Reload):
                self.reload(number)
            elif isinstance(request, requests.Adjust):
                self._begin(number, lambda: self._adjust(request.settings))
            else:
                self._pass_on(number, request)
        except FoveateError as error:
            self._desk.answer(number, requests.Answer.refusing(error))

    def reload(self, number: int | None = None) -> None:
        self._begin(number, self._reload)

    def finish_chores(self) -> None:
        while self._chores and self._chores[0][1].done():
            number, chore = self._chores.popleft()
            try:
                answer = requests.Answer(True, chore.result()())
            except FoveateError as error:
                self._crew.announce(Event(event="refused", reason=str(error)))
                answer = requests.Answer.refusing(error)
            if number is not None:
                self._desk.answer(number, answer)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _pass_on(self, number: int, request: requests.Follow | requests.ControlRequest) -> None:
        camera = self.config.camera_name(request.camera)
        kind = "tracking" if isinstance(request, requests.Follow) else "control"
        workers = self._crew.serving(kind, camera)
        if kind == "control" and self.config.cameras[camera].ptz_address is None:
            raise FoveateError(f"camera {camera} has no head to steer. Give it a `ptz` address.")
        if not any(
            child.up and child.send(Asked(number, replace(request, camera=camera))) for child in workers
        ):
            raise FoveateError(f"{kind} of camera {camera} is not running at present. See `foveate status`.")

    def _begin(self, number: int | None, chore: Callable[[], _Finish]) -> None:
        if len(self._chores) < MAX_WAITING:  # Otherwise the disk has stalled, and the request expires.
            self._chores.append((number, self._thread.submit(chore)))

    def _adjust(self, changes: overrides.Overrides) -> _Finish:
        changed = overrides.changed(self._written, self._overrides, changes)
        config = _prepared(self._written, changed)
        overrides.save(changed)
        self._overrides = changed

        def finish() -> overrides.Overrides:
            self.config = config
            self._crew.follow(table.plans(config))
            self._crew.announce(Event(event="adjusted", reason=", ".join(changes)))
            return overrides.in_force(config, changed)

        return finish

    def _reload(self) -> _Finish:
        try:
            written = self._load_config()
            config = _prepared(written, self._overrides)
        except FoveateError as error:
            raise type(error)(f"the old config stays in force. {error}") from None
        last_heads.note(places.runtime_dir(), config)
        self._written, self._overrides = written, overrides.rebase(written, self._overrides)

        def finish() -> list[str]:
            before, after = table.plans(self.config), table.plans(config)
            changed = [name for name in before | after if before.get(name) != after.get(name)]
            self.config = config
            self._crew.follow(after)
            self._crew.announce(Event(event="reloaded", reason=f"changed: {', '.join(changed) or 'nothing'}"))
            return changed

        return finish

    def _status(self) -> dict[str, Any]:
        children = self._crew.children.values()
        return {
            "version": foveate.__version__,
            "pid": os.getpid(),
            "uptime_s": time.monotonic() - self._started_at,
            "summary": status.summary(len(self.config.cameras), children),
            "state_dir": str(places.state_dir()),
            "console": next(
                (c.memos[""].get("address") for c in self._crew.serving("console") if c.up), None
            ),
            "cameras": [
                {"name": name, "source": str(camera.source_address), "ptz": str(camera.ptz_address or "none")}
                for name, camera in self.config.cameras.items()
            ],
            "config": self.config.public(),
            "workers": [status.worker_row(child) for child in children],
            "overrides": overrides.in_force(self.config, self._overrides),
            "zones": overrides.zone_changes(self.config, self._overrides),
        }


def _prepared(written: Config, changes: overrides.Overrides) -> Config:
    config = overrides.applied(written, changes)
    preflight.prepare(config)
    return config
