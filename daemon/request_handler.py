"""What is done about each request: it is answered here, or passed to the worker that can answer it."""

import logging
import os
import time
from typing import Any

from msgspec.structs import replace

import foveate
from foveate.bus import requests
from foveate.daemon import status
from foveate.daemon.background import explain
from foveate.daemon.config_manager import ConfigManager
from foveate.daemon.manager import WorkerManager
from foveate.daemon.request_server import ANSWER_S, RequestServer
from foveate.errors import FoveateError
from foveate.workers.supervisor_link import ForwardedRequest

log = logging.getLogger(__name__)


class RequestHandler:
    def __init__(self, manager: WorkerManager, server: RequestServer, configs: ConfigManager) -> None:
        self._manager, self._server, self._configs = manager, server, configs
        self._started_at = time.monotonic()

    def handle(self, number: int, request: requests.Request, now: float) -> None:
        try:
            if isinstance(request, requests.Status):
                self._server.answer(number, requests.Answer(True, self._status()))
            elif isinstance(request, requests.Reload):
                self._configs.reload(number)
            elif isinstance(request, requests.Adjust):
                self._configs.adjust(number, request.settings)
            else:
                self._forward(number, request, now)
        except FoveateError as error:
            self._server.answer(number, requests.Answer.refusing(error))
        except Exception as error:  # No request may end the daemon.
            log.exception("a request failed")
            self._server.answer(number, requests.Answer(False, error=explain(error)))

    def _forward(self, number: int, request: requests.Follow | requests.ControlRequest, now: float) -> None:
        settings = self._configs.settings
        camera = settings.config.camera_name(request.camera)
        kind = "tracking" if isinstance(request, requests.Follow) else "control"
        if kind == "control" and camera not in settings.heads:
            raise FoveateError(f"camera {camera} has no head to steer. Give it a `ptz` address.")
        forwarded = ForwardedRequest(number, replace(request, camera=camera), now + ANSWER_S)
        if not any(worker.forward(forwarded) for worker in self._manager.serving(kind, camera)):
            raise FoveateError(f"{kind} of camera {camera} is not running at present. See `foveate status`.")

    def _status(self) -> dict[str, Any]:
        settings, manager = self._configs.settings, self._manager
        return {
            "version": foveate.__version__,
            "pid": os.getpid(),
            "uptime_s": time.monotonic() - self._started_at,
            "summary": status.summary(len(settings.config.cameras), manager),
            "troubles": status.troubles(manager),
            "faults": [fault._asdict() for fault in status.standing_faults(manager)],
            "console": next(
                (worker.saved_state[""].get("address") for worker in manager.serving("console") if worker.up),
                None,
            ),
            "workers": [status.worker_row(worker) for worker in manager.workers.values()],
        } | settings.status
