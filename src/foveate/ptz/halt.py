"""Stop heads whose owner has died. It is quick to import, as every millisecond is more travel."""

import select
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from foveate.ptz.address import PtzAddress
from foveate.ptz.drivers import open_link
from foveate.ptz.link import Link, Report
from foveate.ptz.ports import Errand

DEADLINE_S = 1.0
NEIGHBOUR_S = 0.25
"""For each further head, which may share the wire."""
ONVIF_DEADLINE_S = 10.0
"""Logging in takes several calls. Meanwhile the last move's own timeout runs out, where it is honoured."""


def prepare(heads: Mapping[str, PtzAddress]) -> None:
    """Begin to load what `halt` would need for these heads: ONVIF's library takes a second."""
    if any(head.scheme == "onvif" for head in heads.values()):
        from foveate.ptz.onvif.port import load_client

        with suppress(ImportError):  # Control names the missing library.
            Errand(load_client).result()


def halt(heads: Mapping[str, PtzAddress], deadline_s: float | None = None) -> bool:
    """Stop pan, tilt and zoom, and tell whether every head confirmed it before the deadline.

    It takes no lock, so it does not matter whether the last owner has let go of the port yet.
    """
    heads = {camera: head for camera, head in heads.items() if head.scheme != "digital"}
    if deadline_s is None:
        onvif = any(head.scheme == "onvif" for head in heads.values())
        deadline_s = (ONVIF_DEADLINE_S if onvif else DEADLINE_S) + NEIGHBOUR_S * (len(heads) - 1)
    link = open_link(heads, exclusive=False)  # Every link begins by stopping its heads.
    try:
        return run_until(link, lambda _: link.stopped(), deadline_s)
    finally:
        link.close()


def run_until(link: Link, done: Callable[[list[Report]], object], deadline_s: float) -> bool:
    """Poll a link in real time until `done` is true of a poll's reports. False at the deadline."""
    end_ns = time.monotonic_ns() + int(deadline_s * 1e9)
    while not done(link.poll(now_ns := time.monotonic_ns())):
        if now_ns >= end_ns:
            return False
        waiting = select.poll()
        for fileno in link.filenos():
            waiting.register(fileno, select.POLLIN)
        waiting.poll(max(min(link.wake_ns(), end_ns) - time.monotonic_ns(), 0) / 1e6)
    return True
