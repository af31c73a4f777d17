"""Hours of the week in local time, such as `mon-fri 18:00-07:00; sat-sun`.

A schedule is a set of minutes on the wall clock. It keeps no timer, so it is right as soon as it is asked
again, whether summer time has begun or the clock has jumped.
"""

import re
import time
from functools import lru_cache
from typing import NamedTuple

MAX_CHARACTERS = 1000

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = 24 * 60
_WEEK = 7 * _DAY
_DAY_SETS = {
    "daily": range(7),
    "always": range(7),
    "weekday": range(5),
    "weekdays": range(5),
    "weekend": range(5, 7),
    "weekends": range(5, 7),
}
_TO = r"\s*(?:[-\u2010-\u2015\u2212]|\bto\b)\s*"
_TIME = r"([0-9]{1,2})(?:[:.]([0-9]{2}))?(?:\s*([ap]m)\b)?"
_TOKEN = re.compile(
    rf"(?P<hours>{_TIME}{_TO}{_TIME})(?![\w:.])|(?P<first>[a-z]+)(?:{_TO}(?P<last>[a-z]+))?|(?P<other>[^\s,]+)"
)
_EXAMPLE = "Write days and hours such as 'mon-fri 18:00-07:00; sat-sun'"


class Schedule(NamedTuple):
    minutes: int
    """Bit n is set if the schedule is open in minute n of the week, counted from Monday 00:00."""

    def is_open(self, wall_s: float) -> bool:
        """At this many seconds since 1970, in the box's time zone."""
        return self._has(_minute_of_week(wall_s))

    def next_change(self, wall_s: float) -> str | None:
        """When it next opens or closes, such as `Mon 18:00`. None if it never does."""
        now = _minute_of_week(wall_s)
        ahead = (self.minutes | self.minutes << _WEEK) >> now & (1 << _WEEK) - 1
        changes = ahead ^ (1 << _WEEK) - 1 if ahead & 1 else ahead
        if not changes:
            return None
        day, minute = divmod((now + (changes & -changes).bit_length() - 1) % _WEEK, _DAY)
        return f"{_DAYS[day][:3].title()} {minute // 60:02}:{minute % 60:02}"

    def _has(self, minute: int) -> bool:
        return bool(self.minutes >> minute & 1)


@lru_cache(maxsize=256)
def parse_schedule(text: str) -> Schedule:
    """Raises ValueError, which says what is wrong. Hours that pass midnight belong to their first day."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"a schedule has at most {MAX_CHARACTERS} characters")
    if text.strip().lower() == "never":
        return Schedule(0)
    periods = [period for part in re.split(r"[;\n]", text.lower()) for period in _periods(part)]
    if not periods:
        raise ValueError(f"the schedule is empty. {_EXAMPLE}")
    minutes = 0
    for days, hours in periods:
        for day in days or range(7):
            for start, length in hours or [(0, _DAY)]:
                minutes |= (1 << length) - 1 << day * _DAY + start
    return Schedule((minutes | minutes >> _WEEK) & (1 << _WEEK) - 1)


def check_schedule(name: str, text: str | None) -> None:
    """For a settings struct's `__post_init__`: the ValueError names the setting."""
    try:
        if text is not None:
            parse_schedule(text)
    except ValueError as error:
        raise ValueError(f"{name} is no schedule: {error}") from None


def _minute_of_week(wall_s: float) -> int:
    time.tzset()  # Or a change of the box's time zone would go unnoticed until a restart.
    local = time.localtime(wall_s)
    return local.tm_wday * _DAY + local.tm_hour * 60 + local.tm_min


def _periods(text: str) -> list[tuple[list[int], list[tuple[int, int]]]]:
    """Each has its days, and the start and length of its hours in minutes. A day after hours begins one."""
    periods: list[tuple[list[int], list[tuple[int, int]]]] = []
    for token in _TOKEN.finditer(text):
        if token["other"]:
            raise ValueError(f"{token[0][:40]!r} is neither a day nor a range of hours. {_EXAMPLE}")
        if token[0] == "and":
            continue
        if not periods or (token["first"] and periods[-1][1]):
            periods.append(([], []))
        days, hours = periods[-1]
        if token["hours"]:
            hours.append(_hours(token))
        else:
            days += _days(token["first"], token["last"])
    if len(periods) > 1 and not periods[0][0]:
        raise ValueError("put the days before their hours, or a ';' after hours that are for every day")
    return periods


def _days(first: str, last: str | None) -> list[int]:
    if last is None and first in _DAY_SETS:
        return list(_DAY_SETS[first])
    start, end = _day(first), _day(last or first)
    return [(start + offset) % 7 for offset in range((end - start) % 7 + 1)]


def _day(word: str) -> int:
    for number, name in enumerate(_DAYS):
        if len(word) > 1 and f"{name}s".startswith(word):
            return number
    raise ValueError(f"{word[:40]!r} is no day. {_EXAMPLE}")


def _hours(token: re.Match[str]) -> tuple[int, int]:
    start_parts, end_parts = token.group(2, 3, 4), token.group(5, 6, 7)
    start, end = _minute_of_day(*start_parts) % _DAY, _minute_of_day(*end_parts)
    if bool(start_parts[2]) != bool(end_parts[2]):
        raise ValueError(f"{token[0]!r} needs am or pm at both ends, or at neither")
    if not end_parts[2] and len(end_parts[0]) == 1 and end < start < 13 * 60:
        raise ValueError(f"{token[0]!r} could end in the afternoon or at night: write 17:00, 5pm or 05:00")
    return start, (end - start) % _DAY or _DAY


def _minute_of_day(hour: str, minute: str | None, half: str | None) -> int:
    hours, minutes = int(hour), int(minute or 0)
    if minutes > 59 or hours * 60 + minutes > _DAY or (half and not 1 <= hours <= 12):
        raise ValueError(f"'{hour}:{minutes:02}{half or ''}' is no time of day")
    return (hours % 12 + 12 * (half == "pm") if half else hours) * 60 + minutes
