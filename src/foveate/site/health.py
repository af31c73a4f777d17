"""What a box keeps on the broker about itself."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from foveate.bus.messages import Tracks


class CameraHealth(Struct):
    name: str
    state: str
    """`running`, or which of its workers is not."""
    rate_hz: float | None = None
    faces: int = 0
    target: int | None = None
    fault: str | None = None


class BoxHealth(Struct):
    v: int = 1
    version: str = ""
    wall_ns: int = 0
    summary: str = ""
    cameras: list[CameraHealth] = []
    workers: list[dict[str, Any]] = []
    """As in `foveate status --json`."""


def box_health(status: Mapping[str, Any], tracks: Mapping[str, Tracks], wall_ns: int) -> BoxHealth:
    """`tracks` has the latest message of each camera that sends any."""
    workers = status["workers"]
    cameras = [_camera(camera["name"], workers, tracks.get(camera["name"])) for camera in status["cameras"]]
    return BoxHealth(1, status["version"], wall_ns, status["summary"], cameras, workers)


def _camera(name: str, workers: list[dict[str, Any]], tracks: Tracks | None) -> CameraHealth:
    own = {
        kind: row
        for row in workers
        for kind, _, served in [row["name"].partition("/")]
        if name in served.split("+")
    }
    unwell = {kind: row for kind, row in own.items() if row["state"] != "running"}
    return CameraHealth(
        name=name,
        state=", ".join(f"{kind} {row['state']}" for kind, row in unwell.items()) or "running",
        rate_hz=own.get("tracking", {}).get("rate_hz"),
        faces=len(tracks.tracks) if tracks else 0,
        target=tracks.target if tracks else None,
        fault=next((row["fault"] for row in unwell.values() if row["fault"]), None),
    )
