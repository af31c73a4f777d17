"""The HTTP routes for named shots and pairings. A name travels in the body, where any text is safe."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from aiohttp import web

from foveate.bus import requests

Act = Callable[[web.Request, Any], Awaitable[web.Response]]
"""Sends the body as a request of this schema, for the camera that the address names."""


def routes(act: Act) -> list[web.RouteDef]:
    async def handle(schema: type, request: web.Request) -> web.Response:
        return await act(request, schema)

    camera = "/api/cameras/{camera}"
    return [
        web.get(f"{camera}/shots", partial(handle, requests.Shots)),
        web.post(f"{camera}/shots/store", partial(handle, requests.StoreShot)),
        web.post(f"{camera}/shots/rename", partial(handle, requests.RenameShot)),
        web.post(f"{camera}/shots/delete", partial(handle, requests.DeleteShot)),
        web.post(f"{camera}/pair", partial(handle, requests.Pair)),
    ]
