"""Times as people type them."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from foveate.errors import UsageError
from foveate.recording.reader import END_OF_TIME_NS

AROUND_NS = 120_000_000_000

_SECOND_NS = 1_000_000_000
_OVERNIGHT_NS = 12 * 3600 * _SECOND_NS  # 23:50 to 00:10 passes midnight, but 14:10 to 14:00 is a slip.
_UNITS = {
    0.001: "ms",
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    86_400: "d day days",
    604_800: "w week weeks",
}
_UNIT_S = {name: seconds for seconds, names in _UNITS.items() for name in names.split()}
_AMOUNT = r"(\d{1,12}(?:\.\d+)?|an?(?= )) ?([a-z]+) ?"
_SPAN = re.compile(rf"(?P<sign>[+-]?) ?(?P<amounts>(?:{_AMOUNT})+?)(?P<ago> ago)?")
_DAY = re.compile(r"(today|yesterday|\d{4}-\d\d-\d\d)[ t]?")
_CLOCK = re.compile(r"(\d\d?)(?::(\d\d)(?::(\d\d(?:\.\d+)?))?)? ?([ap]m)?")
_FORMS = (
    '"10 min ago", 14:02, "yesterday 14:02", "2026-05-30 14:02", +30s (from the start) or -30s (from the end)'
)


class ReferenceTimes(NamedTuple):
    """What a typed time may be relative to: the recording's start and end, and the present."""

    start_ns: int
    end_ns: int
    now_ns: int


def span(since: str | None, until: str | None, around: str | None, times: ReferenceTimes) -> tuple[int, int]:
    if around is not None:
        if since is not None or until is not None:
            raise UsageError("--around takes the place of --since and --until. Give one or the other.")
        middle_ns = parse(around, times)
        return max(0, middle_ns - AROUND_NS), min(middle_ns + AROUND_NS, END_OF_TIME_NS)
    since_ns = None if since is None else parse(since, times)
    until_ns = END_OF_TIME_NS if until is None else parse(until, times, since_ns)
    if since_ns is not None and until_ns < since_ns:
        raise UsageError(f"--until {until} comes before --since {since}.")
    return since_ns or 0, until_ns


def parse(typed: str, times: ReferenceTimes, after_ns: int | None = None) -> int:
    """A time of day is local, and means the latest such time in the recording or the next from `after_ns`."""
    try:
        found_ns = _parse(" ".join(typed.lower().split()), times, after_ns)
    except (ValueError, KeyError, OverflowError):
        raise UsageError(f"cannot read the time {typed[:60]!r}. Write it like {_FORMS}.") from None
    return min(max(found_ns, 0), END_OF_TIME_NS)


def _parse(text: str, times: ReferenceTimes, after_ns: int | None) -> int:
    if text == "now":
        return times.now_ns
    if day := _DAY.match(text):
        if not day[1].isalpha():
            try:
                return _ns(datetime.fromisoformat(text.upper()))
            except ValueError:
                chosen = date.fromisoformat(day[1])
        else:
            chosen = _date(times.now_ns) - timedelta(days=day[1] == "yesterday")
        return _ns(datetime.combine(chosen, _time_of_day(text[day.end() :] or "0:00")))
    if (match := _SPAN.fullmatch(text)) and not _CLOCK.fullmatch(text):
        amounts = re.findall(_AMOUNT, match["amounts"])
        span_ns = round(sum(_UNIT_S[unit] * (1 if n.isalpha() else float(n)) for n, unit in amounts) * 1e9)
        if match["sign"] and match["ago"]:
            raise ValueError(text)
        if match["sign"]:
            return times.start_ns + span_ns if match["sign"] == "+" else times.end_ns - span_ns
        return times.now_ns - span_ns
    return _on_the_likely_day(_time_of_day(text), times, after_ns)


def _time_of_day(text: str) -> time:
    match = _CLOCK.fullmatch(text)
    if not match or not (match[2] or match[4]):
        raise ValueError(text)
    hour, seconds = int(match[1]), float(match[3] or 0)
    if match[4]:
        if not 1 <= hour <= 12:
            raise ValueError(text)
        hour = hour % 12 + 12 * (match[4] == "pm")
    return time(hour, int(match[2] or 0), int(seconds), min(round(seconds % 1 * 1e6), 999_999))


def _on_the_likely_day(clock: time, times: ReferenceTimes, after_ns: int | None) -> int:
    day = _date(times.end_ns if after_ns is None else after_ns)
    following, same, previous = (_ns(datetime.combine(day + timedelta(n), clock)) for n in (1, 0, -1))
    if after_ns is not None:
        return following if same < after_ns and following - after_ns < _OVERNIGHT_NS else same
    return min(following, same, previous, key=lambda ns: max(times.start_ns - ns, ns - times.end_ns, 0))


def _date(time_ns: int) -> date:
    return date.fromtimestamp(time_ns // _SECOND_NS)


def _ns(moment: datetime) -> int:
    return round(moment.timestamp() * 1e6) * 1000
