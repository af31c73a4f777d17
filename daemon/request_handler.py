"""Routes each request: it is answered here, or forwarded to the worker that can answer it."""

import logging
import time

from msgspec.structs import replace

from foveate.bus import requests
from foveate.bus.status import WorkerKind
from foveate.daemon.config_manager import ConfigManager
from foveate.daemon.manager import WorkerManager
from foveate.daemon.request_server import TIMEOUT_S, RequestServer
from foveate.daemon.status import daemon_status
from foveate.daemon.threads import explain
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
                status = daemon_status(self._manager, self._configs.settings.status, now - self._started_at)
                self._server.answer(number, requests.Answer(True, status))
            elif isinstance(request, requests.Reload):
                self._configs.change(number)
            elif isinstance(request, requests.Adjust):
                self._configs.change(number, request.settings)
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
        kind: WorkerKind = "tracking" if isinstance(request, requests.Follow) else "control"
        if kind == "control" and camera not in settings.heads:
            raise FoveateError(f"camera {camera} has no head to steer. Give it a `ptz` address.")
        forwarded = ForwardedRequest(number, replace(request, camera=camera), now + TIMEOUT_S)
        if not any(worker.forward(forwarded) for worker in self._manager.serving(kind, camera)):
            raise FoveateError(f"{kind} of camera {camera} is not running at present. See `foveate status`.")
