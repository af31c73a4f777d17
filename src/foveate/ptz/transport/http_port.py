"""The thread on which HTTP calls run, side by side, so that a Stop never waits for another call."""

import asyncio
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from foveate.ptz.address import PtzAddress
from foveate.ptz.transport.port import BackgroundCall, explain_host
from foveate.ptz.transport.rpc import ReplyQueue, RpcCall, RpcPort

if TYPE_CHECKING:
    from foveate.ptz.transport.http_client import HttpClient

NewClient = Callable[[PtzAddress, bool], "HttpClient"]


class HttpPort(RpcPort):
    def __init__(
        self, address: PtzAddress, load_client: Callable[[], NewClient], stopping: bool = False
    ) -> None:
        """`load_client` does the slow imports, and is called in the background."""
        self._address, self._stopping = address, stopping
        self._loading = BackgroundCall(load_client)

    def _connect(self) -> bool:
        if not (new_client := self._loading.result()):
            return False
        self._loop = loop = asyncio.new_event_loop()
        self._calls = calls = asyncio.Queue[tuple[RpcCall, ReplyQueue] | None]()

        async def serve() -> None:
            client = new_client(self._address, self._stopping)

            async def perform(call: RpcCall, replies: ReplyQueue) -> None:
                replies.post(await client.perform(call))

            async with asyncio.TaskGroup() as running:
                while job := await calls.get():
                    running.create_task(perform(*job))
            await client.close()

        def run() -> None:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(serve())

        threading.Thread(target=run, name=self._address.scheme, daemon=True).start()
        return True

    def _perform(self, call: RpcCall, replies: ReplyQueue) -> None:
        self._loop.call_soon_threadsafe(self._calls.put_nowait, (call, replies))

    def _disconnect(self) -> None:
        self._loop.call_soon_threadsafe(self._calls.put_nowait, None)

    def explain(self, error: OSError) -> str:
        return explain_host(self._address.endpoint, error)
