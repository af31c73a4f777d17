"""Writes part of a recording in another form."""

import csv
import io
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from foveate.errors import UsageError
from foveate.recording.format import Record
from foveate.recording.writer import McapWriter
from foveate.tools.bus import format
from foveate.tools.postmortem import tables
from foveate.tools.postmortem.foxglove import FoxgloveWriter
from foveate.tools.postmortem.source import Excerpt

_BY_SUFFIX = {
    ".mcap": "mcap",
    ".csv": "csv",
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".mp4", ".mkv", ".mov"), "video"),
}


def format_for(out: Path | None, asked: str | None) -> str:
    by_name = _BY_SUFFIX.get(out.suffix.lower()) if out else "jsonl"
    if out is None and asked in ("mcap", "foxglove"):
        raise UsageError("an MCAP file needs a name. Add --out FILE.mcap.")
    if found := asked or by_name:
        return found
    raise UsageError(f"the name {out} does not say which format. End it in .mcap, .jsonl, .csv or .mp4.")


def _video(excerpt: Excerpt, file: BinaryIO) -> int:
    from foveate.tools.postmortem.clip import write_clip  # The others need neither OpenCV nor PyAV.

    return write_clip(excerpt, Path(file.name))


def _mcap(excerpt: Excerpt, file: BinaryIO) -> int:
    writer = McapWriter(file)
    writer.write(excerpt.recording.read(excerpt.selection))
    writer.finish()
    return writer.messages


def _foxglove(excerpt: Excerpt, file: BinaryIO) -> int:
    writer, recording = FoxgloveWriter(file), excerpt.recording
    for item in recording.read(excerpt.selection):
        if not isinstance(item, Record):
            writer.write([item])
        elif message := recording.typed(item):
            writer.write_message(item, message)
    writer.finish()
    return writer.messages


def _json_lines(excerpt: Excerpt, file: BinaryIO) -> int:
    count = 0
    for record in excerpt.recording.records(excerpt.selection):
        try:
            line = format.json_line(record.topic, record.data, record.time_ns)
        except ValueError:
            excerpt.recording.garbled = True
            continue
        file.write(line)
        count += 1
    return count


def _csv(excerpt: Excerpt, file: BinaryIO) -> int:
    text = io.TextIOWrapper(file, "utf-8", newline="")
    table, count = csv.writer(text, lineterminator="\n"), 0
    rows = tables.rows(excerpt)
    table.writerow(next(rows))
    for row in rows:
        table.writerow(row)
        count += 1
    text.detach()
    return count


WRITERS: dict[str, tuple[Callable[[Excerpt, BinaryIO], int], str]] = {
    "mcap": (_mcap, "messages"),
    "foxglove": (_foxglove, "messages"),
    "jsonl": (_json_lines, "messages"),
    "csv": (_csv, "rows"),
    "video": (_video, "pictures"),
}
"""By format: a function that writes it and returns a count, and the name of what that counts."""
