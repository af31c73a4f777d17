"""A virtual ONVIF camera on HTTP: SOAP in and out, and both ways of logging in. It uses no ONVIF library."""

import base64
import hashlib
from datetime import datetime
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from foveate.ptz.transport import rpc
from foveate.sim.servers.channel_model import LineFaults
from foveate.sim.servers.http_server import HttpServer, Login, RequestHandler
from foveate.sim.servers.onvif import OnvifCamera
from foveate.sim.servers.server import LOOPBACK

MAX_BYTES = 65_536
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


class SoapServer(HttpServer):
    def __init__(self, camera: OnvifCamera, port: int = 0, faults: LineFaults | None = None) -> None:
        server = self

        class Handler(RequestHandler):
            def do_POST(self) -> None:
                try:
                    request = self.rfile.read(range(MAX_BYTES).index(int(self.headers["Content-Length"])))
                    status, content = server._answer(request, self.headers.get("Authorization", ""))
                except (LookupError, TypeError, ValueError, RecursionError, ElementTree.ParseError):
                    status, content, self.close_connection = 400, _fault("malformed request"), True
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
                challenge = server._challenge(server.login) if status == 401 and server.login else {}
                self.respond(
                    status, {"Content-Type": "application/soap+xml; charset=utf-8"} | challenge, content
                )

        super().__init__(camera, Handler, port, faults)
        self._camera = camera
        camera.place = f"{LOOPBACK}:{self.port}"

    def _answer(self, request: bytes, authorization: str) -> tuple[int, bytes]:
        envelope = ElementTree.fromstring(request)
        operation = envelope.findall(f"{_SOAP}Body/*")[0]
        namespace, _, name = operation.tag.partition("}")
        if (login := self.login) and name != "GetSystemDateAndTime":
            has_token = envelope.find(".//{*}UsernameToken") is not None
            if self._camera.quirks.locks_account and self.denials >= LOCKOUT_LOGINS:
                return 400, _fault("The account is locked")
            if login.http_digest and not self._is_authorized(login, "POST", authorization):
                self.denials += has_token or bool(authorization)
                return 401, b""
            if not login.http_digest and not self._token_is_valid(login, envelope):
                self.denials += has_token
                return 400, _fault("Sender not Authorized")
        answer = self._reply_to(rpc.RpcCall(name, 0, _read(operation)))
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
