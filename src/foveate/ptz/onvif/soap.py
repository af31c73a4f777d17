"""ONVIF calls as SOAP, through zeep and onvif-zeep-async: the login, the clock and the services."""

# mypy: allow-untyped-calls

import asyncio
import logging
import math
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib import resources
from typing import Any
from urllib.parse import urlsplit, urlunsplit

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
from foveate.ptz.calls import Answer, Call, Failure
from foveate.ptz.onvif.results import NAMESPACES

TIMEOUT_S = 3.0
MOST_BYTES = 1 << 20
"""In one answer. A recorder with many channels lists its profiles in a tenth of this."""

_SCHEMAS = {"Device": "devicemgmt.wsdl", "Media": "media.wsdl", "PTZ": "ptz.wsdl"}
_MEDIA_CALLS = ("GetProfiles", "GetStreamUri")
_SOAP_STATUSES = (200, 202, 400, 500)
_SETTINGS = Settings(strict=False, forbid_dtd=True)
_DENIED = "it refuses the username and password. Many cameras keep separate accounts for ONVIF"

# At the debug level these print whole requests, with the digest of the password.
for _name in ("onvif", "zeep"):
    logging.getLogger(_name).setLevel(logging.ERROR)


class _Failed(Exception):
    def __init__(self, failure: Failure, reason: str) -> None:
        self.failure, self.reason = failure, reason


@cache
def _document(service: str) -> Document:
    path = resources.files("onvif") / "wsdl" / _SCHEMAS[service]
    return Document(str(path), ASYNC_TRANSPORT, settings=DEFAULT_SETTINGS)


def load_schemas() -> None:
    for service in NAMESPACES:
        _document(service)


