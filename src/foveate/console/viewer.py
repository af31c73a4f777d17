"""One page's WebSocket: pictures go out, and acknowledgements and manual moves come in."""

import asyncio
import math
import struct
import time
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from aiohttp import WSMsgType, web
from msgspec import Meta, Struct
from msgspec.structs import asdict

from foveate.bus.messages import FrameNotice
from foveate.bus.requests import Move, Stop
from foveate.console.overlay import PreviewImage
from foveate.console.preview import Previews, Watcher
from foveate.errors import FoveateError

PROTOCOL = "foveate.1"
IN_FLIGHT = 2
"""Pictures on their way to one viewer. A slow link gets fewer pictures, and never older ones."""
_HEARTBEAT_S = 20.0
_MAX_MESSAGE_BYTES = 1024
_MAX_UNANSWERED = 16


class _Shown(Struct, tag_field="request", tag="shown"):
    """The page has drawn a picture, and wants the next one this wide."""

    width: Annotated[int, Meta(ge=1)]


class _MoveWithDeadline(Move, frozen=True, kw_only=True, tag="move"):
    deadline_ms: float = math.inf
    """On the box's monotonic clock. A move that a hung network delivers later is not carried out."""


_Message = _Shown | _MoveWithDeadline | Stop
_DECODER: msgspec.json.Decoder[_Message] = msgspec.json.Decoder(_Message)


class Viewer:
    def __init__(self, previews: Previews, camera: str, width: int) -> None:
        self._previews, self._camera = previews, camera
        self._watcher = Watcher(width, IN_FLIGHT)
        self._socket = web.WebSocketResponse(
            protocols=[PROTOCOL], heartbeat=_HEARTBEAT_S, max_msg_size=_MAX_MESSAGE_BYTES, compress=False
        )
        self._moving_until_s = 0.0
        self._newest: Move | Stop | None = None
        self._steering: set[asyncio.Task[None]] = set()

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        with (
            self._previews.watching(self._camera, self._watcher),
            self._previews.client.taking(FrameNotice, self._camera),
        ):
            await self._socket.prepare(request)
            sending = asyncio.create_task(self._send_pictures())
            try:
                with suppress(ConnectionError, msgspec.DecodeError):
                    await self._listen()
            finally:
                sending.cancel()
        # A move ends by itself when it is not renewed. This only ends it sooner.
        if time.monotonic() < self._moving_until_s:
            self._newest = Stop()
            await self._ask(self._newest)
        await asyncio.gather(*self._steering)
        return self._socket

    async def _listen(self) -> None:
        async for message in self._socket:
            if message.type != WSMsgType.TEXT:
                return
            command = _DECODER.decode(message.data)
            if isinstance(command, _Shown):
                self._watcher.width = command.width
                self._watcher.credit = min(self._watcher.credit + 1, IN_FLIGHT)
            else:  # An answer waits for the head, and neither Stop nor the pictures may wait for that.
                self._newest = command
                if isinstance(command, Stop):
                    self._moving_until_s = 0.0
                elif (now_s := time.monotonic()) <= command.deadline_ms / 1000:
                    self._moving_until_s = now_s + command.seconds
                if len(self._steering) >= _MAX_UNANSWERED:
                    await asyncio.wait(self._steering, return_when=asyncio.FIRST_COMPLETED)
                self._steering.add(task := asyncio.create_task(self._steer(command)))
                task.add_done_callback(self._steering.discard)

    async def _steer(self, request: Move | Stop) -> None:
        error = await self._ask(request)
        if isinstance(request, Move) and isinstance(self._newest, Stop):
            # The Stop went by another connection, so it may have overtaken this move.
            error = await self._ask(self._newest)
        with suppress(ConnectionError):
            await self._socket.send_json({"error": error})

    async def _ask(self, request: Move | Stop) -> str | None:
        """Returns why the daemon refused, if it did."""
        fields: dict[str, Any] = {**asdict(request), "camera": self._camera}
        deadline_s = fields.pop("deadline_ms", math.inf) / 1000
        try:
            await self._previews.client.ask(
                (Move if isinstance(request, Move) else Stop)(**fields), deadline_s
            )
        except FoveateError as error:
            return str(error)
        return None

    async def _send_pictures(self) -> None:
        with suppress(ConnectionError):
            while True:
                await self._socket.send_bytes(_packed(await self._watcher.pictures.get()))


def _packed(picture: PreviewImage) -> bytes:
    """Two lengths, then that much JSON, that much JPEG, and the close-up's JPEG if there is one."""
    box, close_up = picture.close_up or (None, b"")
    header = msgspec.json.encode({"overlay": picture.overlay, "close_up": box})
    return b"".join((struct.pack("<II", len(header), len(picture.jpeg)), header, picture.jpeg, close_up))
