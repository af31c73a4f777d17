"""What the protocols over HTTP share: bounded requests, and a login that keeps to the limit on failures."""

import asyncio
import base64
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from typing import Any

import aiohttp

from foveate import logins
from foveate.ptz.address import PtzAddress
from foveate.ptz.transport.rpc import Failure, RpcCall, RpcReply
from foveate.urls import HIDDEN, Secret

TIMEOUT_S = 3.0
MAX_BYTES = 1 << 20
"""In one answer. A recorder with many channels lists its profiles in a tenth of this."""

_GATE_WAIT_S = 0.1
"""The longest that a Stop waits to learn whether its login may be tried. Then it is tried."""
_gate_thread = ThreadPoolExecutor(1, "logins")
"""The count of failed logins is a file, so it is read and written here, in order."""
_DIGESTS = re.compile(r"[0-9a-fA-F]{32,}|[A-Za-z0-9+/]{20,}=+")

Request = Callable[[bool], Awaitable[Any]]
"""Makes one request. Its argument says whether any login that belongs in the body is to be sent."""


class CallError(Exception):
    def __init__(self, failure: Failure, reason: str = "") -> None:
        self.failure, self.reason = failure, reason


class _HttpLogin:
    """Answers a camera's challenge, and remembers it for later requests."""

    def __init__(self, username: str, password: Secret, basic_token: str) -> None:
        self._digest = aiohttp.DigestAuthMiddleware(username, password.reveal())
        self._basic_token, self._wants_basic = basic_token, False

    async def send(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType, tries: int
    ) -> aiohttp.ClientResponse:
        """`tries` bounds the library's retries, as a camera counts each as a failed login."""

        async def send_counted(request: aiohttp.ClientRequest) -> aiohttp.ClientResponse:
            nonlocal tries
            if (tries := tries - 1) < 0:
                raise CallError("denied")
            response = await send(request)
            if response.status == 401:
                self._wants_basic = response.headers.get("WWW-Authenticate", "").lower().startswith("basic")
                response.release()
            return response

        if self._wants_basic and self._basic_token:
            request.headers["Authorization"] = f"Basic {self._basic_token}"
        try:
            return await self._digest(request, send_counted)
        except (ValueError, IndexError):  # The library's ways of meeting a malformed challenge.
            raise CallError("refused", "it asks for a login in a malformed way") from None


_login: ContextVar[tuple[_HttpLogin | None, int]] = ContextVar("login")
"""What answers a challenge in the present call, and how many requests that call may take."""


