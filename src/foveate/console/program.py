"""The program picture as MJPEG. Each frame is encoded once for all viewers, and only while there are any."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import NamedTuple, TypeVar

from aiohttp import web

from foveate.bus.async_client import AsyncClient
from foveate.bus.client import NoAnswerError
from foveate.bus.messages import FrameNotice, Reframed
from foveate.clips.links import program_url
from foveate.program.settings import ProgramSettings
from foveate.ptz.registry import DRIVERS

MAX_VIEWERS = 32
_REPEAT_S = 1.0
"""While no frame comes the last one is repeated, so that players do not give up."""
_SETTINGS_S = 2.0
_STALLED_S = 30.0
_BOUNDARY = "frame"

_Item = TypeVar("_Item")


class _ProgramSource(NamedTuple):
    camera: str
    is_crop: bool
    settings: ProgramSettings


class _JpegFeed:
    """One camera's JPEGs. A viewer's queue holds the newest, so a slow one gets fewer and no older ones."""

    def __init__(self, client: AsyncClient, source: _ProgramSource) -> None:
        self.viewers: set[asyncio.Queue[bytes]] = set()
        self._task = asyncio.create_task(self._run(client, source))

    def close(self) -> None:
        self._task.cancel()

    async def _run(self, client: AsyncClient, source: _ProgramSource) -> None:
        loop, notices = asyncio.get_running_loop(), asyncio.Queue[FrameNotice](2)
        with ExitStack() as stack:
            thread = ThreadPoolExecutor(1, "program")
            stack.callback(thread.shutdown, wait=False)
            kind = Reframed if source.is_crop else FrameNotice
            stack.enter_context(client.taking(kind, source.camera))
            module = await loop.run_in_executor(thread, import_module, "foveate.program.jpeg")
            encode = module.JpegEncoder(source.settings).encode
            stack.enter_context(client.listening(kind, source.camera, lambda new: _put(notices, new)))
            while notice := await notices.get():
                if any(not viewer.full() for viewer in self.viewers) and (
                    jpeg := await loop.run_in_executor(thread, encode, notice)
                ):
                    for viewer in self.viewers:
                        _put(viewer, jpeg)


def _put(queue: asyncio.Queue[_Item], item: _Item) -> None:
    """A full queue loses its oldest."""
    if queue.full():
        queue.get_nowait()
    queue.put_nowait(item)


class ProgramRoutes:
    def __init__(self, client: AsyncClient, token: str | None) -> None:
        self._client, self._token = client, token
        self._feeds: dict[_ProgramSource, _JpegFeed] = {}
        self._viewers = 0

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/cameras/{camera}/program", self._link),
            web.get("/api/cameras/{camera}/program.mjpg", self._stream),
        ]

    async def _link(self, request: web.Request) -> web.Response:
        source = await self._source(request)
        return web.json_response({"url": program_url(source.camera, self._token)})

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        source = await self._source(request)
        if self._viewers >= MAX_VIEWERS:
            raise web.HTTPTooManyRequests(text=f"the program has {MAX_VIEWERS} viewers already. Close one.")
        response = web.StreamResponse(
            headers={"Content-Type": f"multipart/x-mixed-replace; boundary={_BOUNDARY}"}
        )
        self._viewers += 1
        try:
            with suppress(ConnectionError, TimeoutError, web.HTTPNotFound):  # A reload may remove the camera.
                await response.prepare(request)
                if request.method == "GET":
                    await response.write(f"--{_BOUNDARY}\r\n".encode())
                while request.method == "GET":
                    source = await self._send(request, response, source)
        finally:
            self._viewers -= 1
        if request.method == "GET" and request.transport:
            request.transport.abort()  # Ending the body would wait for a viewer who has stalled.
        return response

    async def _send(
        self, request: web.Request, response: web.StreamResponse, source: _ProgramSource
    ) -> _ProgramSource:
        """Returns the new settings when a reload has changed them."""
        jpeg, changed = b"", asyncio.create_task(self._changed(request, source))
        try:
            with self._watching(source) as pictures:
                while not changed.done():
                    with suppress(TimeoutError):
                        async with asyncio.timeout(_REPEAT_S):
                            jpeg = await pictures.get()
                    if request.transport is None:
                        raise ConnectionResetError
                    if jpeg:
                        async with asyncio.timeout(_STALLED_S):
                            await response.write(_part(jpeg))
            return changed.result()
        finally:
            changed.cancel()

    async def _changed(self, request: web.Request, source: _ProgramSource) -> _ProgramSource:
        while True:
            await asyncio.sleep(_SETTINGS_S)
            with suppress(NoAnswerError):
                if (new := await self._source(request)) != source:
                    return new

    @contextmanager
    def _watching(self, source: _ProgramSource) -> Iterator[asyncio.Queue[bytes]]:
        feed = self._feeds[source] = self._feeds.get(source) or _JpegFeed(self._client, source)
        feed.viewers.add(pictures := asyncio.Queue[bytes](2))
        try:
            yield pictures
        finally:
            feed.viewers.remove(pictures)
            if not feed.viewers:
                self._feeds.pop(source).close()

    async def _source(self, request: web.Request) -> _ProgramSource:
        name, cameras = request.match_info["camera"], (await self._client.status())["config"]["cameras"]
        if name not in cameras:
            # Whoever holds only the link of a removed camera is not to learn the others' names.
            advice = "" if "key" in request.query else f" Name one of {', '.join(cameras)}."
            raise web.HTTPNotFound(text=f"there is no camera {name[:40]!r}.{advice}")
        program = cameras[name]["program"]
        settings = ProgramSettings(size=program["size"], aspect=program["aspect"])
        driver = DRIVERS.get(cameras[name]["ptz"].partition("?")[0])
        return _ProgramSource(name, bool(driver and not driver.physical), settings)


def _part(jpeg: bytes) -> bytes:
    """The boundary follows at once, as a browser shows a picture only when it has seen that."""
    head = f"Content-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
    return b"".join((head.encode(), jpeg, f"\r\n--{_BOUNDARY}\r\n".encode()))
