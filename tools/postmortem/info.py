"""What a recording holds."""

from typing import Any

from foveate.recording.recording import Recording
from foveate.tools.bus import format
from foveate.tools.status_view import aligned


def facts(recording: Recording) -> dict[str, Any]:
    counts, start_ns, end_ns, manifest = recording.contents
    files = recording.files
    return {
        "path": str(recording.path),
        "files": len(files),
        "size_bytes": sum(file.size_bytes for file in files),
        "cut": any(file.state == "cut" for file in files),
        "growing": any(file.state == "growing" for file in files),
        "damaged": any(file.damaged for file in files),
        "flaws": recording.flaws(),
        "start": format.iso(start_ns) if counts else None,
        "end": format.iso(end_ns) if counts else None,
        "start_ns": start_ns if counts else None,
        "end_ns": end_ns if counts else None,
        # A black box may span days on which the daemon did not run.
        "recorded_s": sum(file.contents.end_ns - file.contents.start_ns for file in files) / 1e9,
        "messages": counts.total(),
        "topics": dict(sorted(counts.items())),
        "product": manifest and manifest.product,
        "boot": manifest and manifest.boot,
        "config": manifest and manifest.config,
        "calibrations": manifest and manifest.calibrations,
    }


def describe(facts: dict[str, Any]) -> str:
    seconds = facts["recorded_s"]
    state = "cut short" if facts["cut"] else "being written" if facts["growing"] else "finished"
    if facts["damaged"]:
        state = "damaged"
    if facts["files"] > 1:
        state = f"{facts['files']} files" + ", not all whole" * (facts["cut"] or facts["damaged"])
    rows: list[tuple[str, ...]] = [
        ("Recording", f"{facts['path']} ({facts['size_bytes'] / 1e6:.1f} MB, {state})"),
        ("Messages", f"{facts['messages']} in {format.duration(seconds)}"),
    ]
    if facts["messages"]:
        rows += [("From", format.stamp(facts["start_ns"])), ("To", format.stamp(facts["end_ns"]))]
    if facts["product"]:
        rows += [
            ("Made by", f"Foveate {facts['product']}"),
            ("Calibrated", ", ".join(facts["calibrations"]) or "no camera"),
        ]
    topics: list[tuple[str, ...]] = [
        (topic, str(count), f"{count / seconds:.1f}/s" if seconds else "-")
        for topic, count in facts["topics"].items()
    ]
    lines = aligned(rows) + (["", *aligned([("TOPIC", "MESSAGES", "RATE"), *topics])] if topics else [])
    return "\n".join(map(format.printable, lines))
