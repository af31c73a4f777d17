"""The thread on which ONVIF calls run, side by side, so that a Stop never waits for another call."""

import asyncio
import logging
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from foveate.ptz.address import PtzAddress
from foveate.ptz.transport.rpc import RpcCall, RpcPort, RpcReply
from foveate.ptz.transport.stream import BackgroundCall, explain_host

if TYPE_CHECKING:
    from foveate.ptz.drivers.onvif.soap import SoapClient


def load_client() -> type["SoapClient"]:
    """It takes a second the first time."""
    # On import the library sets up logging for the whole process, unless there is a handler already.
    logging.root.addHandler(placeholder := logging.NullHandler())
    try:
        from foveate.ptz.drivers.onvif import soap
    finally:
        logging.root.removeHandler(placeholder)

    soap.load_schemas()
    return soap.SoapClient


class SoapPort(RpcPort):
    def __init__(self, address: PtzAddress, stopping: bool = False) -> None:
        super().__init__()
        self._address, self._stopping = address, stopping
        self._loading = BackgroundCall(load_client)
        self._submit: Callable[[tuple[RpcCall, Callable[[RpcReply], None]] | None], object] = lambda job: None

    def _connect(self) -> bool:
        if not (new_client := self._loading.result()):
            return False
        loop, jobs = (
            asyncio.new_event_loop(),
            asyncio.Queue[tuple[RpcCall, Callable[[RpcReply], None]] | None](),
        )

        async def perform(client: "SoapClient", call: RpcCall, post: Callable[[RpcReply], None]) -> None:
            post(await client.perform(call))

        async def serve() -> None:
            client = new_client(self._address, self._stopping)
            async with asyncio.TaskGroup() as running:
                while job := await jobs.get():
                    running.create_task(perform(client, *job))
            await client.close()

        def run() -> None:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(serve())

        self._submit = lambda job: loop.call_soon_threadsafe(jobs.put_nowait, job)
        threading.Thread(target=run, name="onvif", daemon=True).start()
        return True

    def _perform(self, call: RpcCall, post: Callable[[RpcReply], None]) -> None:
        self._submit((call, post))

    def _disconnect(self) -> None:
        self._submit(None)

    def explain(self, error: OSError) -> str:
        return explain_host(self._address.endpoint, error)
