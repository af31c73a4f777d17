"""What is at an address or on a serial port, for `init` and `doctor`. Nothing here moves a head."""

import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from foveate.errors import FoveateError
from foveate.ptz.address import PtzAddress, device_address
from foveate.ptz.connect import check_reachable, open_link, plugin_of
from foveate.ptz.emergency_stop import run_until
from foveate.ptz.link import Exchange, Link, LinkError, Reading, Ready, Report
from foveate.ptz.profile import HeadProfile
from foveate.ptz.registry import drivers_on
from foveate.ptz.transcript import CAMERA, RecordedLink, Transcript
from foveate.ptz.transport.stream import SerialPort

DEADLINE_S = 20.0


class ProbeResult(NamedTuple):
    address: PtzAddress
    profile: HeadProfile
    reading: Reading | None
    answers: bool
    """False where nothing shows that there is a head: a one-way line, or the digital crop."""
    notes: list[str]


class MisaddressedError(FoveateError):
    """Nothing at the address speaks its protocol."""


def probe(address: PtzAddress, transcripts: list[Transcript] | None = None) -> ProbeResult:
    """Stop the head and identify it, leaving its settings as they are. Raises FoveateError with the reason.

    What passes through its port is added to `transcripts`.
    """
    check_reachable(address)
    reports: list[Report] = []

    def settled(latest: list[Report]) -> bool:
        reports.extend(latest)
        return any(
            isinstance(report, Reading)
            or (isinstance(report, LinkError) and report.down)
            or (isinstance(report, Ready) and not report.profile.reports_position)
            for report in latest
        )

    link: Link
    checked = replace(address, keeps_settings=True)
    if transcripts is None:
        link = open_link({CAMERA: checked})
    else:
        link = recorded = RecordedLink(checked)
        transcripts.append(recorded.transcript)
    with closing(link):
        run_until(link, settled, DEADLINE_S)
    errors = [report for report in reports if isinstance(report, LinkError)]
    profile = next((report.profile for report in reports if isinstance(report, Ready)), None)
    if profile is None or any(error.down for error in errors):
        received = (each.data for each in reports if isinstance(each, Exchange) and each.direction == "rx")
        error = (
            FoveateError if any(map(plugin_of(address.driver).recognises, received)) else MisaddressedError
        )
        raise error(errors[-1].reason if errors else f"the head at {address} does not answer")
    reading = next((report for report in reports if isinstance(report, Reading)), None)
    driver = address.driver
    answers = driver.physical and (address.replies if driver.acknowledges else bool(reading))
    return ProbeResult(address, profile, reading, answers, [error.reason for error in errors])


def scan(device: str) -> list[PtzAddress]:
    """The heads on a serial port, at the first protocol and baud rate at which any answers."""
    device = str(Path(device).absolute())
    drivers = drivers_on("serial")
    check_reachable(device_address(drivers[0], device))
    for driver in drivers:
        plugin = plugin_of(driver)
        for baud in plugin.scan_baud_rates:
            with closing(SerialPort(device, baud)) as port:
                try:
                    while not port.open():
                        time.sleep(0.002)
                    units = plugin.find_units(port)
                except OSError as error:
                    raise FoveateError(port.explain(error)) from None
            if units:
                return [device_address(driver, device).with_options(baud=baud, address=n) for n in units]
    return []


def stream_uri(address: PtzAddress) -> str:
    """The address of the video that the camera names, for a driver that `names_stream`."""
    check_reachable(address)
    return plugin_of(address.driver).stream_uri(address)
