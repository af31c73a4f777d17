"""The retained `health` message: a summary of one box and its cameras."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from foveate.bus.messages import Tracks
from foveate.bus.status import DaemonStatus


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
    workers: Sequence[Mapping[str, object]] = []
    """Each a `WorkerStatus`. They are not checked, as the box may run another version."""


def box_health(status: DaemonStatus, tracks: Mapping[str, Tracks], wall_ns: int) -> BoxHealth:
    """`tracks` has the latest message of each camera that sends any."""
    cameras = [_camera(camera["name"], status, tracks.get(camera["name"])) for camera in status["cameras"]]
    return BoxHealth(1, status["version"], wall_ns, status["summary"], cameras, status["workers"])


def _camera(name: str, status: DaemonStatus, tracks: Tracks | None) -> CameraHealth:
    own = {row["kind"]: row for row in status["workers"] if name in row["cameras"]}
    not_running = {kind: row for kind, row in own.items() if row["state"] != "running"}
    faults = [fault["reason"] for fault in status["faults"] if fault["sender"] == name]
    faults += [row["fault"] for row in not_running.values() if row["fault"]]
    return CameraHealth(
        name=name,
        state=", ".join(f"{kind} {row['state']}" for kind, row in not_running.items()) or "running",
        rate_hz=own["tracking"]["rate_hz"] if "tracking" in own else None,
        faces=len(tracks.tracks) if tracks else 0,
        target=tracks.target if tracks else None,
        fault=next(iter(faults), None),
    )
