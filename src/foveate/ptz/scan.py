"""Which heads on a serial line answer an inquiry. It blocks, so it is for set-up only."""

import select
import time

from foveate.ptz.port_link import Deframer
from foveate.ptz.transport.stream import SerialPort

SCANNED_UNITS = range(1, 8)
"""All that VISCA has, and the first few of Pelco-D's 255."""
REPLY_TIMEOUT_S = 0.05
"""Beyond the time of the bytes on the wire."""


def answering_units(port: SerialPort, framer: Deframer[bytes], inquiries: dict[int, bytes]) -> list[int]:
    answered = {sender for inquiry in inquiries.values() for sender in senders(port, framer, inquiry)}
    return [unit for unit in inquiries if unit in answered]


def senders(port: SerialPort, framer: Deframer[bytes], inquiry: bytes) -> list[int | None]:
    """Send an inquiry, and return the sender of each reply that comes in time."""
    port.write(inquiry, 0)
    found: list[int | None] = []
    end_s = time.monotonic() + REPLY_TIMEOUT_S + (len(inquiry) + 10) * port.byte_ns / 1e9
    while (left_s := end_s - time.monotonic()) > 0 and select.select(port.filenos(), [], [], left_s)[0]:
        found += [sender for data in port.read(0) for sender, _ in framer.feed(data)]
    return found
