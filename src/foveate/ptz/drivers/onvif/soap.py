"""ONVIF calls as SOAP, through zeep and onvif-zeep-async: the login, the clock and the services."""

# mypy: allow-untyped-calls

import asyncio
import logging
import math
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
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

from foveate import logins
from foveate.ptz.address import PtzAddress
from foveate.ptz.drivers.onvif.responses import NAMESPACES, split_address
from foveate.ptz.transport.rpc import Failure, RpcCall, RpcReply

TIMEOUT_S = 3.0
MAX_BYTES = 1 << 20
"""In one answer. A recorder with many channels lists its profiles in a tenth of this."""

_GATE_WAIT_S = 0.1
"""The longest that a Stop waits to learn whether its login may be tried. Then it is tried."""
_gate_thread = ThreadPoolExecutor(1, "logins")
"""The count of failed logins is a file, so it is read and written here, in order."""

_SCHEMAS = {"Device": "devicemgmt.wsdl", "Media": "media.wsdl", "PTZ": "ptz.wsdl"}
_SERVICE_OF = {"GetProfiles": "Media", "GetStreamUri": "Media", "GetDeviceInformation": "Device"}
"""All other calls go to the PTZ service."""
_SOAP_STATUSES = (200, 202, 400, 500)
_SETTINGS = Settings(strict=False, forbid_dtd=True)
_DENIED = "it refuses the username and password. Many cameras keep separate accounts for ONVIF"
# The standard's fault is NotAuthorized, but makers have their own words.
_DENIAL = re.compile(
    "(not|un)authori[sz]ed|failedauth|authenticat|authorityfail|password|(account|user).*lock"
)
_digest: ContextVar[tuple[aiohttp.DigestAuthMiddleware | None, int]] = ContextVar("digest")
"""What answers a Digest challenge in the present call, and how many requests that call may take."""

_BARE_AMPERSAND = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);)")
_HUNG_UP = (aiohttp.ServerDisconnectedError, aiohttp.ClientConnectionResetError)

