"""ONVIF calls as SOAP, through zeep and onvif-zeep-async: the login, the clock and the services."""

# mypy: allow-untyped-calls

import asyncio
import logging
import math
import re
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from importlib import resources
from typing import Any
from urllib.parse import urlunsplit

import aiohttp
from onvif.settings import DEFAULT_SETTINGS
from onvif.transport import ASYNC_TRANSPORT
from onvif.zeep_aiohttp import AIOHTTPTransport
from zeep import AsyncClient, Settings
from zeep.exceptions import Fault, TransportError
from zeep.helpers import serialize_object
from zeep.proxy import AsyncServiceProxy
from zeep.wsdl import Document
from zeep.wsse.username import UsernameToken

from foveate.ptz.address import PtzAddress
from foveate.ptz.drivers.onvif.responses import NAMESPACES, split_address
from foveate.ptz.transport.http_client import CallError, HttpClient
from foveate.ptz.transport.rpc import RpcCall

_SCHEMAS = {"Device": "devicemgmt.wsdl", "Media": "media.wsdl", "PTZ": "ptz.wsdl"}
_SERVICE_OF = {"GetProfiles": "Media", "GetStreamUri": "Media", "GetDeviceInformation": "Device"}
"""All other calls go to the PTZ service."""
_SOAP_STATUSES = (200, 202, 400, 500)
_SETTINGS = Settings(strict=False, forbid_dtd=True)
# The standard's fault is NotAuthorized, but makers have their own words.
_DENIAL = re.compile(
    "(not|un)authori[sz]ed|failedauth|authenticat|authorityfail|password|(account|user).*lock"
)

_BARE_AMPERSAND = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);)")
_HUNG_UP = (aiohttp.ServerDisconnectedError, aiohttp.ClientConnectionResetError)

# At the debug level these print whole requests, with the digest of the password. As an error, zeep prints a
# traceback for each value that it cannot read, such as a broken time in every status.
for _name in ("onvif", "zeep"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


@cache
def _document(service: str) -> Document:
    path = resources.files("onvif") / "wsdl" / _SCHEMAS[service]
    return Document(str(path), ASYNC_TRANSPORT, settings=DEFAULT_SETTINGS)


def load_schemas() -> None:
    for service in NAMESPACES:
        _document(service)


class _Transport(AIOHTTPTransport):  # type: ignore[misc]
    async def post_xml(self, address: str, envelope: Any, headers: dict[str, str]) -> Any:
        """Escape each bare `&` of the answer. The parser would drop it, and the word after it."""
        response = await super().post_xml(address, envelope, headers)
        if b"<![CDATA[" not in response.content:
            response._content = _BARE_AMPERSAND.sub(b"&amp;", response.content)
        return response


def _plain(value: Any) -> Any:
    """What JSON can hold of a result, without vendors' extensions."""
    if isinstance(value, dict):
        items = ((key, _plain(item)) for key, item in value.items() if not key.startswith(("_", "Extension")))
        return {key: item for key, item in items if item is not None}
    if isinstance(value, list):
        return [_plain(item) for item in value] or None
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int) else None


