"""Network addresses with their logins: how they are split, and how much of one may be shown.

Cameras take a password or a token anywhere in a URL, under any name. So redaction works from an allow-list:
it shows a path and a query only as far as they consist of known words and short numbers.
"""

import re
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple, Self
from urllib.parse import quote, unquote, urlsplit

from msgspec import Struct

HIDDEN = "***"
IpAddress = IPv4Address | IPv6Address

# What makers and streaming servers build their paths and queries from. No word here may introduce a login.
_WORDS = """
    a amp av avc avi axis b bin c cam camera cgi ch channel channels chn codec compression config default
    faststream flv fps h hd hevc high id image img index input isapi jpeg jpg live low main media mjpeg mjpg
    mkv mp mpeg onvif preview profile proto quality realmonitor resolution rtpstream rtsp sd sdp smp stream
    streaming sub subtype tcp track trackid transportmode true ts type udp unicast video videocodec videoinput
    videostream x
"""
_HARMLESS_WORDS = frozenset(_WORDS.split())
_HARMLESS_NUMBER = re.compile(r"[0-9]{1,3}|1080|1280|1920")
_MOST_PIECES = 5
_PIECES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+|[^._=-]")
_FIELDS = re.compile(r"([/?&#]+)([^/?&#]*)")
_AUTHORITY = re.compile(r"[\w.:%\[\]-]+")  # It is shown whole, so a mistyped path or query must not join it.
_LIKE_A_URL = re.compile(r"(rtsps?|https?)(:|//)|.*://|[^:]*:.*@|.*\?.*=|\d+(\.\d+){3}(:\d+)?(/|$)", re.I)


class Secret(Struct, frozen=True, array_like=True):
    """A password or token. It prints as `***`. Encoded by msgspec, as for a worker, it holds its text."""

    _text: str = ""

    def reveal(self) -> str:
        return self._text

    def scrub(self, text: str) -> str:
        """`text`, which another program wrote, without this secret."""
        return text.replace(self._text, HIDDEN) if self._text else text

    def __bool__(self) -> bool:
        return bool(self._text)

    def __repr__(self) -> str:
        return HIDDEN


class AmbiguousLoginError(ValueError):
    """A password with a bare / ? or # cannot be told from a path with a bare @."""


class Url(NamedTuple):
    """As text it is redacted."""

    scheme: str
    host: str
    """In lower case, and without the brackets of IPv6."""
    port: int | None
    authority: str
    """The host and port as typed."""
    tail: Secret
    """The path, query and fragment as typed."""
    username: str = ""
    password: Secret = Secret()

    @property
    def has_login(self) -> bool:
        """Whether it has a user name, or a hidden field that may be one. An unknown path alone is none."""
        tail = self.tail.reveal()
        return bool(self.username) or ("=" in tail and _redact_tail(tail) != tail)

    def with_login(self, username: str | None, password: str | None) -> Self:
        """These count as typed, and each that is given replaces the URL's own."""
        return self._replace(
            username=username or self.username, password=Secret(password) if password else self.password
        )

    def reveal(self) -> str:
        login = f"{_encoded(self.username)}:{_encoded(self.password.reveal())}@" if self.username else ""
        return f"{self.scheme}://{login}{self.authority}{self.tail.reveal().replace(' ', '%20')}"

    def __repr__(self) -> str:
        # A name without a password may be a token.
        login = (
            f"{_encoded(self.username)}:{HIDDEN}@" if self.password else f"{HIDDEN}@" * bool(self.username)
        )
        return f"{self.scheme}://{login}{self.authority}{_redact_tail(self.tail.reveal())}"


def parse_url(scheme: str, rest: str, *, has_path: bool = True) -> Url:
    """Split what follows `scheme://`. Raises ValueError, without any of the text, for a bad host or port.

    Where an address has no path, its last @ ends the login, so any password works without percent-encoding.
    """
    start = 0 if has_path else rest.rfind("@") + 1
    end = start + len(re.split(r"[/?#]", rest[start:], maxsplit=1)[0])
    if "@" in rest[end:] and ":" in rest[:end]:
        raise AmbiguousLoginError
    login, _, authority = rest[:end].rpartition("@")
    try:
        parts = urlsplit(f"//{authority}")
        host, port = parts.hostname or "", parts.port
        valid = host.encode("idna") and port != 0 and _AUTHORITY.fullmatch(authority)
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("the host or port is malformed")
    username, _, password = login.partition(":")
    return Url(
        scheme, host, port, authority, Secret(rest[end:]), _decoded(username), Secret(_decoded(password))
    )


def listen_address(host: str) -> IpAddress:
    return ip_address({"localhost": "127.0.0.1", "*": "0.0.0.0"}.get(host, host))


def listen_endpoint(text: str, example: str) -> tuple[IpAddress, int]:
    """The address and port of a `listen` setting. Raises ValueError."""
    with suppress(ValueError):
        parts = urlsplit("//" + text.strip().lower().removeprefix("tcp://"))
        if parts.port:
            return listen_address(parts.hostname or ""), parts.port
    raise ValueError(f"listen must be an IP address of this machine and a port, such as {example}")


def looks_like_url(text: str) -> bool:
    """Also true of a mistyped one, which an error must not repeat as if it were a file's name."""
    return bool(_LIKE_A_URL.match(text))


def redact(text: str) -> str:
    """Any text that may be a URL, such as an argument, in a form that may be shown."""
    if match := re.search(
        r"(rtsps?|rtmps?|https?|onvif|panasonic|canon|mqtts?):/+(.*)", text, re.IGNORECASE | re.DOTALL
    ):
        try:
            return text[: match.start()] + str(parse_url(match[1], match[2]))
        except ValueError:
            return text[: match.start(2)] + HIDDEN
    return text


def _redact_tail(tail: str) -> str:
    """All that follows a doubtful field is hidden too, since a secret may hold separators."""
    for field in _FIELDS.finditer(tail):
        if not _is_harmless(field[2]):
            return tail[: field.end(1)] + HIDDEN
    return tail


def _is_harmless(field: str) -> bool:
    pieces = [piece.lower() for piece in _PIECES.findall(field)]
    known = all(piece in _HARMLESS_WORDS or _HARMLESS_NUMBER.fullmatch(piece) for piece in pieces)
    # A short password may by chance be made of single letters and numbers.
    return known and len(pieces) <= _MOST_PIECES and sum(len(p) == 1 and p.isalpha() for p in pieces) <= 1


def _encoded(text: str) -> str:
    return quote(text, safe="", errors="surrogateescape")


def _decoded(text: str) -> str:
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        return text  # Its % is a plain one, as in 100%better.
