"""Serving the application on a socket that listens already."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.http import HttpProcessingError

_LEAVE_S = 0.1  # Viewers never finish by themselves, so there is nothing to wait for.
_KEEP_ALIVE_S = 75.0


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
