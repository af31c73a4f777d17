"""The table `[mqtt]`: the site's broker, and what this box tells it."""

import re
import socket
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct

from foveate.errors import UsageError
from foveate.urls import Secret, parse_url

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_LEVEL = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}"  # One level of a topic, with no wildcard.
_FORM = "mqtt://host:1883 or, with TLS, mqtts://host:8883; in a password there, percent-encode any sign"


@dataclass(frozen=True, slots=True)
class BrokerAddress:
    scheme: str
    host: str
    port: int
    prefix: str
    """What every topic of the site begins with."""
    username: str
    password: Secret
    ca_file: str | None

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}/{self.prefix}"


def parse_broker(
    text: str, username: str | None = None, password: str | None = None, ca_file: str | None = None
) -> BrokerAddress:
    """The URL's path is the prefix. `username` and `password` count as typed, and go before the URL's."""
    scheme, _, rest = (text if "://" in text else f"mqtt://{text.strip()}").strip().partition("://")
    try:
        url = parse_url(scheme.lower(), rest).with_login(username, password)
        prefix = url.tail.reveal().strip("/") or "foveate"
        if url.scheme not in _PORTS or not re.fullmatch(f"{_LEVEL}(/{_LEVEL})*", prefix):
            raise ValueError
    except ValueError:
        raise UsageError(f"the broker must be {_FORM}") from None
    if url.password and not url.username:
        raise UsageError("the broker's password needs a user name beside it")
    if ca_file and url.scheme != "mqtts":
        raise UsageError("a certificate file is for TLS, so the broker must begin with mqtts://")
    port = url.port or _PORTS[url.scheme]
    return BrokerAddress(url.scheme, url.host, port, prefix, url.username, url.password, ca_file)


class CameraFeatures(Struct, frozen=True):
    """What Home Assistant is shown of a camera, besides its occupancy and count."""

    zones: tuple[str, ...] = ()
    pictures: bool = False
    switch: bool = False


class MqttSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    broker: str | None = None
    """Unset, there is no bridge."""
    username: str | None = None
    password: str | None = None
    password_file: str | None = None
    ca_file: str | None = None
    """The authority that signed the broker's certificate, where the system does not know it."""
    box: str | None = None
    """This box's name, which no other at the site may have. Unset, it is the host name."""
    tracks_hz: Annotated[float, Meta(ge=0, le=120)] = 2.0
    """The most track messages a second for each camera. 0 sends none."""
    commands: bool = False
    """Let whoever may publish to this box's command topic steer its cameras."""
    home_assistant: bool = False
    """Announce each camera by Home Assistant's discovery."""
    discovery_prefix: str = "homeassistant"

    def __post_init__(self) -> None:
        if self.box is not None and not re.fullmatch(_LEVEL, self.box):
            raise ValueError("box must be 1 to 64 letters, digits, dots, - or _")
        if not re.fullmatch(f"{_LEVEL}(/{_LEVEL}){{0,3}}", self.discovery_prefix):
            raise ValueError("discovery_prefix must be a topic of letters, digits, dots, - or _")
        if self.home_assistant and not self.broker:
            raise ValueError("home_assistant needs a broker, which is the one that Home Assistant uses")
        self.address  # noqa: B018

    def __repr__(self) -> str:
        return "MqttSettings(...)"  # Its fields hold the password.

    @property
    def address(self) -> BrokerAddress | None:
        return parse_broker(self.broker, self.username, self.password, self.ca_file) if self.broker else None

    @property
    def box_name(self) -> str:
        return self.box or socket.gethostname()
