"""Where a head is and how to talk to it: the value of `--ptz`, and of `ptz` in the config."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Self
from urllib.parse import parse_qsl, quote, unquote

from msgspec import Struct
from msgspec.structs import replace

from foveate.errors import UsageError
from foveate.ptz.options import OptionValue
from foveate.ptz.registry import DRIVERS, DriverSpec, drivers_on
from foveate.urls import Secret, parse_url

MAX_URL_LENGTH = 2000
_EXAMPLE_PLACES = {"serial": ":///dev/ttyUSB0", "v4l2": ":///dev/video0", "none": ""}
_ESCAPES = str.maketrans({"%": "%25", "?": "%3F"})


class PtzAddress(Struct, frozen=True, omit_defaults=True):
    """As text it leaves the credentials out. Encoded by msgspec it holds them."""

    scheme: str
    options: dict[str, OptionValue]
    """Every option that the scheme takes, given or not."""
    device: str = ""
    host: str = ""
    port: int = 0
    username: str = ""
    password: Secret = Secret()
    keeps_settings: bool = False
    """For a check: the driver changes nothing in the camera's menu, such as its own tracking."""

    @property
    def driver(self) -> DriverSpec:
        return DRIVERS[self.scheme]

    @property
    def endpoint(self) -> str:
        """The device, or the host and port."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return self.device or (f"{host}:{self.port}" if host else "")

    @property
    def baud(self) -> int:
        """0 for anything but a serial port."""
        return rate if isinstance(rate := self.options.get("baud"), int) else 0

    @property
    def unit(self) -> int:
        """The head's number on its line: the option `address`."""
        return unit if isinstance(unit := self.options.get("address"), int) else 1

    @property
    def replies(self) -> bool:
        """False for a line that is wired one way."""
        return bool(self.options.get("replies", True))

    @property
    def width_px(self) -> int:
        """The most pixels across the reframed picture. 0 for a head that does not crop."""
        return width if isinstance(width := self.options.get("width"), int) else 0

    @property
    def head_key(self) -> tuple[str, int, OptionValue]:
        """Equal for addresses of one head that differ only in their other options or login."""
        return self.endpoint, self.unit, self.options.get(self.driver.channel_option, "")

    @property
    def contended_endpoint(self) -> str:
        """Equal for heads that two processes cannot talk to at once. UDP cameras share our reply port."""
        return f"udp:{self.port}" if self.driver.transport == "udp" else self.endpoint

    def link_key(self, camera: str) -> str:
        """Equal for cameras that must share one link, and so one control worker. It resolves symlinks."""
        if self.driver.transport in ("http", "none"):
            return f"{self.scheme}:{camera}"
        return os.path.realpath(self.device) if self.device else self.contended_endpoint

    def travel(self, axis: str) -> tuple[float, float] | None:
        """The option `pan` or `tilt`."""
        return ends_deg if isinstance(ends_deg := self.options.get(axis), tuple) else None

    def with_options(self, **options: OptionValue) -> Self:
        """Options that the scheme does not take are ignored."""
        return replace(self, options={name: options.get(name, old) for name, old in self.options.items()})

    def __str__(self) -> str:
        query = "&".join(
            f"{name}={format_option(self.options[name])}"
            for name, default in _defaults(self.driver, self.port).items()
            if self.options[name] != default
        )
        place = f"://{self.device.translate(_ESCAPES) or self.endpoint}" if self.endpoint else ""
        return f"{self.scheme}{place}{'?' if query else ''}{query}"

    def __repr__(self) -> str:
        return f"PtzAddress({str(self)!r})"


def device_address(driver: DriverSpec, device: str) -> PtzAddress:
    """With the default of every option."""
    return PtzAddress(driver.scheme, _defaults(driver), device)


