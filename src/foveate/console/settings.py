"""The table `[console]`: where the web console listens, and who may use it."""

import re
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import force_setattr

from foveate.urls import IpAddress, listen_address

DEFAULT_PORT = 8470

_TOKEN = re.compile(r"[!-~]{16,256}")  # It travels in a header, and nothing slows a guesser but its length.
_HOST_NAME = re.compile(r"[a-z0-9_]([a-z0-9_.-]{0,251}[a-z0-9])?", re.IGNORECASE)


class ConsoleSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    enabled: bool = True
    host: str = "127.0.0.1"
    """An IP address of this machine, or `0.0.0.0` for all of them."""
    port: Annotated[int, Meta(ge=0, le=65535)] | None = None
    """Unset: 8470, or a free port if that is taken. 0: a free port. Any other is waited for while taken."""
    token: str | None = None
    token_file: str | None = None
    """A file that holds the token. Loading the config reads it into `token`."""
    token_required: bool = False
    """Ask for a token even on loopback. If none is set, one is made and kept in the state folder."""
    names: tuple[str, ...] = ()
    """Host names by which browsers reach the console, besides `localhost` and this machine's own."""

    def __post_init__(self) -> None:
        try:
            self.address  # noqa: B018
        except ValueError:
            raise ValueError(
                "host must be an IP address of this machine, such as 127.0.0.1 or 0.0.0.0"
            ) from None
        if self.token is not None:
            force_setattr(self, "token", self.token.strip())
            if not is_token(self.token):
                raise ValueError("the token must be 16 to 256 ASCII letters, digits or signs, without spaces")
        for name in self.names:
            if not _HOST_NAME.fullmatch(name):
                raise ValueError(
                    f"names must be bare host names, such as cameras.example.org, not {name[:60]!r}"
                )

    def __repr__(self) -> str:
        return "ConsoleSettings(...)"  # Its fields hold the token.

    @property
    def address(self) -> IpAddress:
        return listen_address(self.host.strip().lower().strip("[]"))

    @property
    def needs_token(self) -> bool:
        """Other names mean a proxy in front, through which others reach even a loopback address."""
        return bool(self.token or self.token_required or self.names or not self.address.is_loopback)


def is_token(text: str) -> bool:
    return bool(_TOKEN.fullmatch(text))
