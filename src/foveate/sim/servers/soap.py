"""A virtual ONVIF camera on HTTP: SOAP in and out, and both ways of logging in. It uses no ONVIF library."""

import base64
import hashlib
import queue
import secrets
from contextlib import suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.request import parse_http_list, parse_keqv_list
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import msgspec

from foveate.ptz.transport import rpc
from foveate.sim.servers.channel_model import ChannelModel, LineFaults
from foveate.sim.servers.onvif import OnvifCamera
from foveate.sim.servers.server import LOOPBACK, Server

MAX_BYTES = 65_536
TIMEOUT_S = 5.0
CLOCK_TOLERANCE_S = 10.0
LOCKOUT_LOGINS = 5
_SOAP, _SCHEMA = "{http://www.w3.org/2003/05/soap-envelope}", "{http://www.onvif.org/ver10/schema}"
_ATTRIBUTES = ("token", "x", "y")
_RESULT_TAGS = {
    "GetCapabilities": "Capabilities",
    "GetConfigurationOptions": "PTZConfigurationOptions",
    "GetNodes": "PTZNode",
    "GetPresets": "Preset",
    "GetProfiles": "Profiles",
    "GetServices": "Service",
    "GetStatus": "PTZStatus",
    "GetStreamUri": "MediaUri",
    "GetSystemDateAndTime": "SystemDateAndTime",
    "SetPreset": "PresetToken",
}


class Login(NamedTuple):
    username: str
    password: str
    http_digest: bool = False
    """Otherwise it wants a WS-Security token."""


class _Refused(Exception):
    pass


def _read(element: Element) -> Any:
    if element.attrib:
        return {key: float(element.attrib[key]) for key in ("x", "y") if key in element.attrib}
    if len(element) or element.text is None:
        return {child.tag.rpartition("}")[2]: _read(child) for child in element}
    return {"true": True, "false": False}.get(element.text, element.text)


def _write(parent: Element, tag: str, value: Any, inner: str) -> None:
    """`inner` is the namespace of everything below."""
    for item in value if isinstance(value, list) else [value]:
        element = SubElement(parent, tag)
        if not isinstance(item, dict):
            element.text = str(item).lower() if isinstance(item, bool) else str(item)
            continue
        for key, part in item.items():
            if key in _ATTRIBUTES:
                element.set(key, str(part))
            else:
                _write(element, inner + key, part, inner)


def _envelope(tag: str, fields: dict[str, Any], inner: str) -> bytes:
    envelope = Element(f"{_SOAP}Envelope")
    content = SubElement(SubElement(envelope, f"{_SOAP}Body"), tag)
    for key, value in fields.items():
        _write(content, f"{tag.partition('}')[0]}}}{key}", value, inner)
    return bytes(ElementTree.tostring(envelope))


def _fault(reason: str) -> bytes:
    return _envelope(f"{_SOAP}Fault", {"Code": {"Value": "ns0:Sender"}, "Reason": {"Text": reason}}, _SOAP)


def _md5(*parts: str) -> str:
    return hashlib.md5(":".join(parts).encode()).hexdigest()


class SoapServer(Server):
    def __init__(self, camera: OnvifCamera, port: int = 0, faults: LineFaults | None = None) -> None:
        server = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version, timeout, disable_nagle_algorithm = "HTTP/1.1", 30, True

            def do_POST(self) -> None:
                try:
                    request = self.rfile.read(range(MAX_BYTES).index(int(self.headers["Content-Length"])))
                    status, content = server._answer(request, self.headers.get("Authorization", ""))
                except (LookupError, TypeError, ValueError, RecursionError, ElementTree.ParseError):
                    status, content, self.close_connection = 400, _fault("malformed request"), True
                except queue.Empty:
                    self.close_connection = True
                    return
                except _Refused as refusal:
                    if camera.quirks.garbled_refusals:
                        self.wfile.write(
                            f"{self.requestline}\n{self.headers}".replace("\n", "\0").encode()[:99]
                        )
                    self.close_connection = camera.quirks.garbled_refusals or camera.quirks.hangs_up
                    if camera.quirks.hangs_up:
                        return
                    status, content = 500 if camera.quirks.garbled_refusals else 400, _fault(str(refusal))
                if camera.quirks.bare_ampersands:
                    content = content.replace(b"&amp;", b"&")
                self.send_response(status)
                if status == 401:
                    self.send_header(
                        "WWW-Authenticate", f'Digest realm="onvif", qop="auth", nonce="{server._nonce}"'
                    )
                self.send_header("Content-Type", "application/soap+xml; charset=utf-8")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def handle(self) -> None:
                with suppress(OSError):
                    super().handle()

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._http = ThreadingHTTPServer((LOOPBACK, port), Handler)
        super().__init__(ChannelModel(camera, 0, ordered=False, faults=faults))
        self._cleanup.enter_context(self._http).socket.setblocking(False)
        self._http.timeout = 0
        self._watch(self._http, self._http.handle_request)
        self._camera, self._nonce = camera, secrets.token_hex(8)
        self.login: Login | None = None
        self.denials = 0
        """Failed logins: refused requests that bore credentials of either kind."""
        self.port = self._http.server_port
        camera.place = f"{LOOPBACK}:{self.port}"

    def _answer(self, request: bytes, authorization: str) -> tuple[int, bytes]:
        envelope = ElementTree.fromstring(request)
        operation = envelope.findall(f"{_SOAP}Body/*")[0]
        namespace, _, name = operation.tag.partition("}")
        if (login := self.login) and name != "GetSystemDateAndTime":
            has_token = envelope.find(".//{*}UsernameToken") is not None
            if self._camera.quirks.locks_account and self.denials >= LOCKOUT_LOGINS:
                return 400, _fault("The account is locked")
            if login.http_digest and not self._digest_is_valid(login, authorization):
                self.denials += has_token or bool(authorization)
                return 401, b""
            if not login.http_digest and not self._token_is_valid(login, envelope):
                self.denials += has_token
                return 400, _fault("Sender not Authorized")
        answers = queue.SimpleQueue[bytes]()
        self._receive_threadsafe(msgspec.json.encode(rpc.RpcCall(name, 0, _read(operation))), answers.put)
        answer = msgspec.json.decode(answers.get(timeout=TIMEOUT_S), type=rpc.RpcReply)
        if answer.failure:
            raise _Refused(answer.error)
        fields = {_RESULT_TAGS[name]: answer.result} if name in _RESULT_TAGS else answer.result or {}
        return 200, _envelope(
            f"{operation.tag}Response", fields, f"{namespace}}}" if name == "GetServices" else _SCHEMA
        )

    def _token_is_valid(self, login: Login, envelope: Element) -> bool:
        username, digest, nonce, created = (
            envelope.findtext(f".//{{*}}UsernameToken/{{*}}{tag}", "")
            for tag in ("Username", "Password", "Nonce", "Created")
        )
        expected = hashlib.sha1(base64.b64decode(nonce) + (created + login.password).encode()).digest()
        return (
            (username, base64.b64decode(digest)) == (login.username, expected)
            and created.endswith("Z")
            and abs((datetime.fromisoformat(created) - self._camera.clock()).total_seconds())
            < CLOCK_TOLERANCE_S
        )

    def _digest_is_valid(self, login: Login, authorization: str) -> bool:
        given = parse_keqv_list(parse_http_list(authorization.removeprefix("Digest ")))
        secret, target = _md5(login.username, "onvif", login.password), _md5("POST", given.get("uri", ""))
        counted = given.get("nc", ""), given.get("cnonce", "")
        return given.get("response") == _md5(secret, self._nonce, *counted, "auth", target)
