"""The results of `status` and `position` requests. On the wire, and for callers, each is a plain map."""

from typing import Any, Literal, TypedDict

from foveate.bus.messages import Cause, WorkerState

WorkerKind = Literal[
    "capture",
    "tracking",
    "control",
    "detection",
    "recorder",
    "relay",
    "reframe",
    "console",
    "mqtt",
    "visca_port",
    "alerts",
    "program",
]
SUPERVISOR = "supervisor"
"""The sender of the supervisor's own events."""


class HeadPosition(TypedDict):
    pan: float
    tilt: float
    zoom: float
    max_zoom: float
    moving_to_pose: bool
    paused: bool


class CameraStatus(TypedDict):
    name: str
    source: str
    ptz: str


class WorkerStatus(TypedDict):
    name: str
    kind: WorkerKind
    cameras: list[str]
    pid: int | None
    state: WorkerState
    restarts: int
    fault: str | None
    rate_hz: float | None
    """This and the fields below are those of its last `Health`, if it has sent one."""
    latency_ms: float | None
    cpu: float | None
    memory_mb: float | None
    drops: dict[str, int] | None
    idle: bool


class FaultStatus(TypedDict):
    worker: str
    sender: str
    """The camera that it concerns, or else the worker."""
    cause: Cause
    reason: str


class SettingsStatus(TypedDict):
    """The part that changes only with the settings. It holds no password."""

    state_dir: str
    cameras: list[CameraStatus]
    config: dict[str, Any]
    overrides: dict[str, Any]
    zones: dict[str, Any]
    notices: list[str]
    """What would work better, and how to get that. None of it is a fault."""


class DaemonStatus(SettingsStatus):
    version: str
    pid: int
    uptime_s: float
    summary: str
    troubles: list[str]
    faults: list[FaultStatus]
    console: str | None
    heads: dict[str, dict[str, Any]]
    """By camera, who has its head: the `activity` of its poses."""
    present: dict[str, dict[str, list[str]]]
    """By camera, the id of each open visit, and the zones that the person is in."""
    workers: list[WorkerStatus]