class SoapClient(HttpClient):
    denial = f"{HttpClient.denial}. Many cameras keep separate accounts for ONVIF"
    login_in_body = True

    def __init__(self, address: PtzAddress, stopping: bool = False) -> None:
        super().__init__(address, stopping)
        self._transport = _Transport(self._session)
        self._urls = {"Device": f"{self._origin}://{address.endpoint}/onvif/device_service"}
        self._clock: tuple[datetime, float] | None = None
        """The camera's time, and when that was by our monotonic clock."""
        self._logging_in = asyncio.Lock()

    def _check_status(self, status: int) -> None:
        if status == 403:
            raise CallError("denied")
        if status not in _SOAP_STATUSES:
            raise CallError(
                "refused", f"it answers HTTP {status}; check its ONVIF port, and that ONVIF is on"
            )

    async def _result_of(self, call: RpcCall, stopping: bool) -> Any:
        service = _SERVICE_OF.get(call.name, "PTZ")
        try:
            async with self._logging_in:
                if not self._clock:
                    await self._read_clock(stopping)
                if service not in self._urls:
                    await self._find_services(stopping)
            if service not in self._urls:
                raise CallError("refused", f"it offers no {service} service over ONVIF")
            return await self._send(service, call.name, call.arguments, stopping)
        except CallError as failed:
            if failed.failure == "denied":
                self._clock = None  # A clock that has been set looks like a wrong password.
            raise

    async def _read_clock(self, stopping: bool) -> None:
        now = datetime.now(UTC)
        try:
            told = (await self._send("Device", "GetSystemDateAndTime", {}, stopping))["UTCDateTime"]
            fields = [told["Date"][key] for key in ("Year", "Month", "Day")]
            fields += [told["Time"][key] for key in ("Hour", "Minute", "Second")]
            now = datetime(*fields).replace(tzinfo=UTC)
        except CallError as failed:
            if failed.failure != "refused":
                raise
        except (KeyError, TypeError, ValueError, OverflowError):
            pass
        self._clock = now, time.monotonic()

    async def _find_services(self, stopping: bool) -> None:
        found: dict[str, str] = {}
        try:
            listed = await self._send("Device", "GetServices", {"IncludeCapability": False}, stopping)
            with suppress(KeyError, TypeError):
                by_namespace = {entry["Namespace"]: entry["XAddr"] for entry in listed}
                found = {name: by_namespace[space] for name, space in NAMESPACES.items()}
        except CallError as failed:
            if failed.failure != "refused":
                raise
        if not found:
            listed = await self._send("Device", "GetCapabilities", {"Category": ["All"]}, stopping)
            with suppress(KeyError, TypeError):
                found = {name: listed[name]["XAddr"] for name in NAMESPACES if name in listed}
        try:
            self._urls |= {
                name: self._on_configured_host(found[name], found.get("Device", ""))
                for name in ("Media", "PTZ")
                if name in found
            }
        except ValueError:
            raise CallError("refused", "it gives malformed addresses for its services") from None

    def _on_configured_host(self, url: str, device_url: str) -> str:
        """Behind NAT a camera names a place that we cannot reach. We only ever call the configured host."""
        parts = split_address(url)
        own_port = parts.port if device_url and parts.port != split_address(device_url).port else None
        host = self._address.endpoint.rpartition(":")[0]
        return urlunsplit(
            (self._origin, f"{host}:{own_port or self._address.port}", parts.path, parts.query, "")
        )

    def _token(self) -> UsernameToken:
        then, then_s = self._clock or (datetime.now(UTC), time.monotonic())
        created = min(then, datetime(9000, 1, 1, tzinfo=UTC)) + timedelta(seconds=time.monotonic() - then_s)
        login = self._address.username, self._address.password.reveal()
        return UsernameToken(*login, use_digest=True, created=created, zulu_timestamp=True)

    async def _send(self, service: str, name: str, arguments: dict[str, Any], stopping: bool) -> Any:
        return await self._with_login(partial(self._post, service, name, arguments), name, stopping)

    async def _post(self, service: str, name: str, arguments: dict[str, Any], with_token: bool) -> Any:
        document, token = _document(service), self._token() if with_token else None
        client = AsyncClient(document, wsse=token, transport=self._transport, settings=_SETTINGS)
        binding = document.bindings[f"{{{NAMESPACES[service]}}}{service}Binding"]
        operation = AsyncServiceProxy(client, binding, address=self._urls[service])[name]
        try:
            try:
                return _plain(serialize_object(await operation(**arguments), dict))
            except _HUNG_UP:
                # The camera had closed an idle connection. Each of our calls may be made twice.
                return _plain(serialize_object(await operation(**arguments), dict))
        except CallError:
            raise
        except Fault as fault:
            codes = " ".join(str(code) for code in fault.subcodes or ())
            if _DENIAL.search(f"{codes}{fault.code}{fault.message}".lower().replace(" ", "")):
                raise CallError("denied") from None
            raise CallError(
                "refused", str(fault.message or "").strip() or codes.strip() or "it gives no reason"
            ) from None
        # Some cameras refuse a call in these two ways. They are alive, so its fallback is worth trying.
        except aiohttp.ClientResponseError:
            raise CallError("refused", f"its answer to {name} is not HTTP; check its ONVIF port") from None
        except _HUNG_UP:
            raise CallError(
                "refused", f"it hangs up on {name}; check its ONVIF port, and that ONVIF is on"
            ) from None
        except (aiohttp.ClientError, OSError) as error:
            raise self._unreachable(error, "ONVIF port") from None
        except TransportError as error:
            raise CallError("refused", f"its answer (HTTP {error.status_code}) is not ONVIF") from None
        except Exception:  # zeep meets malformed answers with errors of many kinds.
            raise CallError("refused", "its answer is not valid ONVIF") from None
