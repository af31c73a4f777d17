"""Writes part of a recording in another form."""

import csv
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from foveate.bus.messages import Tracks
from foveate.errors import UsageError
from foveate.recording.format import Record, kind_of, sender_of
from foveate.recording.writer import FileWriter
from foveate.tools.live import words
from foveate.tools.postmortem.foxglove import FoxgloveWriter
from foveate.tools.postmortem.source import Excerpt

_COLUMNS = (
    "frame,time_s,id,state,x,y,w,h,score,target,rho,phi,gamma,angle_deg,iterations,pan,tilt,camera,time"
)
_BY_SUFFIX = {
    ".mcap": "mcap",
    ".csv": "csv",
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".mp4", ".mkv", ".mov"), "video"),
}
_FORMULA_STARTS = ("=", "+", "-", "@")


def format_for(out: Path | None, asked: str | None) -> str:
    by_name = _BY_SUFFIX.get(out.suffix.lower()) if out else "jsonl"
    if out is None and asked in ("mcap", "foxglove"):
        raise UsageError("an MCAP file needs a name. Add --out FILE.mcap.")
    if found := asked or by_name:
        return found
    raise UsageError(f"the name {out} does not say which format. End it in .mcap, .jsonl, .csv or .mp4.")


def _video(excerpt: Excerpt, file: BinaryIO) -> int:
    from foveate.tools.postmortem.clip import write_clip  # The others need neither OpenCV nor PyAV.

    return write_clip(*excerpt, Path(file.name))


def _mcap(excerpt: Excerpt, file: BinaryIO) -> int:
    writer = FileWriter(file)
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
            line = words.json_line(record.topic, record.data, record.time_ns)
        except ValueError:
            excerpt.recording.garbled = True
            continue
        file.write(line)
        count += 1
    return count


def _csv(excerpt: Excerpt, file: BinaryIO) -> int:
    text = io.TextIOWrapper(file, "utf-8", newline="")
    table, count = csv.writer(text, lineterminator="\n"), 0
    table.writerow(_COLUMNS.split(","))
    for row in _rows(excerpt):
        table.writerow(row)
        count += 1
    text.detach()
    return count


def _rows(excerpt: Excerpt) -> Iterator[list[object]]:
    topics = tuple(
        prefix or "track/" for prefix in excerpt.selection.prefixes if kind_of(prefix) in ("", "track")
    )
    first_ns = None
    for record, m, exposed_ns in excerpt.recording.messages(excerpt.selection._replace(prefixes=topics)):
        if not isinstance(m, Tracks):
            continue
        first_ns = first_ns or exposed_ns
        camera, time = _as_text(sender_of(record.topic)), words.iso(exposed_ns)
        for track in m.tracks:
            yield [
                m.frame,
                f"{(exposed_ns - first_ns) / 1e9:.4f}",
                track.id,
                track.state,
                *(f"{value:.2f}" for value in track.box),
                f"{track.score:.3f}",
                int(track.id == m.target),
                *map(_number, (track.rho, track.phi, track.gamma, track.angle_deg)),
                track.iterations,
                *map(_number, (track.pan, track.tilt)),
                camera,
                time,
            ]


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def _as_text(cell: str) -> str:
    """So that no spreadsheet takes it for a formula."""
    cell = words.printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell


WRITERS: dict[str, tuple[Callable[[Excerpt, BinaryIO], int], str]] = {
    "mcap": (_mcap, "messages"),
    "foxglove": (_foxglove, "messages"),
    "jsonl": (_json_lines, "messages"),
    "csv": (_csv, "rows"),
    "video": (_video, "pictures"),
}
"""Each returns how many it wrote, and this says of what."""
