"""The HTTP API. An action's body holds the fields of the request that the CLI would send."""

import asyncio
import time
from typing import Any, get_args

import msgspec
from aiohttp import web

from foveate.bus import requests
from foveate.console import downloads, setup_api
from foveate.console.history import History
from foveate.console.overlay import camera_state
from foveate.console.preview import WIDTHS, Previews, Watcher
from foveate.console.viewer import Viewer
from foveate.errors import FoveateError, UsageError
from foveate.vision import thresholds
from foveate.vision.methods import METHODS
from foveate.vision.settings import DetectorName, TargetRule

MAX_WATCHERS = 32
_BODY_S = 10.0
_PICTURE_S = 10.0

_DAEMON_REQUESTS = (requests.Adjust, requests.Reload)
_CAMERA_REQUESTS = (requests.Follow, *get_args(requests.ControlRequest))
_ACTIONS: dict[str, Any] = {
    schema.__name__.lower(): schema for schema in (*_DAEMON_REQUESTS, *_CAMERA_REQUESTS)
}


def reply(data: object, status: int = 200) -> web.Response:
    return web.Response(
        body=msgspec.json.encode(data) + b"\n", status=status, content_type="application/json"
    )


class Api:
    def __init__(self, previews: Previews, history: History) -> None:
        self._previews, self._client, self._history = previews, previews.client, history
        self._downloads = downloads.Downloads()

    def routes(self) -> list[web.RouteDef]:
        def one_of(schemas: tuple[type, ...]) -> str:
            return "|".join(name for name, schema in _ACTIONS.items() if schema in schemas)

        return [
            web.get("/metrics", self._metrics),
            web.get("/api/status", self._status),
            web.get("/api/events", self._events),
            web.get("/api/choices", self._choices),
            web.get(f"/api/{{kind:{'|'.join(downloads.KINDS)}}}", self._download, allow_head=False),
            web.post(f"/api/{{action:{one_of(_DAEMON_REQUESTS)}}}", self._act),
            web.get("/api/cameras/{camera}", self._overlay),
            web.get("/api/cameras/{camera}/picture.jpg", self._picture),
            web.get("/api/cameras/{camera}/live", self._live),
            web.post(f"/api/cameras/{{camera}}/{{action:{one_of(_CAMERA_REQUESTS)}}}", self._act),
            *setup_api.routes(self._act),
        ]

    async def _metrics(self, request: web.Request) -> web.Response:
        from foveate.console import metrics  # Most boxes are never scraped.

        return await metrics.scrape(request, self._previews, self._history)

    async def _status(self, _: web.Request) -> web.Response:
        status = await self._client.status()
        return reply(
            {**status, "clock_ms": time.monotonic() * 1000, "utc_offset_s": time.localtime().tm_gmtoff}
        )

    async def _events(self, request: web.Request) -> web.Response:
        kept = list(self._history.events)
        return reply(kept[-query_number(request, "last", len(kept) or 1, 10**6) :])

    async def _choices(self, _: web.Request) -> web.Response:
        names = {"method": METHODS, "detector": get_args(DetectorName), "choose": get_args(TargetRule)}
        automatic = {"threshold": thresholds.DETECTION, "failure_threshold": thresholds.FAILURE}
        return reply({**names, "automatic": automatic})

    async def _download(self, request: web.Request) -> web.Response:
        minutes = query_number(request, "minutes", 5, downloads.MAX_MINUTES)
        camera = await self._checked_camera(request.query["camera"]) if "camera" in request.query else None
        if not (await self._client.status())["config"]["recording"]["enabled"]:
            raise FoveateError("recording is off in the config, so this run has nothing to download.")
        return await self._downloads.fetch(request.match_info["kind"], minutes, camera)

    async def _act(self, request: web.Request, schema: Any = None) -> web.Response:
        schema = schema or _ACTIONS[request.match_info["action"]]
        try:
            body = await asyncio.wait_for(request.read(), _BODY_S)
            action = msgspec.json.decode(body.strip() or b"{}", type=schema)
        except TimeoutError:
            raise web.HTTPRequestTimeout(text=f"the body did not come within {_BODY_S:g} s.") from None
        except (ValueError, RecursionError) as error:
            raise UsageError(f"the body must be a JSON object of this action's fields: {error}.") from None
        if camera := request.match_info.get("camera"):
            if action.camera not in ("", camera):
                raise UsageError("the body names another camera than the address does. Leave it out.")
            action = msgspec.structs.replace(action, camera=await self._checked_camera(camera))
        return reply({"result": await self._client.ask(action, _deadline_s(request))})

    async def _overlay(self, request: web.Request) -> web.Response:
        return reply(
            await camera_state(self._client, await self._checked_camera(request.match_info["camera"]))
        )

    async def _picture(self, request: web.Request) -> web.Response:
        camera, width = await self._camera_and_width(request)
        watcher = Watcher(width, credit=1)
        with self._previews.watching(camera, watcher):
            try:
                picture = await asyncio.wait_for(watcher.pictures.get(), _PICTURE_S)
            except TimeoutError:
                raise FoveateError(f"camera {camera} gave no picture within {_PICTURE_S:g} s.") from None
        return web.Response(body=picture.jpeg, content_type="image/jpeg")

    async def _live(self, request: web.Request) -> web.WebSocketResponse:
        return await Viewer(self._previews, *await self._camera_and_width(request)).serve(request)

    async def _camera_and_width(self, request: web.Request) -> tuple[str, int]:
        camera = await self._checked_camera(request.match_info["camera"])
        if self._previews.watchers >= MAX_WATCHERS:
            raise web.HTTPTooManyRequests(text=f"the console has {MAX_WATCHERS} viewers already. Close one.")
        return camera, query_number(request, "width", WIDTHS[-1], 10**5)

    async def _checked_camera(self, camera: str) -> str:
        cameras = (await self._client.status())["config"]["cameras"]
        if camera not in cameras:
            raise web.HTTPNotFound(
                text=f"there is no camera {camera[:40]!r}. Name one of {', '.join(cameras)}."
            )
        return camera


def _deadline_s(request: web.Request) -> float | None:
    if (text := request.headers.get("Foveate-Deadline")) is None:
        return None
    if not (text.isdecimal() and len(text) < 20):
        raise UsageError(
            "`Foveate-Deadline` must be whole milliseconds, on the clock of the status's `clock_ms`."
        )
    return int(text) / 1000


def query_number(request: web.Request, name: str, default: int, maximum: int) -> int:
    text = request.query.get(name, str(default))
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= maximum):
        raise UsageError(f"`{name}` must be a whole number from 1 to {maximum}.")
    return int(text)
