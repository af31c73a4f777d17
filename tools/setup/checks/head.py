"""Whether the head answers, and if not, whether it would at another baud rate, address or port."""

import re
from collections.abc import Callable
from contextlib import suppress

from foveate.bus.client import subscribe
from foveate.errors import FoveateError
from foveate.ptz.address import PtzAddress
from foveate.ptz.connect import check_reachable
from foveate.ptz.probe import MisaddressedError, ProbeResult, probe
from foveate.ptz.profile import HeadProfile
from foveate.ptz.transcript import Transcript
from foveate.tools.setup import devices, network_heads
from foveate.tools.setup.checks.finding import Finding, State
from foveate.tools.setup.daemons import DaemonCamera, Daemons, same_head

Scan = Callable[[str], list[PtzAddress]]

_POSE_S = 2.0


def check_head(
    head: PtzAddress | None, daemons: Daemons, scan: Scan, transcripts: list[Transcript]
) -> tuple[list[Finding], HeadProfile | None]:
    """The profile is that of the head that answered."""
    if head is None:
        return [_finding("ok", "none, so people are tracked and nothing is steered.")], None
    if not head.driver.physical:
        return [_finding("ok", f"{head.scheme}: a moving crop of the picture.")], None
    if held := daemons.steering(head):
        return [_ask_daemon(head, held)], None
    if daemons.unknown:
        return [_finding("skipped", f"{head} was left alone: a daemon may be steering it.")], None
    try:
        check_reachable(head)
    except FoveateError as error:
        ports = [port.path for port in devices.serial_devices()] if head.baud else []
        hint = (
            f" This machine has {', '.join(ports[:8])}." if ports and "does not exist" in str(error) else ""
        )
        return [_finding("failed", f"{error}.{hint}")], None
    try:
        found = probe(head, transcripts)
    except FoveateError as error:
        if head.host and isinstance(error, MisaddressedError):
            return [_finding("failed", _suggest_transport(head, error, daemons, transcripts))], None
        return [_finding("failed", _suggest_settings(head, scan) or f"{error}.{_more_advice(head)}")], None
    if not found.answers and head.replies:
        others = network_heads.search(head.host, head.port, daemons, transcripts) if head.host else None
        if others and others.working:
            return [
                _finding("failed", f"nothing answers at {head}. {network_heads.advice(others, head)}")
            ], None
        if suggestion := _suggest_settings(head, scan):
            return [_finding("failed", suggestion)], None
    return [_describe(found), *(_finding("warning", f"{note}.") for note in found.notes)], found.profile


def _finding(state: State, message: str) -> Finding:
    return Finding("head", state, message)


def _describe(found: ProbeResult) -> Finding:
    head, profile, reading = found.address, found.profile, found.reading
    if not found.answers:
        return _finding(
            "warning",
            f"{head} opens, but nothing answers, as on a line that is wired one way. To see whether the head"
            " hears, start the daemon and turn it with `foveate ptz`.",
        )
    if reading is None:
        return _finding(
            "warning", f"{head}: {profile.name}, which does not tell its position, so zones cannot work."
        )
    zoom = profile.magnification_at(reading.zoom_position)
    where = f"pan {reading.pan_deg:.1f}°, tilt {reading.tilt_deg:.1f}°, zoom {zoom:.1f}×"
    return _finding("ok", f"{head}: {profile.name}, at {where}.")


def _suggest_settings(head: PtzAddress, scan: Scan) -> str | None:
    """The address to use, if a scan finds heads with other settings on the serial port."""
    if not head.baud:
        return None
    try:
        heads = scan(head.device)
    except FoveateError as error:
        holder = devices.holder(head.device)
        return f"{error}." + (f" {holder} has it open." if holder else "")
    if not heads or any(same_head(head, other) for other in heads):
        return None
    # The rest of what the user has set, such as the profile, still holds.
    choices = [
        head.with_options(baud=other.baud, address=other.unit) if other.scheme == head.scheme else other
        for other in sorted(heads, key=lambda other: other.unit != head.unit)
    ]
    settings = " or ".join(f'ptz = "{choice}"' for choice in choices)
    return f"nothing answers at {head}, but the port has a head with other settings. Set {settings}"


def _suggest_transport(
    head: PtzAddress, error: FoveateError, daemons: Daemons, transcripts: list[Transcript]
) -> str:
    """The driver's list of things to check is dropped, since the search has checked them."""
    if (others := network_heads.search(head.host, head.port, daemons, transcripts)) is None:
        return f"{error}. Stop the daemon and run this again to have other protocols and ports tried."
    cause = re.sub(r"; check (?!the port, or).*", "", str(error))
    return f"{cause}. {network_heads.advice(others, head)}"


def _more_advice(head: PtzAddress) -> str:
    if not head.baud:
        return ""
    return (
        " Other baud rates and addresses were tried too. A VISCA cable goes into the head's IN socket;"
        " for a line that is wired one way, add the option replies=no."
    )


def _ask_daemon(head: PtzAddress, held: DaemonCamera) -> Finding:
    stop = "Stop the daemon and run this again to have it probed."
    if not (held.head and same_head(held.head, head)):
        return _finding("skipped", f"{head} was left alone: the running daemon steers {held.head}. {stop}")
    row, pose = held.workers.get("control"), None
    with suppress(TimeoutError):
        pose = next(subscribe("pose", camera=held.name, timeout_s=_POSE_S, runtime_dir=held.runtime_dir))
    if row and (fault := row["fault"]):
        return _finding("warning" if pose else "failed", f"{head}: the running daemon says: {fault}. {stop}")
    if pose is None:
        return _finding("skipped", f"{head} belongs to the running daemon, which shows no pose. {stop}")
    return _finding("ok", f"{head}: the running daemon steers it.")
