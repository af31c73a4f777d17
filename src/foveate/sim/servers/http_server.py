"""What the virtual cameras on HTTP share: the server, the way to the device, and Basic and Digest logins."""

import base64
import hashlib
import queue
import secrets
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.request import parse_http_list, parse_keqv_list

import msgspec

from foveate.ptz.transport import rpc
from foveate.sim.servers.channel_model import ChannelModel, LineFaults
from foveate.sim.servers.device import Device
from foveate.sim.servers.server import LOOPBACK, Server

TIMEOUT_S = 5.0
_REALM = "camera"


class Login(NamedTuple):
    username: str
    password: str
    http_digest: bool = False
    """Otherwise an ONVIF camera wants a WS-Security token, and any other a Basic login."""


class RequestHandler(BaseHTTPRequestHandler):
    protocol_version, timeout, disable_nagle_algorithm = "HTTP/1.1", 30, True

    def respond(self, status: int, headers: dict[str, str], content: bytes) -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def handle(self) -> None:
        with suppress(OSError, queue.Empty):  # The client has gone, or the channel has lost the call.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _md5(*parts: str) -> str:
    return hashlib.md5(":".join(parts).encode()).hexdigest()


class HttpServer(Server):
    def __init__(
        self, device: Device, handler: type[RequestHandler], port: int, faults: LineFaults | None
    ) -> None:
        self._http = ThreadingHTTPServer((LOOPBACK, port), handler)
        super().__init__(ChannelModel(device, 0, ordered=False, faults=faults))
        self._cleanup.enter_context(self._http).socket.setblocking(False)
        self._http.timeout = 0
        self._watch(self._http, self._http.handle_request)
        self._nonce = secrets.token_hex(8)
        self.login: Login | None = None
        self.denials = 0
        """Failed logins: refused requests that bore credentials of any kind."""
        self.port = self._http.server_port

    def _reply_to(self, call: rpc.RpcCall) -> rpc.RpcReply:
        """Pass a call to the device through the channel. Raises queue.Empty if it is lost."""
        replies = queue.SimpleQueue[bytes]()
        self._receive_threadsafe(msgspec.json.encode(call), replies.put)
        return msgspec.json.decode(replies.get(timeout=TIMEOUT_S), type=rpc.RpcReply)

    def _challenge(self, login: Login) -> dict[str, str]:
        digest = f'Digest realm="{_REALM}", qop="auth", nonce="{self._nonce}"'
        return {"WWW-Authenticate": digest if login.http_digest else f'Basic realm="{_REALM}"'}

    def _is_authorized(self, login: Login, method: str, authorization: str) -> bool:
        if not login.http_digest:
            return authorization == f"Basic {base64.b64encode(':'.join(login[:2]).encode()).decode()}"
        given = dict[str, str]()
        with suppress(ValueError, IndexError):
            given = parse_keqv_list(parse_http_list(authorization.removeprefix("Digest ")))
        secret, target = _md5(login.username, _REALM, login.password), _md5(method, given.get("uri", ""))
        counted = given.get("nc", ""), given.get("cnonce", "")
        return given.get("response") == _md5(secret, self._nonce, *counted, "auth", target)
