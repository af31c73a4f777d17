"""What is at an address or on a serial port, for `init` and `doctor`. Nothing here moves a head."""

import select
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit, urlunsplit

from foveate.errors import FoveateError
from foveate.ptz.address import PtzAddress, Scheme
from foveate.ptz.drivers.pelco import codec as pelco
from foveate.ptz.drivers.visca import codec as visca
from foveate.ptz.emergency_stop import run_until
from foveate.ptz.link import LinkError, Reading, Ready, Report
from foveate.ptz.port_link import Framer
from foveate.ptz.profile import HeadProfile
from foveate.ptz.registry import check_reachable, open_link
from foveate.ptz.transport.stream import SerialPort

DEADLINE_S = 20.0
VISCA_BAUD_RATES = (9600, 38400, 19200, 4800, 2400, 115200)
PELCO_BAUD_RATES = (2400, 9600, 4800)
ADDRESSES = range(1, 8)
"""All that VISCA has, and the first few of Pelco-D's 255."""
ANSWER_S = 0.05
"""The wait for an answer, beyond the time of its bytes."""


class ProbeResult(NamedTuple):
    address: PtzAddress
    profile: HeadProfile
    reading: Reading | None
    answers: bool
    """False where nothing shows that there is a head: a one-way line, or the digital crop."""
    notes: list[str]


def probe(address: PtzAddress) -> ProbeResult:
    """Stop the head and make its acquaintance, as control does. Raises FoveateError with the reason."""
    check_reachable(address)
    reports: list[Report] = []

    def settled(news: list[Report]) -> bool:
        reports.extend(news)
        return any(
            isinstance(report, Reading)
            or (isinstance(report, LinkError) and report.down)
            or (isinstance(report, Ready) and not report.profile.reports_position)
            for report in news
        )

    with closing(open_link({"probe": address})) as link:
        run_until(link, settled, DEADLINE_S)
    troubles = [report for report in reports if isinstance(report, LinkError)]
    profile = next((report.profile for report in reports if isinstance(report, Ready)), None)
    if profile is None or any(trouble.down for trouble in troubles):
        raise FoveateError(troubles[-1].reason if troubles else f"the head at {address} does not answer")
    reading = next((report for report in reports if isinstance(report, Reading)), None)
    answers = (
        bool(reading)
        if address.scheme.startswith("pelco")
        else address.replies and address.scheme != "digital"
    )
    return ProbeResult(address, profile, reading, answers, [trouble.reason for trouble in troubles])


def scan(device: str) -> list[PtzAddress]:
    """The heads on a serial port, at the first protocol and baud rate at which any answers."""
    device = str(Path(device).absolute())
    check_reachable(PtzAddress("visca", device))
    searches: list[tuple[Scheme, int, Callable[[SerialPort], list[int]]]] = [
        *(("visca", baud, _visca_heads) for baud in VISCA_BAUD_RATES),
        *(("pelco-d", baud, _pelco_heads) for baud in PELCO_BAUD_RATES),
    ]
    for scheme, baud, search in searches:
        with closing(SerialPort(device, baud)) as port:
            try:
                while not port.open():
                    time.sleep(0.002)
                numbers = search(port)
            except OSError as error:
                raise FoveateError(port.explain(error)) from None
        if numbers:
            return [PtzAddress(scheme, device, baud=baud, address=number) for number in numbers]
    return []


def _visca_heads(port: SerialPort) -> list[int]:
    framer = visca.ReplyFramer()

    def answering() -> list[int]:
        asked = {number: visca.END + visca.packet(number, visca.ASK_VERSION) for number in ADDRESSES}
        return _senders(port, framer, asked)

    # Numbering comes second: it would undo addresses that were set by hand.
    numbering = visca.packet(visca.BROADCAST, visca.ADDRESS_SET)
    return answering() or (answering() if list(_hear(port, framer, numbering)) else [])


def _pelco_heads(port: SerialPort) -> list[int]:
    asked = {number: pelco.frame(number, pelco.Body(pelco.Op.ASK_PAN)) for number in ADDRESSES}
    return _senders(port, pelco.PelcoFramer(pelco.ANSWERS.values()), asked)


def _senders(port: SerialPort, framer: Framer, asked: dict[int, bytes]) -> list[int]:
    arrived = {sender for question in asked.values() for sender in _hear(port, framer, question)}
    return [number for number in asked if number in arrived]


def _hear(port: SerialPort, framer: Framer, question: bytes) -> Iterator[int | None]:
    port.write(question, 0)
    end_s = time.monotonic() + ANSWER_S + (len(question) + 10) * port.byte_ns / 1e9
    while (left_s := end_s - time.monotonic()) > 0 and select.select(port.filenos(), [], [], left_s)[0]:
        yield from (sender for data in port.read(0) for sender, _ in framer.feed(data))


def stream_uri(address: PtzAddress) -> str:
    """The RTSP address that an ONVIF camera gives, on the configured host and without a login before it."""
    import asyncio

    from foveate.ptz.drivers.onvif.port import load_client
    from foveate.ptz.drivers.onvif.responses import MediaProfile, choose_profile
    from foveate.ptz.transport.rpc import RpcCall, RpcReply

    async def ask() -> RpcReply:
        client = load_client()(address)
        try:
            answer = await client.perform(RpcCall("GetProfiles", 1))
            if answer.failure:
                return answer
            profile = choose_profile(answer.read(list[MediaProfile]) or [], address.profile, steerable=False)
            setup = {"Stream": "RTP-Unicast", "Transport": {"Protocol": "RTSP"}}
            return await client.perform(
                RpcCall("GetStreamUri", 2, {"ProfileToken": profile.token, "StreamSetup": setup})
            )
        finally:
            await client.close()

    check_reachable(address)
    try:
        answer = asyncio.run(ask())
    except ValueError as error:
        raise FoveateError(f"the camera at {address}: {error}") from None
    try:
        parts = urlsplit(answer.result["Uri"].strip())
        place = address.endpoint.rpartition(":")[0] + (f":{parts.port}" if parts.port else "")
    except (AttributeError, LookupError, TypeError, ValueError):
        parts = urlsplit("")
    if parts.scheme not in ("rtsp", "rtsps"):
        raise FoveateError(f"the camera at {address}: {answer.error or 'it names no RTSP stream'}")
    return str(urlunsplit(parts._replace(netloc=place)))
