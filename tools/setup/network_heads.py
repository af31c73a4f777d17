"""The search of a host for its head, and its outcome in words, for `init` and `doctor`."""

import re

from foveate.errors import FoveateError
from foveate.ptz.address import PtzAddress
from foveate.ptz.host_scan import HostScan, candidates, scan_host
from foveate.ptz.registry import DRIVERS
from foveate.ptz.transcript import Transcript
from foveate.tools.setup.daemons import Daemons

_LINK_OPTIONS = ("framing", "sequence", "replies", "tls")


def bare_host(ptz: str | None) -> str | None:
    """The host, if `--ptz` is an IP address or a name with dots, and no more."""
    match = re.fullmatch(
        r"([a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63})+)|\[([0-9a-f:]+)\]", (ptz or "").strip().lower()
    )
    return match and (match[1] or match[2])


def search(host: str, port: int, daemons: Daemons, transcripts: list[Transcript]) -> HostScan | None:
    """None where it could get in the way of a running daemon."""
    addresses = candidates(host, port)
    busy = daemons.unknown or any(map(daemons.steering, addresses))
    return None if busy else scan_host(addresses, transcripts)


def head_on(host: str, daemons: Daemons, transcripts: list[Transcript]) -> tuple[PtzAddress, list[str]]:
    """The best address of the head on a host, and what to tell of it. Raises FoveateError."""
    if (scan := search(host, 0, daemons, transcripts)) is None:
        raise FoveateError(
            f"{host} was not searched, as that could disturb the running daemon. Stop it first."
        )
    if scan.working:
        best, *others = scan.working
        also = [f"it also answers at {other.address}" for other in others]
        return best.address, [f"found a head at {best.address}", *also, *best.notes]
    if len(scan.locked) == 1:
        return scan.locked[0], [f"found a head at {scan.locked[0]}, which asks for a login"]
    raise FoveateError(f"no head answers on {host}. {advice(scan, None)}")


def advice(scan: HostScan, given: PtzAddress | None) -> str:
    """What to do, now that the address that was given has failed."""
    if scan.working:
        notes = "".join(f"Note that {note}. " for found in scan.working for note in found.notes)
        choices = _choices([found.address for found in scan.working], given)
        return f"{notes}The host has a head at another address. Set {choices}"
    if not scan.alive:
        return "No other protocol or port answers either. Check its power, address and port."
    drivers = [given.driver] if given else DRIVERS.values()
    switches = "".join(f" {text}." for text in dict.fromkeys(row.switch_advice for row in drivers) if text)
    if scan.locked:
        return (
            f"The host is up.{switches} It asks for a login, which was not tried, for these. Give `username`"
            f" and `password`, and set the one for your camera: {_choices(scan.locked, given)}"
        )
    return (
        f"The host is up, but no protocol answers on its usual ports.{switches} Check its address and port."
    )


def _choices(found: list[PtzAddress], given: PtzAddress | None) -> str:
    """What the user has set for the head itself, such as its profile, holds for the same protocol."""
    kept = {
        name: value for name, value in (given.options if given else {}).items() if name not in _LINK_OPTIONS
    }
    same = given and given.driver.folder
    return " or ".join(
        f'ptz = "{address.with_options(**kept) if address.driver.folder == same else address}"'
        for address in found
    )
