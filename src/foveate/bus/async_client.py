"""Requests and subscriptions for code under asyncio, inside the daemon."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import zmq
import zmq.asyncio

from foveate.bus.client import TIMEOUT_S, RequestClient
from foveate.bus.codec import KIND_OF, topic
from foveate.bus.demand import Taker
from foveate.bus.messages import Message
from foveate.bus.requests import Request, Status
from foveate.bus.sockets import OUTBOX, ROUTER, Subscriber
from foveate.bus.status import DaemonStatus

_M = TypeVar("_M", bound=Message)


class AsyncClient:
    def __init__(self, folder: Path) -> None:
        self.config: dict[str, Any] = {}
        """The daemon's settings, as of the last `status`."""
        self.idle_cameras: set[str] = set()
        """Those that decoded only keyframes then."""
        self._folder = folder
        self._subscriber = Subscriber(folder, (), OUTBOX)
        self._listeners: dict[tuple[type[Message], str], list[Callable[[Any], object]]] = {}
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._subscriber.socket.fileno(), self._deliver)

    async def ask(self, request: Request, deadline_s: float | None = None) -> Any:
        """The request's result. A refusal raises FoveateError with the daemon's reason."""
        with closing(RequestClient(self._folder, ROUTER)) as client:
            client.send(request, deadline_s)
            poller = zmq.asyncio.Poller()
            poller.register(client.socket, zmq.POLLIN)
            await poller.poll(TIMEOUT_S * 1000)
            return client.result()

    async def status(self) -> DaemonStatus:
        status: DaemonStatus = await self.ask(Status())
        self.config = status["config"]
        self.idle_cameras = {name for row in status["workers"] if row["idle"] for name in row["cameras"]}
        return status

    @contextmanager
    def listening(self, schema: type[_M], sender: str, callback: Callable[[_M], object]) -> Iterator[None]:
        """Subscribe for the length of the block. Outside it, the daemon does not send those messages here."""
        socket, name = self._subscriber.socket, topic(KIND_OF[schema], sender)
        listeners = self._listeners.setdefault((schema, sender), [])
        listeners.append(callback)
        socket.subscribe(name)  # ZeroMQ counts subscriptions to the same topic.
        self._loop.call_soon(self._deliver)  # Any use of the socket can swallow the descriptor's signal.
        try:
            yield
        finally:
            listeners.remove(callback)
            if not socket.closed:
                socket.unsubscribe(name)
                self._loop.call_soon(self._deliver)

    @contextmanager
    def taking(self, schema: type[Message], sender: str) -> Iterator[None]:
        """For the length of the block, have a publisher that rests when it can send every message."""
        with closing(Taker(self._folder)) as taker:
            taker.take(topic(KIND_OF[schema], sender))
            self._loop.add_reader(taker.fileno(), taker.poll)
            try:
                yield
            finally:
                self._loop.remove_reader(taker.fileno())

    async def next(self, schema: type[_M], sender: str, timeout_s: float) -> _M | None:
        received: asyncio.Queue[_M] = asyncio.Queue()
        with self.listening(schema, sender, received.put_nowait), suppress(TimeoutError):
            return await asyncio.wait_for(received.get(), timeout_s)
        return None

    def close(self) -> None:
        self._loop.remove_reader(self._subscriber.socket.fileno())
        self._subscriber.close()

    def _deliver(self) -> None:
        if not self._subscriber.socket.closed and (messages := self._subscriber.messages()):
            self._loop.call_soon(self._deliver)  # The descriptor signals again only after an empty read.
            for message in messages:
                for callback in self._listeners.get((type(message), message.sender), ()):
                    callback(message)
