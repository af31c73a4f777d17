"""The web server: the page, the API and the health check, behind the origin and token checks."""

import asyncio
import logging
import resource
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from foveate import paths
from foveate.bus.async_client import AsyncClient
from foveate.bus.client import NoAnswerError
from foveate.console.api import Api, reply
from foveate.console.auth import Auth
from foveate.console.history import History
from foveate.console.overlay import camera_states
from foveate.console.preview import Previews
from foveate.console.program import ProgramRoutes
from foveate.console.visit_exports import VisitExports
from foveate.console.visit_media import VisitMedia
from foveate.console.visits import VisitRoutes
from foveate.errors import FoveateError, UsageError

MAX_BODY_BYTES = 64 * 1024

_SHUTDOWN_S = 0.1  # Viewers never finish by themselves, so there is nothing to wait for.
_KEEP_ALIVE_S = 75.0
_CONNECTION_SHARE = 1 / 6
"""Connections for each descriptor that the process may open. One takes three while it asks the daemon."""
_BATCH = 16
"""asyncio accepts `backlog` connections at a time, and they are counted only a few iterations later."""
_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "Server": "foveate",
}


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


def create_app(auth: Auth, previews: Previews, history: History) -> web.Application:
    # Read now, so that an upgrade under a running daemon cannot mix two versions.
    page = {str(file.relative_to(_PAGE)): file.read_bytes() for file in _PAGE.rglob("*.*")}

    async def serve_page(request: web.Request) -> web.Response:
        if (name := request.match_info.get("name", "index.html")) not in page:
            raise web.HTTPNotFound
        return web.Response(body=page[name], content_type=_TYPES.get(Path(name).suffix), charset="utf-8")

    async def check_health(request: web.Request) -> web.Response:
        troubles = await _troubles(previews.client)
        details = {"troubles": troubles} if auth.has_token(request) else {}
        return reply({"ok": not troubles} | details, 503 if troubles else 200)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if not auth.has_signature(request):  # Such a link is followed from a mail or a chat.
                auth.check_origin(request)
                if request.match_info.handler not in (serve_page, check_health):
                    auth.require_token(request)
            if (request.content_length or 0) > MAX_BODY_BYTES:
                raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, request.content_length or 0)
            return await handler(request)
        except web.HTTPError as error:
            response = reply({"error": error.text}, error.status)
            response.headers.update({k: v for k, v in error.headers.items() if k != "Content-Type"})
            return response
        except FoveateError as error:
            status = (
                400 if isinstance(error, UsageError) else 503 if isinstance(error, NoAnswerError) else 409
            )
            return reply({"error": str(error)}, status)
        except (ConnectionError, web.RequestPayloadError):
            return reply({"error": "the body was cut short or garbled."}, 400)

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    app = web.Application(middlewares=[guard], client_max_size=MAX_BODY_BYTES)
    app.on_response_prepare.append(add_headers)
    app.add_routes([web.get("/", serve_page), web.get("/page/{name:.+}", serve_page)])
    app.add_routes([web.get("/healthz", check_health), *Api(previews, history).routes()])
    app.add_routes(VisitExports(paths.state_dir()).routes())
    app.add_routes(VisitMedia(paths.state_dir()).routes())
    app.add_routes(VisitRoutes(auth.token).routes())
    app.add_routes(ProgramRoutes(previews.client, auth.token).routes())
    return app


async def _troubles(client: AsyncClient) -> list[str]:
    """A worker can run while its camera is unplugged, so this also waits for tracks and poses."""
    try:
        status = await client.status()
    except FoveateError as error:
        return [str(error)]
    troubles = list(status["troubles"])
    for name, overlay in (await camera_states(client)).items():
        if not overlay.tracking:
            troubles.append(f"no frame of camera {name} is tracked")
        if overlay.pose is None and status["config"]["cameras"][name]["ptz"] != "none":
            troubles.append(f"the head of camera {name} is not connected")
    return troubles
