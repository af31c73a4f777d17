"""The tables `[alerts.NAME]`: a webhook, and the visits that it is told of."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, to_builtins
from msgspec.structs import force_setattr

from foveate.schedule import check_schedule
from foveate.urls import HIDDEN, Url, parse_url

MAX_ALERTS = 16

Occasion = Literal["entered", "loitering", "ended"]

_FORM = "such as https://host/path; in a login there, percent-encode any sign"
_OWN_HEADERS = ("host", "content-type", "content-length", "transfer-encoding", "idempotency-key")


class AlertSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    url: str | None = None
    url_file: str | None = None
    """A file that holds the address. Loading the config reads it into `url`, and so for the two below."""
    username: str | None = None
    password: str | None = None
    password_file: str | None = None
    token: str | None = None
    token_file: str | None = None
    token_header: str | None = None
    """The header that carries the token as it is. Unset, it goes as `Authorization: Bearer`."""
    ca_file: str | None = None
    cameras: tuple[str, ...] = ()
    zones: tuple[str, ...] = ()
    """None means anywhere in the picture."""
    when: Occasion = "entered"
    again_at_end: bool = False
    hours: str | None = None
    max_per_minute: Annotated[int, Meta(ge=0, le=600)] = 6
    """Further visits are gathered into one alert. 0 sets no limit."""
    console_url: str | None = None
    """The console as the receiver reaches it, which the links begin with."""

    def __post_init__(self) -> None:
        if self.url is None and not self.url_file:
            raise ValueError("url is missing. Set it, or name a file that holds it in url_file")
        if self.token is not None:
            force_setattr(self, "token", self.token.strip())
            if not re.fullmatch("[ -~]+", self.token):
                raise ValueError("token must be one line of ASCII letters, digits or signs")
        header = (self.token_header or "Authorization").lower()
        if not re.fullmatch("[a-z0-9_-]{1,64}", header) or header in _OWN_HEADERS:
            raise ValueError("token_header must be the bare name of a header, such as X-Api-Key")
        if self.token_header and not (self.token or self.token_file):
            raise ValueError("token_header has nothing to carry. Set token or token_file")
        if self.url is not None:
            if self.token and (self.address.username or self.address.password) and header == "authorization":
                raise ValueError("token and a login both need the header Authorization. Keep one")
            if self.address.scheme != "https" and self.ca_file:
                raise ValueError("ca_file is for TLS, so the address must begin with https://")
        if self.console_url is not None:
            console = _web_address("console_url", self.console_url)
            if console.username or console.password or re.search("[?# ]", console.tail.reveal()):
                raise ValueError("console_url must have no login and no query")
        check_schedule("hours", self.hours)

    def __repr__(self) -> str:
        return "AlertSettings(...)"  # Its fields hold secrets.

    @property
    def address(self) -> Url:
        return _web_address("url", self.url or "").with_login(self.username, self.password)

    @property
    def receiver(self) -> str:
        """All of the address that may be shown: a webhook's path is often its only secret."""
        url = self.address
        return f"{url.scheme}://{url.authority}/{HIDDEN * bool(url.tail.reveal().strip('/'))}"

    @property
    def has_secret_url(self) -> bool:
        url = _web_address("url", self.url or "")
        return bool(url.username or url.password or url.tail.reveal().strip("/"))

    def public(self) -> dict[str, Any]:
        """As plain data without the secrets. A user name may be a token too."""
        data: dict[str, Any] = to_builtins(self) | {"url": self.receiver}
        return {key: value for key, value in data.items() if key not in ("username", "password", "token")}

    def watches(self, camera: str) -> bool:
        return not self.cameras or camera in self.cameras


def _web_address(setting: str, text: str) -> Url:
    scheme, _, rest = text.strip().partition("://")
    try:
        if scheme.lower() in ("http", "https") and rest.isprintable():
            return parse_url(scheme.lower(), rest)
    except ValueError:
        pass
    raise ValueError(f"{setting} must be one address, {_FORM}")
