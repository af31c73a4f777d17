"""The table `[publish]`: the bus over TCP, for subscribers on other boxes."""

import re

from msgspec import Struct

from foveate.bus.messages import KINDS
from foveate.urls import IpAddress, listen_endpoint

_PUBLIC_KEY = re.compile(r"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}")  # Z85


class PublishSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    listen: str | None = None
    """An address of this box and a port, such as `127.0.0.1:5570` or `0.0.0.0:5570`. Unset, it is off."""
    topics: tuple[str, ...] = ("track", "pose", "event", "health")
    """Kinds, such as `track`, or single topics, such as `track/main`."""
    secret_key_file: str | None = None
    """The daemon's key, from `foveate bus keys`. With it, traffic is encrypted."""
    subscribers: tuple[str, ...] = ()
    """The public keys of those who may connect."""

    def __post_init__(self) -> None:
        for topic in self.topics:
            if topic.partition("/")[0] not in KINDS:
                raise ValueError(f"there is no topic {topic[:40]!r}; topics begin with {', '.join(KINDS)}")
        for key in self.subscribers:
            if not _PUBLIC_KEY.fullmatch(key):
                raise ValueError("subscribers must be public keys of 40 characters, from `foveate bus keys`")
        if bool(self.secret_key_file) != bool(self.subscribers):
            raise ValueError("set both secret_key_file and subscribers. `foveate bus keys` makes the keys")
        if self.listen is not None and not self.address[0].is_loopback and not self.secret_key_file:
            raise ValueError(
                "to listen beyond loopback, set secret_key_file and subscribers. "
                "`foveate bus keys` makes the keys"
            )

    @property
    def endpoint(self) -> str:
        host, port = self.address
        return f"tcp://[{host}]:{port}" if host.version == 6 else f"tcp://{host}:{port}"

    @property
    def address(self) -> tuple[IpAddress, int]:
        return listen_endpoint(self.listen or "", "127.0.0.1:5570")
