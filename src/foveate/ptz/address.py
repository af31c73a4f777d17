"""Where a head is and how to talk to it: the value of `--ptz`, and of `ptz` in the config."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qsl, quote, unquote

from msgspec import Struct

from foveate.errors import UsageError
from foveate.ptz.drivers.visca.models import ALIASES, MODELS
from foveate.urls import Secret, parse_url

Scheme = Literal["visca", "visca+udp", "visca+tcp", "pelco-d", "pelco-d+tcp", "onvif", "uvc", "digital"]

BAUD_RATES = (1200, 2400, 4800, 9600, 19200, 38400, 57600, 115200)
MAX_URL_LENGTH = 2000
RAW_VISCA_UDP_PORT = 1259
DIGITAL_WIDTH = 1280
WIDTHS = range(64, 7681)

_POSITIONS: dict[str, Any] = {"goto": True, "pan": None, "tilt": None}
_OPTIONS: dict[Scheme, dict[str, Any]] = {
    "visca": {"baud": 9600, "address": 1, "profile": "", "replies": True},
    "visca+udp": {"profile": "", "framing": "sony", "sequence": True, "replies": True},
    "visca+tcp": {"address": 1, "profile": "", "replies": True},
    "pelco-d": {"baud": 2400, "address": 1, "replies": True} | _POSITIONS,
    "pelco-d+tcp": {"address": 1, "replies": True} | _POSITIONS,
    "onvif": {"profile": "", "tls": False, "verify": True} | _POSITIONS,
    "uvc": {"goto": True},
    "digital": {"width": DIGITAL_WIDTH},
}
"""The options that each scheme takes, with their defaults."""
_PORTS = {"visca+udp": 52381, "visca+tcp": 5678, "pelco-d+tcp": 4001, "onvif": 80}
_SPELLINGS = {"pelcod": "pelco-d", "pelco": "pelco-d", "pelco_d": "pelco-d", "v4l2": "uvc"}
_YES_NO = dict.fromkeys(("yes", "true", "on", "1"), True) | dict.fromkeys(("no", "false", "off", "0"), False)
_FORMS = (
    "visca:///dev/ttyUSB0, visca+udp://HOST, visca+tcp://HOST, pelco-d:///dev/ttyUSB0, onvif://HOST, "
    "uvc:///dev/video0, digital or none"
)


class PtzAddress(Struct, frozen=True, omit_defaults=True):
    """As text it leaves the credentials out. Encoded by msgspec it holds them."""

    scheme: Scheme
    device: str = ""
    host: str = ""
    port: int = 0
    baud: int = 0
    address: int = 1
    """The head's number on its line."""
    profile: str = ""
    """VISCA: the model, where the head is not to be asked. ONVIF: the media profile's name or token."""
    replies: bool = True
    """False for a line that is wired one way."""
    framing: Literal["sony", "raw"] = "sony"
    sequence: bool = True
    """False for a camera that works only if every message is numbered 0."""
    tls: bool = False
    verify: bool = True
    """False to accept any TLS certificate."""
    goto: bool = True
    """False for a head that offers moves to a position, but does them badly or not at all."""
    pan: tuple[float, float] | None = None
    tilt: tuple[float, float] | None = None
    """The degrees at the two ends of the travel. High comes first where positions count the other way."""
    width: int = 0
    """The most pixels across the reframed picture."""
    username: str = ""
    password: Secret = Secret()

    @property
    def endpoint(self) -> str:
        """The device, or the host and port."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return self.device or (f"{host}:{self.port}" if host else "")

    def link_key(self, camera: str) -> str:
        """Equal for cameras that must share one link, and so one control worker."""
        if self.scheme == "visca+udp":
            return f"udp:{self.port}"
        if self.scheme in ("onvif", "digital"):
            return f"{self.scheme}:{camera}"
        return os.path.realpath(self.device) if self.device else self.endpoint

    def __str__(self) -> str:
        query = "&".join(
            f"{name}={_spelt(value)}"
            for name, default in _defaults(self.scheme, self.port).items()
            if (value := getattr(self, name)) != default
        )
        place = f"://{self.device.translate(_ESCAPES) or self.endpoint}" if self.endpoint else ""
        return f"{self.scheme}{place}{'?' if query else ''}{query}"

    def __repr__(self) -> str:
        return f"PtzAddress({str(self)!r})"


def parse_ptz(url: str, username: str | None = None, password: str | None = None) -> PtzAddress | None:
    """Read an address as people type it; None means no head. No error repeats the credentials.

    `username` and `password` are taken as they are, and win over percent-encoded ones in the URL.
    """
    url = url.strip()
    if len(url) > MAX_URL_LENGTH or not url.isprintable():
        raise UsageError(f"a PTZ address must be one line of at most {MAX_URL_LENGTH} characters")
    if url.lower() in ("", "none"):
        return None
    name = re.split("[:?]", url)[0]
    name, rest = ("visca", url) if url.startswith(("/", "~", ".")) else (name, url[len(name) :])
    name = _SPELLINGS.get(name.lower(), name.lower())
    scheme = next((scheme for scheme in _OPTIONS if scheme == name), None)
    if scheme is None:
        raise UsageError(f"the PTZ address names no known protocol; write it like {_FORMS}")
    rest = rest.removeprefix(":").removeprefix("//")
    if scheme in _PORTS:
        fields, query = _network_fields(scheme, rest, username, password)
    else:
        path, _, query = rest.partition("?")
        fields = _device_fields(scheme, path)
    options = _options(scheme, query)
    if scheme in _PORTS and not fields["port"]:
        raw = options.get("framing") == "raw"
        fields["port"] = RAW_VISCA_UDP_PORT if raw else 443 if options.get("tls") else _PORTS[scheme]
    return PtzAddress(scheme, **fields, **_defaults(scheme, fields.get("port", 0)) | options)


def group_by_link(heads: Mapping[str, PtzAddress]) -> list[dict[str, PtzAddress]]:
    """Sort cameras into those that share a link. Raises UsageError if two of them clash."""
    links: dict[str, dict[str, PtzAddress]] = {}
    owners: dict[tuple[object, ...], str] = {}
    for camera, head in heads.items():
        key = head.link_key(camera)
        neighbours = links.setdefault(key, {})
        for other, theirs in neighbours.items():
            if (head.scheme, head.baud) != (theirs.scheme, theirs.baud):
                raise UsageError(
                    f"cameras {other} and {camera} share {head.endpoint}, "
                    f"so they need the same protocol and baud rate, not {theirs} and {head}"
                )
        place = (head.host, head.port, head.profile if head.scheme == "onvif" else "") if head.host else key
        if (owner := owners.setdefault((place, head.address), camera)) != camera:
            hint = "; give each its own ?address=" if "address" in _OPTIONS[head.scheme] else ""
            raise UsageError(f"cameras {owner} and {camera} would both steer the head at {head}{hint}")
        neighbours[camera] = head
    return list(links.values())


def _spelt(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(f"{angle_deg:g}" for angle_deg in value)
    return ("no", "yes")[value] if isinstance(value, bool) else quote(str(value))


def _defaults(scheme: Scheme, port: int) -> dict[str, Any]:
    if scheme == "visca+udp" and port == RAW_VISCA_UDP_PORT:
        return _OPTIONS[scheme] | {"framing": "raw"}
    if scheme == "onvif" and port == 443:
        return _OPTIONS[scheme] | {"tls": True}
    return _OPTIONS[scheme]


def _device_fields(scheme: Scheme, path: str) -> dict[str, Any]:
    if scheme == "digital":
        if path:
            raise UsageError("the PTZ address `digital` takes no device or host")
        return {}
    path = unquote(path)
    if path.startswith(("dev/", "/~")):  # One slash too few, or one too many.
        path = f"/{path}" if path[0] == "d" else path[1:]
    if not path.startswith(("/", "~", ".")) or not path.isprintable():
        example = "uvc:///dev/video0" if scheme == "uvc" else f"{scheme}:///dev/ttyUSB0"
        network = "" if scheme == "uvc" else f"; for a network camera, write {scheme}+tcp://HOST"
        network += " or visca+udp://HOST" if scheme == "visca" else ""
        raise UsageError(f"a {scheme} address needs the path of a device, as in {example}{network}")
    return {"device": str(Path(os.path.expanduser(path)).absolute())}  # noqa: PTH111 (it never raises)


def _network_fields(
    scheme: Scheme, rest: str, username: str | None, password: str | None
) -> tuple[dict[str, Any], str]:
    try:
        url = parse_url(scheme, rest, has_path=False).with_login(username, password)
    except ValueError:
        raise UsageError(
            f"a {scheme} address needs a host, and may have a port from 1 to 65535, "
            f"as in {scheme}://192.168.0.90:{_PORTS[scheme]}"
        ) from None
    path, _, query = url.tail.reveal().partition("#")[0].partition("?")
    if path.rstrip("/").lower() not in ("", "/onvif/device_service"):
        raise UsageError(f"a {scheme} address takes no path after its host")
    # No other protocol has a login, so one that is given was meant for the video.
    login = {"username": url.username, "password": url.password} if scheme == "onvif" else {}
    return {"host": url.host, "port": url.port} | login, query


def _options(scheme: Scheme, query: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for typed, text in parse_qsl(query.replace(";", "&").replace("?", "&"), keep_blank_values=True):
        name = typed.strip().lower()
        if name not in _OPTIONS[scheme]:
            known = ", ".join(_OPTIONS[scheme]) or "none"
            # Anything but a word with a value may be a token, or the end of a password.
            which = f"option {name!r}" if text and re.fullmatch("[a-z_ -]{1,16}", name) else "such option"
            raise UsageError(f"a {scheme} address has no {which}; its options are: {known}")
        value = _value(scheme, name, text.strip())
        if options.setdefault(name, value) != value:
            raise UsageError(f"the PTZ address gives {name} twice, with different values")
    return options


def _value(scheme: Scheme, name: str, text: str) -> object:
    choices: Mapping[str, object]
    if name == "profile" and scheme == "onvif":
        return text
    if name in ("pan", "tilt"):
        return _travel(name, text)
    if name == "width":
        if not (text.isdecimal() and int(text) in WIDTHS):
            raise UsageError(f"width must be from {WIDTHS[0]} to {WIDTHS[-1]} pixels, not {text!r}")
        return int(text)
    if name == "profile":
        choices = {model: model for model in MODELS} | ALIASES
    elif name == "baud":
        choices = {str(baud): baud for baud in BAUD_RATES}
    elif name == "address":
        choices = {str(number): number for number in range(1, 8 if "visca" in scheme else 256)}
    else:
        choices = {"sony": "sony", "raw": "raw"} if name == "framing" else _YES_NO
    for spelling, value in choices.items():
        if _plain(spelling) == _plain(text):
            return value
    allowed = f"from 1 to {len(choices)}" if name == "address" else f"one of {', '.join(choices)}"
    raise UsageError(f"{name} in a {scheme} address must be {allowed}, not {text!r}")


def _travel(name: str, text: str) -> tuple[float, float]:
    most_deg = 180 if name == "pan" else 90
    with suppress(ValueError):
        first, last = map(float, text.split(","))
        if abs(first) <= most_deg and abs(last) <= most_deg and abs(last - first) >= 1:
            return first, last
    raise UsageError(
        f"{name} in a PTZ address must be two different angles within ±{most_deg}, "
        f"as in {name}=-30,90, not {text!r}"
    )


def _plain(text: str) -> str:
    """Without the differences between `EVI D30` and `evi-d30`, or between `01` and `1`."""
    return text.lstrip("0") if text.isdigit() else text[:1].lower() + text[1:].lower().translate(_SEPARATORS)


_ESCAPES = str.maketrans({"%": "%25", "?": "%3F"})
_SEPARATORS = str.maketrans("", "", " -_")
