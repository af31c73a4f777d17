"""The base of drivers whose protocol is calls and replies."""

from typing import Any

from foveate.ptz.driver import Coroutine, Driver, Priority, Send
from foveate.ptz.motion import Motion
from foveate.ptz.transport.rpc import RpcCall, RpcReply


class LaneRouter:
    """Stands in for a framer: it hands each reply to the driver that made the call."""

    def feed(self, data: RpcReply) -> list[tuple[int | None, RpcReply]]:
        return [(data.lane, data)]


class RpcDriver(Driver[RpcReply]):
    """Its `unit` is the lane of its calls."""

    _number = 0

    def receive(self, message: RpcReply) -> None:
        if message.number == self._number:
            self.on_reply(message)

    def _call(
        self,
        name: str,
        arguments: dict[str, Any],
        timeout_ns: int,
        motion: Motion | None = None,
        priority: Priority = Priority.ROUTINE,
    ) -> Coroutine[RpcReply]:
        self._number += 1
        call = RpcCall(name, self._number, arguments, self.unit)
        reply: RpcReply | None = yield Send(call, timeout_ns, priority, motion)
        return reply or RpcReply.failed(call, "lost", f"no answer came in {timeout_ns / 1e9:g} s")
