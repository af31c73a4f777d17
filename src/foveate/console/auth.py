"""Who may use the console: only its own page and programs, and only with the token where one is needed."""

import hmac
import ipaddress
import re
import socket
from contextlib import suppress

from aiohttp import web

from foveate.clips.links import is_signed
from foveate.console.settings import ConsoleSettings

_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+))(?::[0-9]{1,5})?")
_TOKEN_PROTOCOL = re.compile(r"\btoken\.((?:[0-9a-f]{2})+)")


class Auth:
    def __init__(self, settings: ConsoleSettings, token: str | None) -> None:
        self.token = token
        self._names = {"localhost", *(name.lower() for name in settings.names)}
        if not settings.address.is_loopback:
            own = socket.gethostname().lower()
            self._names |= {own, f"{own.partition('.')[0]}.local"}

    def check_origin(self, request: web.Request) -> None:
        """Raise unless the request is addressed to this box, and no other site's page made it."""
        host = request.headers.get("Host", "").lower()
        if not self._is_own_host(host, request):  # Another site can point its own name at this box.
            raise web.HTTPForbidden(
                text="the console is not known by this host name. Add it to `console.names` in the config."
            )
        origin = request.headers.get("Origin")
        foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        # An embedded picture comes with no Origin. A link to the page itself is harmless.
        embedded = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        linked = request.path == "/" and request.headers.get("Sec-Fetch-Dest") == "document"
        if foreign or (embedded and not linked):
            raise web.HTTPForbidden(text="pages of other sites may not use the console.")

    def has_token(self, request: web.Request) -> bool:
        return self.token is None or hmac.compare_digest(_offered_token(request), self.token.encode())

    def has_signature(self, request: web.Request) -> bool:
        """Whether it fetches a picture or a clip by an address that was signed with the token."""
        key = request.query.get("key")
        # Under another site's name for this box, that site's page could read the file with a leaked key.
        own_host = self._is_own_host(request.headers.get("Host", "").lower(), request)
        return bool(key and self.token and own_host and is_signed(request.path, key, self.token))

    def require_token(self, request: web.Request) -> None:
        if not self.has_token(request):
            raise web.HTTPUnauthorized(
                text="the token is missing or wrong. Send it as `Authorization: Bearer TOKEN`.",
                headers={"WWW-Authenticate": 'Bearer realm="foveate"'},
            )

    def _is_own_host(self, host: str, request: web.Request) -> bool:
        """The port does not count, since a tunnel changes it."""
        if not (match := _HOST.fullmatch(host)):
            return False
        name = (match["v6"] or match["name"]).removesuffix(".")
        with suppress(ValueError):
            address = ipaddress.ip_address(name)
            reached = request.get_extra_info("sockname", ("",))[0]
            if address.is_loopback or address.is_unspecified or address == ipaddress.ip_address(reached):
                return True
        return name in self._names


def _offered_token(request: web.Request) -> bytes:
    """A browser can set only one header on a WebSocket. Cookies would leak to this host's other ports."""
    if match := _TOKEN_PROTOCOL.search(request.headers.get("Sec-WebSocket-Protocol", "")):
        return bytes.fromhex(match[1])
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip().encode(errors="replace") if scheme.lower() == "bearer" else b""
