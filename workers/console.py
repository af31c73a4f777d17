"""The console: it serves the web page, the HTTP API and the metrics."""

import asyncio
import logging
import socket
from contextlib import closing
from urllib.parse import urlsplit

from foveate import places
from foveate.bus.messages import Event
from foveate.console import server
from foveate.console.access import Gate, token_for
from foveate.console.app import create_app
from foveate.console.feeds import Feeds
from foveate.console.history import History
from foveate.console.line import Line
from foveate.errors import FoveateError
from foveate.workers.runtime import Worker

log = logging.getLogger(__name__)

_TURN_S = 0.2
"""How often the event loop beats and looks whether to leave."""


def main(worker: Worker) -> None:
    settings = worker.config.console
    gate = Gate(settings, token_for(settings, places.state_dir()))
    if listener := _wait_for_port(worker):
        with listener:
            asyncio.run(_serve(worker, gate, listener))


def _wait_for_port(worker: Worker) -> socket.socket | None:
    """A port that is taken, or an address that is not up yet, is reported once and tried at every beat."""
    blocked = False
    while worker.running:
        try:
            listener = server.listen(worker.config.console, urlsplit(worker.memos.get("address") or "").port)
        except FoveateError as error:
            if not blocked:
                worker.publish(worker.name, Event(event="fault", reason=str(error)))
                worker.enter("blocked")
            blocked = True
            worker.wait()
        else:
            if blocked:
                worker.publish(worker.name, Event(event="recovered", reason="the console has its port"))
            return listener
    return None


async def _serve(worker: Worker, gate: Gate, listener: socket.socket) -> None:
    history = History()
    with closing(Line(worker.runtime_dir)) as line, line.listening(Event, None, history.add):
        app = create_app(gate, Feeds(line, worker.did, worker.dropped), history)
        async with server.serving(app, listener):
            worker.remember("address", url := server.url_of(listener))
            worker.enter("running")
            log.info("open %s", url)
            while worker.running:
                worker.wait(0)
                await asyncio.sleep(_TURN_S)
