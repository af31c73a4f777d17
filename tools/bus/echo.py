"""Prints messages as they come."""

import sys
from collections.abc import Iterable

from foveate.bus.codec import unpack
from foveate.recording.format import RECORDED_KINDS, kind_of
from foveate.recording.gaps import GapCounter, read_stamp
from foveate.tools.bus import format


def echo(batches: Iterable[list[tuple[str, bytes]]], count: int | None, as_json: bool) -> int:
    """Returns how many messages it printed. Gaps are told on standard error."""
    gaps, printed = GapCounter(), 0
    for batch in batches:
        for topic, data in batch:
            try:
                stamp = read_stamp(data)
                line = (
                    format.json_line(topic, data).decode() if as_json else _line(topic, data, stamp.wall_ns)
                )
            except ValueError as error:
                print(format.printable(f"foveate: a message on {topic} is garbled: {error}"), file=sys.stderr)
                continue
            if missing := gaps.before(topic, stamp.epoch, stamp.seq):
                print(format.printable(f"foveate: missed {missing} messages on {topic}"), file=sys.stderr)
            sys.stdout.write(line)
            printed += 1
            if printed == count:
                return printed
        sys.stdout.flush()
    return printed


def _line(topic: str, data: bytes, wall_ns: int) -> str:
    schema = RECORDED_KINDS.get(kind_of(topic))
    text = format.summary(unpack(data, schema)) if schema else f"{len(data)} bytes"
    return format.printable(f"{format.clock(wall_ns)}  {topic:<22} {text}") + "\n"
