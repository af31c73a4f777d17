"""The entry points of a CGI protocol. The port is imported late, since aiohttp is slow to load."""

from functools import partial
from typing import TYPE_CHECKING

from foveate.ptz.address import PtzAddress
from foveate.ptz.cgi.dialect import CgiAnswer
from foveate.ptz.cgi.driver import CgiDriver
from foveate.ptz.link import Link
from foveate.ptz.plugin import AnyPort, Heads, Plugin
from foveate.ptz.port_link import PortLink
from foveate.ptz.rpc_driver import LaneRouter
from foveate.ptz.transport import rpc
from foveate.ptz.transport.port import BackgroundCall

if TYPE_CHECKING:
    from foveate.ptz.transport.http_port import NewClient


class CgiPlugin(Plugin):
    driver: type[CgiDriver]
    stream_path: str
    """Where the maker's cameras serve their first RTSP stream."""

    def describe_request(self, path: str) -> str | None:
        raise NotImplementedError

    def describe_answer(self, answer: CgiAnswer) -> str | None:
        raise NotImplementedError

    def port_for(self, address: PtzAddress, exclusive: bool) -> AnyPort:
        from foveate.ptz.transport.http_port import HttpPort

        return HttpPort(address, self._load_client, stopping=not exclusive)

    def link_over(self, port: AnyPort, heads: Heads) -> Link:
        ((camera, address),) = heads.items()
        return PortLink(port, [self.driver(camera, address)], LaneRouter)

    def dissect(self, protocol: str, direction: str, data: bytes) -> str | None:
        message, words = rpc.decode(data), None
        if isinstance(message, rpc.RpcCall):
            words = self.describe_request(str(message.arguments.get("path")))
        elif message and (answer := message.read(CgiAnswer)):
            words = self.describe_answer(answer)
        return words if words and words.isprintable() else super().dissect(protocol, direction, data)

    def recognises(self, data: bytes) -> bool:
        reply = rpc.decode(data)
        answer = reply.read(CgiAnswer) if isinstance(reply, rpc.RpcReply) else None
        return bool(self.describe_answer(answer)) if answer else super().recognises(data)

    def preload(self) -> None:
        BackgroundCall(self._load_client).result()

    def stream_uri(self, address: PtzAddress) -> str:
        return f"rtsp://{address.endpoint.rpartition(':')[0]}{self.stream_path}"

    def _load_client(self) -> "NewClient":
        from foveate.ptz.cgi.client import CgiClient

        return partial(CgiClient, self.driver.dialect)
