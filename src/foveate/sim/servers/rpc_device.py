"""What the virtual ONVIF and UVC cameras share: they answer calls at once."""

from abc import ABC, abstractmethod
from collections import deque
from typing import Any

import msgspec

from foveate.ptz.link import NEVER
from foveate.ptz.transport import rpc
from foveate.sim.head import VirtualHead
from foveate.sim.servers.device import Packet


class RpcDevice(ABC):
    def __init__(self, head: VirtualHead) -> None:
        self.head = head
        self.refuses: set[str] = set()
        """The calls that this camera does not have."""
        self.lost_stops = 0
        """This many calls that stop the head are lost."""
        self.handled: deque[rpc.RpcCall] = deque(maxlen=10_000)
        self._outbox: list[Packet] = []

    @abstractmethod
    def perform(self, name: str, arguments: dict[str, Any], t_ns: int) -> Any:
        """Raises LookupError, TypeError or ValueError to refuse."""

    @abstractmethod
    def _stops(self, call: rpc.RpcCall) -> bool: ...

    def receive(self, packet: Packet) -> None:
        if not isinstance(call := rpc.decode(packet.data), rpc.RpcCall):
            return
        if self.lost_stops and self._stops(call):
            self.lost_stops -= 1
            return
        self.handled.append(call)
        try:
            if call.name in self.refuses:
                raise ValueError("not supported")
            answer = rpc.RpcReply.to(call, self.perform(call.name, call.arguments, packet.t_ns))
        except (LookupError, TypeError, ValueError) as error:
            answer = rpc.RpcReply.failed(call, "refused", str(error))
        self._outbox.append(packet._replace(data=msgspec.json.encode(answer)))

    def advance(self, now_ns: int) -> list[Packet]:
        sent, self._outbox = self._outbox, []
        return sent

    def wake_ns(self) -> int:
        return self._outbox[0].t_ns if self._outbox else NEVER
