"""The status of the daemon, or of a site, as text."""

import json
from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from typing import Any

from foveate.bus.status import DaemonStatus, WorkerStatus

_COLUMNS = ("WORKER", "PID", "STATE", "RESTARTS", "RATE", "LATENCY", "CPU", "MEMORY", "DROPS")


def describe(status: DaemonStatus) -> str:
    uptime = timedelta(seconds=round(status["uptime_s"]))
    workers = status["workers"]
    sections = [
        [f"Foveate {status['version']}, pid {status['pid']}, up {uptime}: {status['summary']}"],
        [f"Console: {status['console']}"] if status["console"] else [],
        [f"Notice: {notice}" for notice in status.get("notices", ())],
        aligned(
            [("CAMERA", "SOURCE", "HEAD"), *((c["name"], c["source"], c["ptz"]) for c in status["cameras"])]
        ),
        [f"Head of {name}: {activity['text']}" for name, activity in status.get("heads", {}).items()],
        aligned([_COLUMNS, *map(_row, workers)]),
        [f"Last fault of {worker['name']}: {worker['fault']}" for worker in workers if worker["fault"]],
        [f"Overridden: {name} = {json.dumps(value)}" for name, value in status["overrides"].items()],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def describe_site(site: dict[str, Any]) -> str:
    boxes = site["boxes"]
    if not boxes:
        return f"No machine has joined {site['broker']}. Each needs a table [mqtt] in its config."
    rows: list[tuple[str, ...]] = [("MACHINE", "CAMERA", "STATE", "RATE", "PEOPLE", "TARGET")]
    notes = []
    for box in boxes:
        rows += [(box["box"], *_camera_row(camera, box["online"])) for camera in box["cameras"]]
        if not box["cameras"]:
            rows.append((box["box"], "-", "online" if box["online"] else "offline", "-", "-", "-"))
        if box["online"]:
            notes += [f"{box['box']}/{c['name']}: {c['fault']}" for c in box["cameras"] if c["fault"]]
    title = f"{site['broker']}: {sum(box['online'] for box in boxes)} of {len(boxes)} machines online"
    lines = [title, "", *aligned(rows), *([""] if notes else []), *notes]
    # Whoever can publish to the broker wrote this text, and it must not steer the terminal.
    return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)


def _camera_row(camera: dict[str, Any], online: bool) -> tuple[str, ...]:
    if not online:
        return camera["name"], "offline", "-", "-", "-"
    rate, target = _shown(camera, "rate_hz", "{:.1f}/s"), _shown(camera, "target", "{}")
    return camera["name"], camera["state"], rate, str(camera["faces"]), target


def _shown(row: Mapping[str, Any], field: str, form: str) -> str:
    return "-" if row[field] is None else form.format(row[field])


def aligned(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _row(worker: WorkerStatus) -> tuple[str, ...]:
    shown = partial(_shown, worker)
    return (
        worker["name"],
        shown("pid", "{}"),
        "idle" if worker.get("idle") and worker["state"] == "running" else worker["state"],
        str(worker["restarts"]),
        shown("rate_hz", "{:.1f}/s"),
        shown("latency_ms", "{:.1f} ms"),
        shown("cpu", "{:.1%}"),
        shown("memory_mb", "{:.0f} MB"),
        ", ".join(f"{count} {cause}" for cause, count in (worker["drops"] or {}).items()) or "-",
    )