# At the debug level these print whole requests, with the digest of the password. As an error, zeep prints a
# traceback for each value that it cannot read, such as a broken time in every status.
for _name in ("onvif", "zeep"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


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
                if response.content.total_bytes > MAX_BYTES:
                    break
            if response.content.total_bytes > MAX_BYTES:
                raise _Failed("refused", f"its answer is longer than {MAX_BYTES:,} bytes")
            reading.result()
        finally:
            reading.cancel()
    except BaseException:
        response.close()
        raise
    return response


async def _authenticate(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """HTTP Digest, with a bound on the library's retries, as a camera counts each as a failed login."""
    digest, left = _digest.get()

    async def send_counted(request: aiohttp.ClientRequest) -> aiohttp.ClientResponse:
        nonlocal left
        if (left := left - 1) < 0:
            raise _Failed("denied", _DENIED)
        response = await send(request)
        if response.status == 401:
            response.release()
        return response

    return await (digest(request, send_counted) if digest else send(request))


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


class SoapClient:
    """One camera. Create it, use it and close it within one event loop."""

    def __init__(self, address: PtzAddress, stopping: bool = False) -> None:
        """`stopping` says that every call serves an emergency stop."""
        self._address, self._stopping = address, stopping
        self._origin = "https" if address.options["tls"] else "http"
        self._gate = logins.LoginGate(
            address.host, address.username, address.password, f"onvif {address.port}"
        )
        self._accepted = False
        """Whether the camera took our login at the last call that needed it."""
        self._digest: aiohttp.DigestAuthMiddleware | None = None
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=bool(address.options["verify"]), limit=8, keepalive_timeout=4),
            timeout=aiohttp.ClientTimeout(total=TIMEOUT_S),
            middlewares=[_guard, _authenticate],
        )
        self._transport = _Transport(self._session)
        self._urls = {"Device": f"{self._origin}://{address.endpoint}/onvif/device_service"}
        self._clock: tuple[datetime, float] | None = None
        """The camera's time, and when that was by our monotonic clock."""
        self._logging_in = asyncio.Lock()
        self._stops = 0
        """Calls under way that serve a Stop."""

    async def close(self) -> None:
        await self._session.close()

    async def perform(self, call: RpcCall) -> RpcReply:
        service = _SERVICE_OF.get(call.name, "PTZ")
        stopping = self._stopping or call.name == "Stop"
        self._stops += stopping
        try:
            if not (self._accepted or stopping) and await self._ask_gate(self._gate.is_waiting):
                raise _Failed("denied", _DENIED)
            async with self._logging_in:
                if not self._clock:
                    await self._read_clock(stopping)
                if service not in self._urls:
                    await self._find_services(stopping)
            if service not in self._urls:
                raise _Failed("refused", f"it offers no {service} service over ONVIF")
            return RpcReply.to(call, await self._send(service, call.name, call.arguments, stopping))
        except _Failed as failed:
            if failed.failure != "denied":  # The camera may have written these words.
                reason = " ".join(self._address.password.scrub(failed.reason).split())
                return RpcReply.failed(call, failed.failure, reason[:200])
            self._stopping = False  # An emergency stop would otherwise go on trying until its deadline.
            self._clock = None  # A clock that has been set looks like a wrong password.
            reason = (
                f"{_DENIED}. {logins.ADVICE}"
                if self._address.username
                else "it needs a username and password"
            )
            return RpcReply.failed(call, "denied", reason)
        finally:
            self._stops -= stopping

    async def _read_clock(self, stopping: bool) -> None:
        now = datetime.now(UTC)
        try:
            told = (await self._send("Device", "GetSystemDateAndTime", {}, stopping))["UTCDateTime"]
            fields = [told["Date"][key] for key in ("Year", "Month", "Day")]
            fields += [told["Time"][key] for key in ("Hour", "Minute", "Second")]
            now = datetime(*fields).replace(tzinfo=UTC)
        except _Failed as failed:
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
        except _Failed as failed:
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
            raise _Failed("refused", "it gives malformed addresses for its services") from None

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
        if not self._accepted:
            return await self._log_in(service, name, arguments, stopping)
        _digest.set((self._digest, 2))  # The second request is for a nonce that has expired.
        try:
            return await self._post(service, name, arguments, self._token())
        except _Failed as failed:
            # An account that may steer need not have the right to ask what the camera is.
            if failed.failure == "denied" and name != "GetDeviceInformation":
                self._accepted = False
                await self._ask_gate(self._gate.refused)
            raise

    async def _log_in(self, service: str, name: str, arguments: dict[str, Any], stopping: bool) -> Any:
        """Make a call so that a wrong password costs one failed login.

        It goes out without credentials, which brings any Digest challenge, and then once with all of them.
        """
        username, password = self._address.username, self._address.password.reveal()
        digest = (
            aiohttp.DigestAuthMiddleware(username, password) if username and ":" not in username else None
        )
        _digest.set((digest, 1))
        try:
            return await self._post(service, name, arguments, None)
        except _Failed as failed:
            if failed.failure == "lost" or not username:
                raise
        await self._wait_for_gate(stopping)
        try:
            result = await self._post(service, name, arguments, self._token())
        except _Failed as failed:
            if (name, failed.failure) == ("Stop", "refused"):  # The move that stands in for it must pass.
                self._accept(digest)
            else:
                await self._ask_gate(
                    self._gate.refused if failed.failure == "denied" else self._gate.abandoned
                )
            raise
        self._accept(digest)
        return result

    async def _wait_for_gate(self, stopping: bool) -> None:
        deadline_s = time.monotonic() + TIMEOUT_S
        while not (allowed := await self._ask_gate(partial(self._gate.begin, stopping=stopping))):
            if allowed is None:
                if stopping:
                    return
                _gate_thread.submit(self._gate.abandoned)
                raise _Failed("lost", "its login gave way to a Stop")
            if await self._ask_gate(self._gate.is_waiting):
                raise _Failed("denied", _DENIED)
            if time.monotonic() > deadline_s:
                raise _Failed("lost", "it has yet to answer an earlier login")
            await asyncio.sleep(logins.POLL_S)

    def _accept(self, digest: aiohttp.DigestAuthMiddleware | None) -> None:
        self._accepted, self._digest = True, digest
        _gate_thread.submit(self._gate.accepted)

    async def _ask_gate(self, method: Callable[[], bool | None]) -> bool | None:
        """The method's result, or None if the disk is slow while a Stop waits. It runs either way."""
        result = asyncio.wrap_future(_gate_thread.submit(method))
        while not (await asyncio.wait([result], timeout=_GATE_WAIT_S))[0]:
            if self._stops:
                return None
        return result.result()

    async def _post(
        self, service: str, name: str, arguments: dict[str, Any], token: UsernameToken | None
    ) -> Any:
        document = _document(service)
        client = AsyncClient(document, wsse=token, transport=self._transport, settings=_SETTINGS)
        binding = document.bindings[f"{{{NAMESPACES[service]}}}{service}Binding"]
        operation = AsyncServiceProxy(client, binding, address=self._urls[service])[name]
        try:
            try:
                return _plain(serialize_object(await operation(**arguments), dict))
            except _HUNG_UP:
                # The camera had closed an idle connection. Each of our calls may be made twice.
                return _plain(serialize_object(await operation(**arguments), dict))
        except _Failed:
            raise
        except Fault as fault:
            codes = " ".join(str(code) for code in fault.subcodes or ())
            if _DENIAL.search(f"{codes}{fault.code}{fault.message}".lower().replace(" ", "")):
                raise _Failed("denied", _DENIED) from None
            raise _Failed("refused", str(fault.message or codes)) from None
        except aiohttp.ClientConnectorCertificateError:
            raise _Failed("lost", "its certificate is not trusted; trust it, or add ?verify=no") from None
        # Some cameras refuse a call in these two ways. They are alive, so its fallback is worth trying.
        except aiohttp.ClientResponseError:
            raise _Failed("refused", f"its answer to {name} is not HTTP; check its ONVIF port") from None
        except _HUNG_UP:
            raise _Failed(
                "refused", f"it hangs up on {name}; check its ONVIF port, and that ONVIF is on"
            ) from None
        except (aiohttp.ClientError, OSError):
            raise _Failed("lost", "it does not answer; check its power, address and ONVIF port") from None
        except TransportError as error:
            raise _Failed("refused", f"its answer (HTTP {error.status_code}) is not ONVIF") from None
        except Exception:  # zeep meets malformed answers with errors of many kinds.
            raise _Failed("refused", "its answer is not valid ONVIF") from None
