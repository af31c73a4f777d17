"""A recording's messages as the rows of a CSV table."""

from collections.abc import Iterator

import msgspec

from foveate.bus.messages import Message, Tracks
from foveate.recording.format import RECORDED_KINDS, kind_of, sender_of
from foveate.tools.bus import format
from foveate.tools.postmortem.source import Excerpt

_TRACK_COLUMNS = (
    "frame,time_s,id,state,x,y,w,h,score,target,rho,phi,gamma,angle_deg,iterations,pan,tilt,camera,time"
)
_FORMULA_STARTS = ("=", "+", "-", "@")

_Rows = Iterator[list[object]]


def rows(excerpt: Excerpt) -> _Rows:
    """The header, and then each track of each frame, or each message if other topics were asked for."""
    topics = tuple(prefix or "track/" for prefix in excerpt.selection.prefixes)
    kinds = [kind for kind in RECORDED_KINDS if kind in map(kind_of, topics)]
    excerpt = excerpt._replace(selection=excerpt.selection._replace(prefixes=topics))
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
        yield [format.iso(time_ns), _as_text(record.topic), *cells]


def _cell(value: object) -> object:
    match value:
        case str():
            return _as_text(value)
        case bytes():
            return value.hex(" ")
        case bool():
            return int(value)
        case None | int() | float():
            return value
    return msgspec.json.encode(value).decode()


def _track_rows(excerpt: Excerpt) -> _Rows:
    yield [*_TRACK_COLUMNS.split(",")]
    topics = tuple(prefix for prefix in excerpt.selection.prefixes if kind_of(prefix) == "track")
    first_ns = None
    for record, m, exposed_ns in excerpt.recording.messages(excerpt.selection._replace(prefixes=topics)):
        if not isinstance(m, Tracks):
            continue
        first_ns = first_ns or exposed_ns
        camera, time = _as_text(sender_of(record.topic)), format.iso(exposed_ns)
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
    cell = format.printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell
