"""Stop heads whose owner has died. It is quick to import, as every millisecond is more travel."""

import codecs
import select
import time
from collections.abc import Callable, Mapping

from foveate.errors import FoveateError
from foveate.ptz.address import PtzAddress
from foveate.ptz.connect import open_link, plugin_of
from foveate.ptz.link import Link, LinkError, Ready, Report

DEADLINE_S = 1.0
PER_HEAD_S = 0.25
"""For each further head, which may share the wire."""
LOGIN_DEADLINE_S = 10.0
"""Logging in takes several calls. Meanwhile the last move's own timeout runs out, where it is honoured."""


def prepare(heads: Mapping[str, PtzAddress]) -> None:
    """Load what `stop_heads` would need for these heads, ahead of any emergency."""
    codecs.lookup("idna")  # Python imports it at the first look-up of a host.
    for head in heads.values():
        plugin_of(head.driver).preload()


def stop_heads(heads: Mapping[str, PtzAddress], deadline_s: float | None = None) -> bool:
    """Stop pan, tilt and zoom, and tell whether every head confirmed it before the deadline."""
    return not _stop(heads, deadline_s)


def unstopped_heads(heads: Mapping[str, PtzAddress]) -> dict[str, str]:
    """Stop pan, tilt and zoom. Returns, by camera, why a head did not confirm it."""
    try:
        return _stop(heads, None)
    except FoveateError as error:
        return dict.fromkeys(heads, str(error))


def _stop(heads: Mapping[str, PtzAddress], deadline_s: float | None) -> dict[str, str]:
    """It takes no lock, so it does not matter whether the last owner has let go of the port yet."""
    heads = {camera: head for camera, head in heads.items() if head.driver.physical}
    if deadline_s is None:
        logs_in = any(head.driver.has_login for head in heads.values())
        deadline_s = (LOGIN_DEADLINE_S if logs_in else DEADLINE_S) + PER_HEAD_S * (len(heads) - 1)
    link = open_link(heads, exclusive=False)  # Every link begins by stopping its heads.
    silent = dict.fromkeys(heads, "it did not answer")
    unconfirmed = dict(silent)

    def stopped(reports: list[Report]) -> bool:
        for report in reports:
            if isinstance(report, Ready):
                unconfirmed.pop(report.camera, None)
            elif isinstance(report, LinkError) and report.camera in unconfirmed:
                unconfirmed[report.camera] = report.reason
        return link.stopped()

    try:
        return {} if run_until(link, stopped, deadline_s) else unconfirmed or silent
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
