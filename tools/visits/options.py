"""The options of `foveate visits`, as a filter."""

import time

from foveate.errors import UsageError
from foveate.tools.postmortem import times
from foveate.visits.search import VisitFilter

_FORMS = '14:00, 2pm, "yesterday 14:00", "2026-05-30 14:00", -2h or "10 min ago"'


def visit_filter(since: str | None, until: str | None, camera: str | None, zone: str | None) -> VisitFilter:
    """A time of day means the latest such time or, for `until`, the next one from `since`."""
    for option, name in ("--camera", camera), ("--zone", zone):
        if name and name.encode(errors="replace").decode() != name:
            raise UsageError(f"{option}: the name holds bytes that are not UTF-8.")
    wanted, now_ns, since_ns = VisitFilter(camera=camera, zone=zone), time.time_ns(), None
    if since is not None:
        since_ns = _parse("--since", since, now_ns, None)
        wanted = wanted._replace(since_ms=since_ns // 1_000_000)
    if until is not None:
        wanted = wanted._replace(until_ms=_parse("--until", until, now_ns, since_ns) // 1_000_000)
    if wanted.until_ms < wanted.since_ms:
        raise UsageError(f"--until {until} comes before --since {since}.")
    return wanted


def _parse(option: str, typed: str, now_ns: int, since_ns: int | None) -> int:
    if since_ns is None and typed.lstrip().startswith("+"):
        raise UsageError(f"{option}: only --until can begin with +, which counts from --since.")
    try:
        return times.parse(typed, times.ReferenceTimes(since_ns or 0, now_ns, now_ns), since_ns)
    except UsageError:
        raise UsageError(f"{option}: cannot read the time {typed[:60]!r}. Write it like {_FORMS}.") from None
