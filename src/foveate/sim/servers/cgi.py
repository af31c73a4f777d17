"""What the virtual Panasonic and Canon cameras share, and their HTTP server."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

from foveate.ptz.cgi.dialect import CgiAnswer
from foveate.ptz.transport.rpc import RpcCall
from foveate.sim.head import VirtualHead
from foveate.sim.servers.channel_model import LineFaults
from foveate.sim.servers.http_server import HttpServer, RequestHandler
from foveate.sim.servers.rpc_device import RpcDevice

NOT_FOUND = CgiAnswer("Not found", 404)


def code_for(share: float, speeds: Sequence[float]) -> int:
    """The speed code that comes nearest to a share of the top speed."""
    return 1 + min(range(len(speeds)), key=lambda index: abs(speeds[index] - share * speeds[-1]))


class CgiCamera(RpcDevice):
    gap_ns: int
    """A request that follows another sooner than this is answered as busy."""

    def __init__(self, head: VirtualHead) -> None:
        super().__init__(head)
        self.standby = self.busy = False
        self.hurried = 0
        """How many requests came too soon."""
        self._free_ns, self._always_slows = 0, head.quirks.slows_with_zoom

    @abstractmethod
    def is_inquiry(self, path: str) -> bool: ...

    @abstractmethod
    def _answer(self, script: str, query: dict[str, str], busy: bool, t_ns: int) -> CgiAnswer: ...

    def perform(self, name: str, arguments: dict[str, Any], t_ns: int) -> Any:
        parts, hurried = urlsplit(arguments["path"]), t_ns < self._free_ns
        self.hurried += hurried
        self._free_ns = self._free_ns if hurried else t_ns + self.gap_ns
        answer = self._answer(parts.path, dict(parse_qsl(parts.query)), self.busy or hurried, t_ns)
        return msgspec.to_builtins(answer)

    def _link_speed_to_zoom(self, linked: bool) -> None:
        self.head.quirks.slows_with_zoom = linked or self._always_slows

    def _stops(self, call: RpcCall) -> bool:
        return call.name == "Stop"


class CgiServer(HttpServer):
    def __init__(self, camera: CgiCamera, port: int = 0, faults: LineFaults | None = None) -> None:
        server = self

        class Handler(RequestHandler):
            def do_GET(self) -> None:
                login, authorization = server.login, self.headers.get("Authorization", "")
                if login and not server._is_authorized(login, "GET", authorization):
                    server.denials += bool(authorization)
                    self.respond(401, server._challenge(login), b"")
                    return
                call = RpcCall("Get" if camera.is_inquiry(self.path) else "Set", 0, {"path": self.path})
                answer = server._reply_to(call).read(CgiAnswer) or CgiAnswer("Bad request", 400)
                code = {"Livescope-Status": answer.code} if answer.code else {}
                self.respond(answer.status, {"Content-Type": "text/plain"} | code, answer.text.encode())

        super().__init__(camera, Handler, port, faults)
