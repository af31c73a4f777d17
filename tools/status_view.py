"""The daemon's status as text."""

import json
from datetime import timedelta
from typing import Any

_COLUMNS = ("WORKER", "PID", "STATE", "RESTARTS", "RATE", "LATENCY", "CPU", "MEMORY", "DROPS")


def describe(status: dict[str, Any]) -> str:
    uptime = timedelta(seconds=round(status["uptime_s"]))
    workers = status["workers"]
    sections = [
        [f"Foveate {status['version']}, pid {status['pid']}, up {uptime}: {status['summary']}"],
        [f"Console: {status['console']}"] if status["console"] else [],
        aligned(
            [("CAMERA", "SOURCE", "HEAD"), *((c["name"], c["source"], c["ptz"]) for c in status["cameras"])]
        ),
        aligned([_COLUMNS, *map(_row, workers)]),
        [f"Last fault of {worker['name']}: {worker['fault']}" for worker in workers if worker["fault"]],
        [f"Overridden: {name} = {json.dumps(value)}" for name, value in status["overrides"].items()],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def aligned(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _row(worker: dict[str, Any]) -> tuple[str, ...]:
    def shown(field: str, form: str) -> str:
        return "-" if worker[field] is None else form.format(worker[field])

    return (
        worker["name"],
        shown("pid", "{}"),
        worker["state"],
        str(worker["restarts"]),
        shown("rate_hz", "{:.1f}/s"),
        shown("latency_ms", "{:.1f} ms"),
        shown("cpu", "{:.1%}"),
        shown("memory_mb", "{:.0f} MB"),
        ", ".join(f"{count} {cause}" for cause, count in (worker["drops"] or {}).items()) or "-",
    )
