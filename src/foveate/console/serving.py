"""Serving the application on a socket that listens already."""

import asyncio
import logging
import resource
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from aiohttp import web
from aiohttp.http import HttpProcessingError

_SHUTDOWN_S = 0.1  # Viewers never finish by themselves, so there is nothing to wait for.
_KEEP_ALIVE_S = 75.0
_CONNECTION_SHARE = 1 / 6
"""Connections for each descriptor that the process may open. One takes three while it asks the daemon."""
_BATCH = 16
"""asyncio accepts `backlog` connections at a time, and they are counted only a few iterations later."""


class _RejectConnection(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport.close()


@asynccontextmanager
async def serving(app: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    # aiohttp would log malformed requests and unknown WebSocket protocols, and with them perhaps the token.
    logging.getLogger("aiohttp.server").addFilter(_is_server_error)
    logging.getLogger("aiohttp.websocket").setLevel(logging.ERROR)
    runner = web.AppRunner(
        app,
        access_log=None,
        shutdown_timeout=_SHUTDOWN_S,
        keepalive_timeout=_KEEP_ALIVE_S,
        auto_decompress=False,
    )
    await runner.setup()
    limit = int(resource.getrlimit(resource.RLIMIT_NOFILE)[0] * _CONNECTION_SHARE)

    def admit() -> asyncio.BaseProtocol:
        assert runner.server is not None
        return runner.server() if len(runner.server.connections) < limit else _RejectConnection()

    try:
        with closing(await asyncio.get_running_loop().create_server(admit, sock=listener, backlog=_BATCH)):
            listener.listen(socket.SOMAXCONN)
            yield
    finally:
        await runner.cleanup()


def _is_server_error(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
