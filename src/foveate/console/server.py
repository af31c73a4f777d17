"""Taking a port, and serving the application on it."""

import errno
import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.http import HttpProcessingError

from foveate.console.settings import DEFAULT_PORT, ConsoleSettings
from foveate.errors import FoveateError

_LEAVE_S = 0.1  # Viewers never finish by themselves, so there is nothing to wait for.
_KEEP_ALIVE_S = 75.0


def listen(settings: ConsoleSettings, last_port: int | None = None) -> socket.socket:
    """Where any port will do, `last_port` comes first, so that open pages outlast a restart."""
    usual = DEFAULT_PORT if settings.port is None else 0
    family = socket.AF_INET6 if settings.address.version == 6 else socket.AF_INET
    for port in [settings.port] if settings.port else [last_port or usual, 0]:
        try:
            return socket.create_server((str(settings.address), port), family=family)
        except OSError as error:
            number = error.errno or errno.EINVAL
    mend = {errno.EADDRNOTAVAIL: "Set `console.host` to an address of this box."}.get(
        number, "Choose another port with --console-port or `console.port`."
    )
    raise FoveateError(f"cannot listen on port {port} of {settings.address}: {os.strerror(number)}. {mend}")


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


@asynccontextmanager
async def serving(app: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    # aiohttp would log malformed requests and unknown WebSocket protocols, and with them perhaps the token.
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    logging.getLogger("aiohttp.websocket").setLevel(logging.ERROR)
    runner = web.AppRunner(
        app,
        access_log=None,
        shutdown_timeout=_LEAVE_S,
        keepalive_timeout=_KEEP_ALIVE_S,
        auto_decompress=False,
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await runner.cleanup()


def _is_our_fault(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
