"""The table `[cameras.NAME.visca_port]`."""

from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated

from msgspec import Meta, Struct

from foveate.urls import IpAddress, listen_endpoint

MAX_ALLOWED = 100


class ViscaPortSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    listen: str | None = None
    """An address of this box and a port, for UDP and TCP, such as `0.0.0.0:52381`. Unset, it is off."""
    allow: Annotated[tuple[str, ...], Meta(max_length=MAX_ALLOWED)] = ()
    """The addresses or networks that are served besides loopback."""
    move_timeout_s: Annotated[float, Meta(ge=0.5, le=120)] = 10.0
    """A drive ends this long after its last command, in case its stop was lost."""

    def __post_init__(self) -> None:
        networks = self.networks
        if self.listen is not None and not self.address[0].is_loopback and not networks:
            raise ValueError(
                "VISCA has no login, so to listen beyond loopback, list the controllers in `allow`"
            )

    @property
    def address(self) -> tuple[IpAddress, int]:
        return listen_endpoint(self.listen or "", "127.0.0.1:52381")

    @property
    def networks(self) -> list[IPv4Network | IPv6Network]:
        return [_network(entry) for entry in self.allow]

    def shares_port_with(self, host: IpAddress, port: int) -> bool:
        """Whether it would take that address from whoever else listens there."""
        if self.listen is None:
            return False
        own_host, own_port = self.address
        return own_port == port and (own_host == host or own_host.is_unspecified or host.is_unspecified)


def _network(entry: str) -> IPv4Network | IPv6Network:
    with suppress(ValueError):
        if (network := ip_network(entry.strip(), strict=False)).prefixlen:
            return network
    raise ValueError(
        f"`allow` has {entry[:50]!r}. Give a controller's IP address, such as 192.168.1.20, or its network, "
        "such as 192.168.1.0/24"
    )
