"""The console: it serves the web page, the HTTP API and the metrics."""

import logging
import select
import socket
from contextlib import closing
from urllib.parse import urlsplit

from foveate import paths
from foveate.bus.messages import Event
from foveate.console.history import History
from foveate.console.listener import listen, url_of
from foveate.console.tokens import token_for
from foveate.errors import FoveateError
from foveate.workers.runtime import Worker
from foveate.workers.settings import ConsoleConfig

log = logging.getLogger(__name__)

_TICK_S = 0.2
"""How often the event loop sends its heartbeat, collects events and checks whether to exit."""
_LOAD_S = 60.0


def main(worker: Worker[ConsoleConfig]) -> None:
    token, history = token_for(worker.config.console, paths.state_dir()), History()
    worker.subscribe("event")
    if not (listener := _wait_for_port(worker, history)):
        return
    with listener:
        worker.persist("address", url := url_of(listener))
        worker.set_state("running")
        log.info("open %s", url)
        while worker.running:
            history.add(worker.wait(filenos=[listener.fileno()]))
            if select.select([listener], [], [], 0)[0]:
                _serve(worker, listener, token, history)


def _wait_for_port(worker: Worker[ConsoleConfig], history: History) -> socket.socket | None:
    """A port that is taken, or an address that is not up yet, is reported once and then retried."""
    blocked = False
    while worker.running:
        try:
            listener = listen(worker.config.console, urlsplit(worker.restore("address") or "").port)
        except FoveateError as error:
            if not blocked:
                worker.publish(worker.name, Event(event="fault", reason=str(error)))
                worker.set_state("blocked")
            blocked = True
            history.add(worker.wait())
        else:
            if blocked:
                worker.publish(worker.name, Event(event="recovered", reason="the console has its port"))
            return listener
    return None


def _serve(
    worker: Worker[ConsoleConfig], listener: socket.socket, token: str | None, history: History
) -> None:
    """The web server is loaded for the first caller, so a box that nobody looks at is spared its memory."""
    with worker.extended_deadline(_LOAD_S):
        import asyncio

        from foveate.bus.async_client import AsyncClient
        from foveate.console.auth import Auth
        from foveate.console.preview import Previews
        from foveate.console.server import create_app, serving

    async def serve() -> None:
        with closing(AsyncClient(worker.runtime_dir)) as client:
            previews = Previews(client, worker.record_work, worker.dropped)
            async with serving(create_app(Auth(worker.config.console, token), previews, history), listener):
                while worker.running:
                    history.add(worker.wait(0))
                    await asyncio.sleep(_TICK_S)

    asyncio.run(serve())
