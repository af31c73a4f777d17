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
from foveate.config import Config, overrides
from foveate.daemon import status, table
from foveate.daemon.crew import Crew
from foveate.daemon.desk import MAX_WAITING, Desk
from foveate.daemon.service import Notifier
from foveate.errors import FoveateError, UsageError
from foveate.vision import detectors
from foveate.workers.channel import Asked

_Finish = Callable[[], None]


class Office:
    """Changes of settings read and write files, so they run in order on one thread.

    Each such chore returns what is then left to do on the main thread.
    """

    def __init__(
        self, crew: Crew, desk: Desk, config: Config, load_config: Callable[[], Config], notifier: Notifier
    ) -> None:
        self._crew, self._desk, self._load_config, self._notifier = crew, desk, load_config, notifier
        self._written = config
        self._overrides = overrides.load()
        try:
            self.config = overrides.applied(config, self._overrides)
        except UsageError as error:
            raise UsageError(f"{overrides.path()}: {error} Mend the file, or delete it.") from None
        self._started_at = time.monotonic()
        self._thread = ThreadPoolExecutor(1, "settings")
        self._chores: deque[Future[_Finish]] = deque()

    def handle(self, number: int, request: requests.Request) -> None:
        try:
            if isinstance(request, requests.Status):
                self._desk.answer(number, requests.Answer(True, self._status()))
            elif not isinstance(request, requests.Adjust):
                self._pass_on(number, request)
            elif len(self._chores) < MAX_WAITING:
                self._chores.append(self._thread.submit(self._adjust, number, request.settings))
            else:
                raise FoveateError(f"earlier changes are still being saved. Is {places.state_dir()} stalled?")
        except FoveateError as error:
            self._desk.refuse(number, error)

    def reload(self) -> None:
        self._notifier.reloading()
        self._chores.append(self._thread.submit(self._reload))

    def finish_chores(self) -> None:
        while self._chores and self._chores[0].done():
            self._chores.popleft().result()()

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

    def _adjust(self, number: int, changes: overrides.Overrides) -> _Finish:
        try:
            changed = overrides.changed(self._written, self._overrides, changes)
            config = overrides.applied(self._written, changed)
            detectors.prepare(config.detection.detector)
            overrides.save(changed)
        except FoveateError as error:
            refusal = error
            return lambda: self._desk.refuse(number, refusal)
        self._overrides = changed

        def finish() -> None:
            self.config = config
            self._crew.reconfigure(table.plans(config))
            self._crew.announce(Event(event="adjusted", reason=", ".join(changes)))
            self._desk.answer(number, requests.Answer(True, overrides.in_force(config, changed)))

        return finish

    def _reload(self) -> _Finish:
        config = None
        try:
            written = self._load_config()
            fresh = overrides.applied(written, self._overrides)
            detectors.prepare(fresh.detection.detector)
            self._written, config = written, fresh
            event = Event(event="reloaded", reason="the config was read again")
        except FoveateError as error:
            event = Event(event="fault", reason=f"the new config was refused, and the old one stays: {error}")

        def finish() -> None:
            if config is not None:
                self.config = config
                self._crew.follow(table.plans(config))
            self._crew.announce(event)
            self._notifier.ready()

        return finish

    def _status(self) -> dict[str, Any]:
        children = self._crew.children.values()
        return {
            "version": foveate.__version__,
            "pid": os.getpid(),
            "uptime_s": time.monotonic() - self._started_at,
            "summary": status.summary(len(self.config.cameras), children),
            "state_dir": str(places.state_dir()),
            "cameras": [
                {"name": name, "source": str(camera.source_address), "ptz": str(camera.ptz_address or "none")}
                for name, camera in self.config.cameras.items()
            ],
            "workers": [status.worker_row(child) for child in children],
            "overrides": overrides.in_force(self.config, self._overrides),
        }