async def _authenticate(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    login, tries = _login.get()
    return await (login.send(request, send, tries) if login else send(request))


class HttpClient(ABC):
    """One camera. Create it, use it and close it within one event loop."""

    denial = "it refuses the username and password"
    login_in_body = False
    """Such a protocol's cameras may ask for a login with any refusal, and are never sent a Basic one."""

    def __init__(self, address: PtzAddress, stopping: bool = False, keep_alive: bool = True) -> None:
        """`stopping` says that every call serves an emergency stop."""
        self._address, self._stopping = address, stopping
        self._origin = "https" if address.options["tls"] else "http"
        self._gate = logins.LoginGate(
            address.host, address.username, address.password, f"{address.scheme} {address.port}"
        )
        pair = f"{address.username}:{address.password.reveal()}".encode(errors="surrogateescape")
        self._basic_token = Secret(base64.b64encode(pair).decode() if address.username else "")
        self._accepted = False
        """Whether the camera took our login at the last call that needed it."""
        self._needs_login = True
        """False while the camera does without one."""
        self._login: _HttpLogin | None = None
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                ssl=bool(address.options["verify"]),
                limit=8,
                force_close=not keep_alive,
                keepalive_timeout=4 if keep_alive else None,
            ),
            timeout=aiohttp.ClientTimeout(total=TIMEOUT_S),
            middlewares=[self._guard, _authenticate],
        )
        self._stops = 0
        """Calls under way that serve a Stop."""

    @abstractmethod
    async def _result_of(self, call: RpcCall, stopping: bool) -> Any:
        """Make the call's requests through `_with_login`. Raises CallError."""

    @abstractmethod
    def _check_status(self, status: int) -> None:
        """Raise CallError for a status whose body is of no use."""

    async def close(self) -> None:
        await self._session.close()

    async def perform(self, call: RpcCall) -> RpcReply:
        stopping = self._stopping or call.name == "Stop"
        self._stops += stopping
        try:
            gated = self._needs_login and not (self._accepted or stopping)
            if gated and await self._ask_gate(self._gate.is_waiting):
                raise CallError("denied")
            return RpcReply.to(call, await self._result_of(call, stopping))
        except CallError as failed:
            if failed.failure != "denied":
                return RpcReply.failed(call, failed.failure, self._scrubbed(failed.reason))
            self._stopping = False  # An emergency stop would otherwise go on trying until its deadline.
            reason = f"{self.denial}. {logins.ADVICE}" if self._address.username else logins.MISSING
            return RpcReply.failed(call, "denied", reason)
        finally:
            self._stops -= stopping

    def _scrubbed(self, text: str) -> str:
        """Words that the camera may have written, without any form of our login that it has echoed."""
        text = self._address.password.scrub(self._basic_token.scrub(text))
        return _DIGESTS.sub(HIDDEN, " ".join(text.split())[:2000])[:200]

    def _unreachable(self, error: Exception, port: str = "port") -> CallError:
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            return CallError("lost", "its certificate is not trusted; trust it, or add ?verify=no")
        return CallError("lost", f"it does not answer; check its power, address and {port}")

    async def _guard(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Follow no redirection, which could lead to a host that nobody named, and read no endless answer."""
        response = await send(request)
        try:
            if 300 <= response.status < 400:
                raise CallError("lost", "it redirects us; check the port, or try ?tls=yes")
            if response.status == 401:
                raise CallError("denied")
            self._check_status(response.status)
            reading = asyncio.ensure_future(response.read())
            try:
                while not (await asyncio.wait([reading], timeout=0.02))[0]:
                    if response.content.total_bytes > MAX_BYTES:
                        break
                if response.content.total_bytes > MAX_BYTES:
                    raise CallError("refused", f"its answer is longer than {MAX_BYTES:,} bytes")
                reading.result()
            finally:
                reading.cancel()
        except BaseException:
            response.close()
            raise
        return response

    async def _with_login(self, request: Request, name: str, stopping: bool) -> Any:
        if not self._accepted:
            return await self._log_in(request, name, stopping)
        _login.set((self._login, 2))  # The second request is for a nonce that has expired.
        try:
            return await request(True)
        except CallError as failed:
            # An account that may steer need not have the right to ask what the camera is.
            if failed.failure == "denied" and name != "GetDeviceInformation":
                self._accepted = False
                await self._ask_gate(self._gate.refused)
            raise

    async def _log_in(self, request: Request, name: str, stopping: bool) -> Any:
        """Make a call so that a wrong password costs one failed login.

        It goes out without credentials, which brings any challenge, and then once with all of them.
        """
        username, login = self._address.username, None
        if username and ":" not in username:
            basic_token = "" if self.login_in_body else self._basic_token.reveal()
            login = _HttpLogin(username, self._address.password, basic_token)
        _login.set((login, 1))
        try:
            result = await request(False)
        except CallError as failed:
            asks = failed.failure == "denied" or (self.login_in_body and failed.failure == "refused")
            if not (asks and username):
                raise
        else:
            self._needs_login = False
            return result
        self._needs_login = True
        await self._wait_for_gate(stopping)
        try:
            result = await request(True)
        except CallError as failed:
            if (name, failed.failure) == ("Stop", "refused"):  # The move that stands in for it must pass.
                self._accept(login)
            else:
                await self._ask_gate(
                    self._gate.refused if failed.failure == "denied" else self._gate.abandoned
                )
            raise
        self._accept(login)
        return result

    async def _wait_for_gate(self, stopping: bool) -> None:
        deadline_s = time.monotonic() + TIMEOUT_S
        while not (allowed := await self._ask_gate(partial(self._gate.begin, stopping=stopping))):
            if allowed is None:
                if stopping:
                    return
                _gate_thread.submit(self._gate.abandoned)
                raise CallError("lost", "its login gave way to a Stop")
            if await self._ask_gate(self._gate.is_waiting):
                raise CallError("denied")
            if time.monotonic() > deadline_s:
                raise CallError("lost", "it has yet to answer an earlier login")
            await asyncio.sleep(logins.POLL_S)

    def _accept(self, login: _HttpLogin | None) -> None:
        self._accepted, self._login = True, login
        _gate_thread.submit(self._gate.accepted)

    async def _ask_gate(self, method: Callable[[], bool | None]) -> bool | None:
        """The method's result, or None if the disk is slow while a Stop waits. It runs either way."""
        result = asyncio.wrap_future(_gate_thread.submit(method))
        while not (await asyncio.wait([result], timeout=_GATE_WAIT_S))[0]:
            if self._stops:
                return None
        return result.result()