def parse_ptz(url: str, username: str | None = None, password: str | None = None) -> PtzAddress | None:
    """Read an address as people type it; None means no head. No error repeats the credentials.

    `username` and `password` are taken as they are, and win over percent-encoded ones in the URL.
    """
    url = url.strip()
    if len(url) > MAX_URL_LENGTH or not url.isprintable():
        raise UsageError(f"a PTZ address must be one line of at most {MAX_URL_LENGTH} characters")
    if url.lower() in ("", "none"):
        return None
    if url.startswith(("/", "~", ".")):
        return _parse_device(drivers_on("serial")[0], url.removeprefix("//"))
    name = re.split("[:?]", url)[0]
    rest = url[len(name) :].removeprefix(":").removeprefix("//")
    for driver in DRIVERS.values():
        if name.lower() in (driver.scheme, *driver.aliases):
            return (
                _parse_host(driver, rest, username, password) if driver.port else _parse_device(driver, rest)
            )
    examples = ", ".join(map(_example, DRIVERS.values()))
    raise UsageError(f"the PTZ address names no known protocol; write it like {examples} or none")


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
        if (owner := owners.setdefault(head.head_key if head.host else (key, head.unit), camera)) != camera:
            hint = "; give each its own ?address=" if "address" in head.options else ""
            raise UsageError(f"cameras {owner} and {camera} would both steer the head at {head}{hint}")
        neighbours[camera] = head
    return list(links.values())


def format_option(value: OptionValue) -> str:
    if isinstance(value, tuple):
        return ",".join(f"{angle_deg:g}" for angle_deg in value)
    return ("no", "yes")[value] if isinstance(value, bool) else quote(str(value))


def _example(driver: DriverSpec) -> str:
    return driver.scheme + _EXAMPLE_PLACES.get(driver.transport, "://HOST")


def _defaults(driver: DriverSpec, port: int = 0) -> dict[str, OptionValue]:
    defaults = {name: option.default for name, option in driver.options.items()}
    if driver.other_port and driver.other_port[0] == port:
        _, name, value = driver.other_port
        defaults[name] = value
    return defaults


def _parse_device(driver: DriverSpec, rest: str) -> PtzAddress:
    path, _, query = rest.partition("?")
    if driver.physical:
        path = _device_path(driver, unquote(path))
    elif path:
        raise UsageError(f"the PTZ address `{driver.scheme}` takes no device or host")
    return device_address(driver, path).with_options(**_parse_options(driver, query))


def _device_path(driver: DriverSpec, path: str) -> str:
    if path.startswith(("dev/", "/~")):  # One slash too few, or one too many.
        path = f"/{path}" if path[0] == "d" else path[1:]
    if not path.startswith(("/", "~", ".")) or not path.isprintable():
        others = sorted(_example(row) for row in DRIVERS.values() if row.folder == driver.folder and row.port)
        hint = f"; for a network camera, write {' or '.join(others)}" if others else ""
        raise UsageError(
            f"a {driver.scheme} address needs the path of a device, as in {_example(driver)}{hint}"
        )
    return str(Path(os.path.expanduser(path)).absolute())  # noqa: PTH111 (it never raises)


def _parse_host(driver: DriverSpec, rest: str, username: str | None, password: str | None) -> PtzAddress:
    scheme = driver.scheme
    try:
        url = parse_url(scheme, rest, has_path=False).with_login(username, password)
    except ValueError:
        raise UsageError(
            f"a {scheme} address needs a host, and may have a port from 1 to 65535, "
            f"as in {scheme}://192.168.0.90:{driver.port}"
        ) from None
    path, _, query = url.tail.reveal().partition("#")[0].partition("?")
    if path.rstrip("/").lower() not in ("", driver.path):
        raise UsageError(f"a {scheme} address takes no path after its host")
    given, other = _parse_options(driver, query), driver.other_port
    port = url.port or (other[0] if other and other[1:] in given.items() else driver.port)
    address = PtzAddress(scheme, _defaults(driver, port) | given, host=url.host, port=port)
    # Where the protocol has no login, one that is given was meant for the video.
    return replace(address, username=url.username, password=url.password) if driver.has_login else address


def _parse_options(driver: DriverSpec, query: str) -> dict[str, OptionValue]:
    options: dict[str, OptionValue] = {}
    for typed, text in parse_qsl(query.replace(";", "&").replace("?", "&"), keep_blank_values=True):
        name = typed.strip().lower()
        if name not in driver.options:
            known = ", ".join(driver.options)
            # Anything but a word with a value may be a token, or the end of a password.
            which = f"option {name!r}" if text and re.fullmatch("[a-z_ -]{1,16}", name) else "such option"
            raise UsageError(f"a {driver.scheme} address has no {which}; its options are: {known}")
        try:
            value = driver.options[name].parse(text.strip())
        except ValueError as allowed:
            raise UsageError(
                f"{name} in a {driver.scheme} address must be {allowed}, not {text.strip()!r}"
            ) from None
        if options.setdefault(name, value) != value:
            raise UsageError(f"the PTZ address gives {name} twice, with different values")
    return options
