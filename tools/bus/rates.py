"""Measures each topic: rate, bandwidth, gaps and age."""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from foveate.recording.gaps import GapCounter, read_stamp
from foveate.tools.bus.format import printable
from foveate.tools.status_view import aligned


@dataclass
class _TopicCounts:
    size_bytes: int = 0
    missed: int = 0
    last_ns: int | None = None
    longest_wait_ns: int = 0
    ages_ns: list[int] = field(default_factory=list)


class RateMeter:
    """Measures each topic. One that falls silent reads zero, as does a filter that nothing matches."""

    def __init__(self, prefixes: Iterable[str], now_ns: int) -> None:
        self._prefixes = [prefix for prefix in prefixes if prefix]
        self._since_ns = now_ns
        self._gaps = GapCounter()
        self._counts: defaultdict[str, _TopicCounts] = defaultdict(_TopicCounts)

    def add(self, topic: str, data: bytes, now_ns: int) -> None:
        try:
            stamp = read_stamp(data)
        except ValueError:
            return
        counts = self._counts[topic]
        counts.size_bytes += len(topic) + len(data)
        counts.missed += self._gaps.before(topic, stamp.epoch, stamp.seq)
        counts.longest_wait_ns = max(counts.longest_wait_ns, now_ns - (counts.last_ns or now_ns))
        counts.last_ns = now_ns
        counts.ages_ns.append(now_ns - stamp.t_ns)

    def read(self, now_ns: int) -> dict[str, dict[str, Any]]:
        """By topic, since the last reading. `missed` counts from the start."""
        seconds, self._since_ns = max(now_ns - self._since_ns, 1) / 1e9, now_ns
        unmatched = {
            p: _TopicCounts() for p in self._prefixes if not any(t.startswith(p) for t in self._counts)
        }
        readings = {}
        for topic, counts in sorted((self._counts | unmatched).items()):
            wait_ns = None if counts.last_ns is None else max(counts.longest_wait_ns, now_ns - counts.last_ns)
            readings[topic] = {
                "rate_hz": len(counts.ages_ns) / seconds,
                "bytes_per_s": counts.size_bytes / seconds,
                "missed": counts.missed,
                "longest_wait_ms": None if wait_ns is None else wait_ns / 1e6,
                "age_ms": statistics.median(counts.ages_ns) / 1e6 if counts.ages_ns else None,
            }
            counts.size_bytes, counts.longest_wait_ns, counts.ages_ns = 0, 0, []
        return readings


def table(readings: dict[str, dict[str, Any]]) -> str:
    def milliseconds(value: float | None) -> str:
        return "-" if value is None else f"{value:.1f} ms"

    rows = [
        (
            printable(topic),
            f"{reading['rate_hz']:.1f}/s",
            f"{reading['bytes_per_s'] / 1000:.1f} kB/s",
            str(reading["missed"]),
            milliseconds(reading["longest_wait_ms"]),
            milliseconds(reading["age_ms"]),
        )
        for topic, reading in readings.items()
    ]
    header = ("TOPIC", "RATE", "BANDWIDTH", "MISSED", "LONGEST WAIT", "AGE")
    return "\n".join(aligned([header, *(rows or [("(none)", "0.0/s", "0.0 kB/s", "0", "-", "-")])]))
