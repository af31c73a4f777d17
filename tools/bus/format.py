"""Messages as lines for people, and as JSON lines for programs."""

from datetime import datetime
from typing import Any

import msgspec

from foveate.bus import messages as m
from foveate.ptz.dissect import describe
from foveate.recording.format import Picture, kind_of


def printable(text: str) -> str:
    """Escape control characters, so that text from a camera or a file cannot command the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def text_cell(cell: str) -> str:
    """Escape a cell that a spreadsheet would take for a formula."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def clock(time_ns: int, digits: int = 3) -> str:
    """The local time of day."""
    return local(time_ns).strftime("%H:%M:%S.%f")[: 9 + digits].rstrip(".")


def stamp(time_ns: int, digits: int = 0) -> str:
    """The local date and time."""
    return f"{local(time_ns):%Y-%m-%d} {clock(time_ns, digits)}"


def local(time_ns: int) -> datetime:
    return datetime.fromtimestamp(time_ns / 1e9).astimezone()


def iso(time_ns: int) -> str:
    return local(time_ns).isoformat(timespec="milliseconds")


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def zone_times(zones: dict[str, float]) -> str:
    return ", ".join(f"{name} ({duration(seconds)})" for name, seconds in zones.items())


def motion(fields: dict[str, Any]) -> str:
    values = (
        f"{name} {_number(value)}" for name, value in fields.items() if name != "kind" and value is not None
    )
    return " ".join([str(fields.get("kind", "")), *values])


def summary(message: m.Message) -> str:
    match message:
        case m.Tracks():
            tracks = "; ".join(_track(track, (message.target, *message.targets)) for track in message.tracks)
            awaited = "".join(f"; waiting for #{track}" for track in message.waiting_for)
            return f"frame {message.frame}: {tracks or 'no tracks'}{awaited}"
        case m.Pose():
            angles = f"pan {message.pan:.2f}° tilt {message.tilt:.2f}° zoom {message.zoom:.2f}×"
            return angles if message.measured else f"{angles} (reckoned)"
        case m.Command():
            return f"{message.mode}: {motion(message.motion)} ({message.reason})"
        case m.Wire():
            arrow = "→" if message.direction == "tx" else "←"
            meaning = describe(message.protocol, message.direction, message.data)
            return f"{arrow} {meaning} [{_bytes(message.data)}]"
        case m.Event():
            return f"{message.event}{'' if message.track is None else f' #{message.track}'}: {message.reason}"
        case m.Visit():
            lasted = f" after {duration((message.end_wall_ns - message.start_wall_ns) / 1e9)}"
            return f"#{message.track} {message.phase}{lasted * (message.phase == 'ended')}: {message.id}"
        case m.Health():
            latency = "" if message.latency_ms is None else f", {message.latency_ms:.1f} ms"
            drops = "".join(f", {count} dropped ({cause})" for cause, count in message.drops.items())
            usage = f"{message.cpu:.1%} CPU, {message.memory_mb:.0f} MB"
            return (
                f"{message.state}{', idle' * message.idle}, {message.rate_hz:.1f}/s{latency}, {usage}{drops}"
            )
        case m.Detections():
            found = [f"{_box(face.box)} score {face.score:.2f}" for face in message.faces]
            found += [f"body {_box(body.box)} score {body.score:.2f}" for body in message.bodies]
            return f"frame {message.frame}, {message.detector}: {'; '.join(found) or 'nobody'}"
        case m.FrameNotice():
            return f"frame {message.frame}, {message.width}×{message.height}, ticket {message.ticket}"
        case m.Step():
            return ", ".join(str(item.get("input")) for item in message.inputs) or "no input"
        case m.Snapshot():
            return f"the controller's state before step {message.next_step}"
        case Picture():
            return f"frame {message.frame}, a JPEG of {len(message.jpeg)} bytes"
    return repr(message)


def json_line(topic: str, data: bytes, time_ns: int | None = None) -> bytes:
    """The message's own fields after `topic`. Raises ValueError if it is no msgpack map."""
    fields = msgspec.msgpack.decode(data, type=dict[str, Any])
    if kind_of(topic) == "wire":
        wire = msgspec.convert(fields, m.Wire)
        fields |= {"data": wire.data.hex(" "), "words": describe(wire.protocol, wire.direction, wire.data)}
    head = {"topic": topic} if time_ns is None else {"topic": topic, "time": iso(time_ns)}
    return msgspec.json.encode(head | fields) + b"\n"


def _track(track: m.Track, targets: tuple[int | None, ...]) -> str:
    angles = (
        "" if track.pan is None or track.tilt is None else f" pan {track.pan:.1f}° tilt {track.tilt:.1f}°"
    )
    role = " (target)" if track.id in targets else ""
    body = f", body {_box(track.body)}" if track.body else ""
    return f"#{track.id}{role} {track.state} {_box(track.box)} score {track.score:.2f}{angles}{body}"


def _box(box: tuple[float, float, float, float]) -> str:
    return "{2:.0f}×{3:.0f} at {0:.0f},{1:.0f}".format(*box)


def _number(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _bytes(data: bytes, most: int = 32) -> str:
    return data[:most].hex(" ") + (" …" if len(data) > most else "")
