"""A recording's messages as the rows of a CSV table."""

from collections.abc import Iterator

import msgspec

from foveate.bus.messages import Message, Tracks
from foveate.recording.format import RECORDED_KINDS, kind_of, sender_of
from foveate.tools import track_table
from foveate.tools.bus import format
from foveate.tools.postmortem.source import Excerpt

_Rows = Iterator[list[object]]


def rows(excerpt: Excerpt) -> _Rows:
    """The header, and then each track of each frame, or each message if other topics were asked for."""
    topics = tuple(prefix or "track/" for prefix in excerpt.selection.prefixes)
    kinds = [kind for kind in RECORDED_KINDS if kind in map(kind_of, topics)]
    excerpt = excerpt.only(topics)
    # A filter such as `*/main` picks a camera, and no kind.
    if kinds == ["track"] or set(RECORDED_KINDS) - set(kinds) <= {"picture"}:
        return _track_rows(excerpt)
    return _message_rows(excerpt, kinds)


def _message_rows(excerpt: Excerpt, kinds: list[str]) -> _Rows:
    common = Message.__struct_fields__
    own = (name for kind in kinds for name in RECORDED_KINDS[kind].__struct_fields__ if name not in common)
    columns = [*dict.fromkeys(own), *common]
    if "jpeg" in columns:
        columns.remove("jpeg")  # Far more than a spreadsheet's cell holds.
    yield ["time", "topic", *columns]
    for record, message, time_ns in excerpt.recording.messages(excerpt.selection):
        cells = (_cell(getattr(message, name, None)) for name in columns)
        yield [format.iso(time_ns), format.text_cell(record.topic), *cells]


def _cell(value: object) -> object:
    match value:
        case str():
            return format.text_cell(value)
        case bytes():
            return value.hex(" ")
        case bool():
            return int(value)
        case None | int() | float():
            return value
    return msgspec.json.encode(value).decode()


def _track_rows(excerpt: Excerpt) -> _Rows:
    yield [*f"{track_table.COLUMNS},{track_table.BODY_COLUMNS},pan,tilt,camera,time".split(",")]
    topics = tuple(prefix for prefix in excerpt.selection.prefixes if kind_of(prefix) == "track")
    first_ns = None
    for record, m, exposed_ns in excerpt.recording.messages(excerpt.selection._replace(prefixes=topics)):
        if not isinstance(m, Tracks):
            continue
        first_ns = first_ns or exposed_ns
        camera, time = format.text_cell(sender_of(record.topic)), format.iso(exposed_ns)
        for track in m.tracks:
            cells = track_table.cells(m, track, (exposed_ns - first_ns) / 1e9) + track_table.body_cells(track)
            yield [*cells, *map(track_table.decimal, (track.pan, track.tilt)), camera, time]
