"""The web application: the page, the API and the health check, all behind one gate."""

from importlib.resources import files
from pathlib import PurePath

from aiohttp import web
from aiohttp.typedefs import Handler

from foveate.bus.async_client import AsyncClient, NoAnswerError
from foveate.console.api import Api, reply
from foveate.console.auth import Auth
from foveate.console.history import History
from foveate.console.overlay import camera_states
from foveate.console.preview import Previews
from foveate.errors import FoveateError, UsageError

MAX_BODY_BYTES = 64 * 1024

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


def create_app(auth: Auth, previews: Previews, history: History) -> web.Application:
    # Read now, so that an upgrade under a running daemon cannot mix two versions.
    page = {file.name: file.read_bytes() for file in (files("foveate.console") / "page").iterdir()}

    async def serve_page(request: web.Request) -> web.Response:
        if (name := request.match_info.get("name", "index.html")) not in page:
            raise web.HTTPNotFound
        return web.Response(body=page[name], content_type=_TYPES.get(PurePath(name).suffix), charset="utf-8")

    async def check_health(request: web.Request) -> web.Response:
        troubles = await _troubles(previews.client)
        details = {"troubles": troubles} if auth.has_token(request) else {}
        return reply({"ok": not troubles} | details, 503 if troubles else 200)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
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
    app.add_routes([web.get("/", serve_page), web.get("/page/{name}", serve_page)])
    app.add_routes([web.get("/healthz", check_health), *Api(previews, history).routes()])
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
