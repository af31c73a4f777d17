"""Which network protocols the head on one host speaks. It blocks, so it is for set-up only.

Each address is tried by its own driver, with no login, so the search can lock no account.
"""

import socket
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from msgspec.structs import replace

from foveate import logins
from foveate.errors import FoveateError
from foveate.ptz.address import PtzAddress, parse_ptz
from foveate.ptz.probe import ProbeResult, probe
from foveate.ptz.registry import DRIVERS, DriverSpec
from foveate.ptz.transcript import Transcript

CONNECT_TIMEOUT_S = 2.0


class HostScan(NamedTuple):
    """Both lists are in the order of the table of drivers."""

    working: list[ProbeResult]
    locked: list[PtzAddress]
    """These ask for a login, so the protocol is only a guess."""
    alive: bool
    """Whether the host took or refused any connection."""


def usual_ports(driver: DriverSpec) -> tuple[int, ...]:
    return driver.port, *driver.more_ports


def candidates(host: str, given_port: int = 0) -> list[PtzAddress]:
    """Each network protocol on its usual ports, and on the one that was given."""
    found: list[PtzAddress] = []
    for driver in (driver for driver in DRIVERS.values() if driver.port):
        for port in dict.fromkeys(filter(None, (*usual_ports(driver), given_port))):
            plain = parse_ptz(f"{driver.scheme}://host:{port}")
            assert plain
            usual = replace(plain, host=host)
            for variant in (usual, usual.with_options(framing="raw"), usual.with_options(framing="sony")):
                found += [] if variant in found else [variant]
    return found


def scan_host(addresses: list[PtzAddress], transcripts: list[Transcript]) -> HostScan:
    """Ports are tried side by side, and the protocols of one port in turn, until one works."""
    by_port: dict[tuple[bool, int], list[PtzAddress]] = defaultdict(list)
    for address in addresses:
        by_port[address.driver.transport == "udp", address.port].append(address)
    with ThreadPoolExecutor(len(by_port)) as pool:
        scans = list(pool.map(lambda group: _scan_port(group, transcripts), by_port.values()))
    working = (found for scan in scans for found in scan.working)
    return HostScan(
        sorted(working, key=lambda found: addresses.index(found.address)),
        sorted((address for scan in scans for address in scan.locked), key=addresses.index),
        any(scan.alive for scan in scans),
    )


def _scan_port(addresses: list[PtzAddress], transcripts: list[Transcript]) -> HostScan:
    first, locked = addresses[0], []
    connects = first.driver.transport != "udp"
    try:
        if connects:
            socket.create_connection((first.host, first.port), CONNECT_TIMEOUT_S).close()
    except OSError as error:
        return HostScan([], [], isinstance(error, ConnectionRefusedError))
    for address in addresses:
        try:
            if (found := probe(address, transcripts)).answers:
                return HostScan([found], [], alive=True)
        except FoveateError as error:
            locked += [address] if logins.MISSING in str(error) else []
    return HostScan([], locked, connects)