async def _guard(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Follow no redirection, which could lead to a host that nobody named, and read no endless answer."""
    response = await send(request)
    try:
        if 300 <= response.status < 400:
            raise _Failed("lost", "it redirects us; check the port, or try ?tls=yes")
        if response.status in (401, 403):
            raise _Failed("denied", _DENIED)
        if response.status not in _SOAP_STATUSES:
            raise _Failed(
                "refused", f"it answers HTTP {response.status}; check its ONVIF port, and that ONVIF is on"
            )
        reading = asyncio.ensure_future(response.read())
        try:
            while not (await asyncio.wait([reading], timeout=0.02))[0]:
                if response.content.total_bytes > MOST_BYTES:
                    break
            if response.content.total_bytes > MOST_BYTES:
                raise _Failed("refused", f"its answer is longer than {MOST_BYTES:,} bytes")
            reading.result()
        finally:
            reading.cancel()
    except BaseException:
        response.close()
        raise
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


class SoapClient:
    """One camera. Create it, use it and close it within one event loop."""

    def __init__(self, address: PtzAddress) -> None:
        self._where = address
        self._origin = "https" if address.tls else "http"
        digest = [aiohttp.DigestAuthMiddleware(address.username, address.password)] if self._has_login else []
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=address.verify, limit=8, keepalive_timeout=4),
            timeout=aiohttp.ClientTimeout(total=TIMEOUT_S),
            middlewares=[_guard, *digest],
        )
        self._transport = AIOHTTPTransport(self._session)
        self._urls = {"Device": f"{self._origin}://{address.endpoint}/onvif/device_service"}
        self._clock: tuple[datetime, float] | None = None
        """The camera's time, and when that was by our monotonic clock."""
        self._logging_in = asyncio.Lock()

    @property
    def _has_login(self) -> bool:
        return bool(self._where.username) and ":" not in self._where.username

    async def close(self) -> None:
        await self._session.close()

    async def perform(self, call: Call) -> Answer:
        service = "Media" if call.name in _MEDIA_CALLS else "PTZ"
        try:
            async with self._logging_in:
                if not self._clock:
                    await self._read_clock()
                if service not in self._urls:
                    await self._find_services()
            if service not in self._urls:
                raise _Failed("refused", f"it offers no {service} service over ONVIF")
            return Answer.to(call, await self._send(service, call.name, call.arguments))
        except _Failed as failed:
            reason = " ".join(failed.reason.split())
            if failed.failure == "denied":
                self._clock = None  # A clock that has been set looks like a wrong password.
                reason = reason if self._where.username else "it needs a username and password"
            elif self._where.password:  # The camera wrote these words.
                reason = reason.replace(self._where.password, "***")
            return Answer.failed(call, failed.failure, reason[:200])

    async def _read_clock(self) -> None:
        now = datetime.now(UTC)
        for signed in (False, True):  # It should need no login, but on some cameras it does.
            try:
                told = (await self._send("Device", "GetSystemDateAndTime", {}, signed))["UTCDateTime"]
                fields = [told["Date"][key] for key in ("Year", "Month", "Day")]
                fields += [told["Time"][key] for key in ("Hour", "Minute", "Second")]
                now = datetime(*fields).replace(tzinfo=UTC)
            except _Failed as failed:
                if failed.failure == "lost":
                    raise
                continue
            except (KeyError, TypeError, ValueError, OverflowError):
                pass
            break
        self._clock = now, time.monotonic()

    async def _find_services(self) -> None:
        found: dict[str, str] = {}
        try:
            listed = await self._send("Device", "GetServices", {"IncludeCapability": False})
            with suppress(KeyError, TypeError):
                by_namespace = {entry["Namespace"]: entry["XAddr"] for entry in listed}
                found = {name: by_namespace[space] for name, space in NAMESPACES.items()}
        except _Failed as failed:
            if failed.failure != "refused":
                raise
        if not found:
            listed = await self._send("Device", "GetCapabilities", {"Category": ["All"]})
            with suppress(KeyError, TypeError):
                found = {name: listed[name]["XAddr"] for name in NAMESPACES if name in listed}
        try:
            self._urls |= {
                name: self._ours(found[name], found.get("Device", ""))
                for name in ("Media", "PTZ")
                if name in found
            }
        except ValueError:
            raise _Failed("refused", "it gives malformed addresses for its services") from None

    def _ours(self, url: str, device_url: str) -> str:
        """Behind NAT a camera names a place that we cannot reach. We only ever call the configured host."""
        parts = urlsplit(url)
        own_port = parts.port if device_url and parts.port != urlsplit(device_url).port else None
        host = self._where.endpoint.rpartition(":")[0]
        return urlunsplit(
            (self._origin, f"{host}:{own_port or self._where.port}", parts.path, parts.query, "")
        )

    def _token(self) -> UsernameToken:
        then, then_s = self._clock or (datetime.now(UTC), time.monotonic())
        created = min(then, datetime(9000, 1, 1, tzinfo=UTC)) + timedelta(seconds=time.monotonic() - then_s)
        login = self._where.username, self._where.password
        return UsernameToken(*login, use_digest=True, created=created, zulu_timestamp=True)

    async def _send(self, service: str, name: str, arguments: dict[str, Any], signed: bool = True) -> Any:
        document = _document(service)
        token = self._token() if signed and self._where.username else None
        client = AsyncClient(document, wsse=token, transport=self._transport, settings=_SETTINGS)
        binding = document.bindings[f"{{{NAMESPACES[service]}}}{service}Binding"]
        operation = AsyncServiceProxy(client, binding, address=self._urls[service])[name]
        try:
            try:
                return _plain(serialize_object(await operation(**arguments), dict))
            except (aiohttp.ServerDisconnectedError, aiohttp.ClientConnectionResetError):
                # The camera had closed an idle connection. Each of our calls may be made twice.
                return _plain(serialize_object(await operation(**arguments), dict))
        except _Failed:
            raise
        except Fault as fault:
            codes = " ".join(str(code) for code in fault.subcodes or ())
            if (
                "notauthorized" in f"{codes}{fault.code}{fault.message}".lower().replace(" ", "")
                or "FailedAuth" in codes
            ):
                raise _Failed("denied", _DENIED) from None
            raise _Failed("refused", str(fault.message or codes)) from None
        except aiohttp.ClientConnectorCertificateError:
            raise _Failed("lost", "its certificate is not trusted; trust it, or add ?verify=no") from None
        except (aiohttp.ClientError, OSError):
            raise _Failed("lost", "it does not answer; check its power, address and ONVIF port") from None
        except TransportError as error:
            raise _Failed("refused", f"its answer (HTTP {error.status_code}) is not ONVIF") from None
        except Exception:  # zeep meets malformed answers with errors of many kinds.
            raise _Failed("refused", "its answer is not valid ONVIF") from None
