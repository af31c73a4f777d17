"""The kinds of option that an address can have, and how each is read as people type it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

OptionValue = bool | int | float | str | tuple[float, float] | None

BAUD_RATES = (1200, 2400, 4800, 9600, 19200, 38400, 57600, 115200)
YES_NO = dict.fromkeys(("yes", "true", "on", "1"), True) | dict.fromkeys(("no", "false", "off", "0"), False)
_SEPARATORS = str.maketrans("", "", " -_")


class Option(NamedTuple):
    default: OptionValue
    parse: Callable[[str], OptionValue]
    """Raises ValueError with the words that follow "must be"."""


def choice(values: Mapping[str, OptionValue]) -> Callable[[str], OptionValue]:
    def parse(text: str) -> OptionValue:
        for spelling, value in values.items():
            if _normalised(spelling) == _normalised(text):
                return value
        raise ValueError(f"one of {', '.join(values)}")

    return parse


def baud(default: int) -> Option:
    return Option(default, choice({str(rate): rate for rate in BAUD_RATES}))


def number(default: int, lowest: int, highest: int) -> Option:
    def parse(text: str) -> int:
        if text.isdecimal() and lowest <= int(text) <= highest:
            return int(text)
        raise ValueError(f"from {lowest} to {highest}")

    return Option(default, parse)


def travel(axis: str, limit_deg: int) -> Option:
    """The degrees at the two ends of an axis. High comes first where positions count the other way."""

    def parse(text: str) -> tuple[float, float]:
        with suppress(ValueError):
            first, last = map(float, text.split(","))
            if abs(first) <= limit_deg and abs(last) <= limit_deg and abs(last - first) >= 1:
                return first, last
        raise ValueError(f"two different angles within ±{limit_deg}, as in {axis}=-30,90")

    return Option(None, parse)


def scale(axis: str) -> Option:
    """Units of position to a degree. Negative where positions count the other way."""

    def parse(text: str) -> float:
        with suppress(ValueError):
            if 1 <= abs(float(text)) <= 10_000:
                return float(text)
        raise ValueError(f"from 1 to 10000 units a degree, or minus that, as in {axis}_scale=51.2")

    return Option(None, parse)


def _normalised(text: str) -> str:
    """Without the differences between `EVI D30` and `evi-d30`, or between `01` and `1`."""
    return text.lstrip("0") if text.isdigit() else text[:1].lower() + text[1:].lower().translate(_SEPARATORS)
