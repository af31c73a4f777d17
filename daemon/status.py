"""What the daemon says of itself, to `foveate status`, to `/healthz` and to systemd."""

from typing import Any, NamedTuple

import msgspec

from foveate.daemon.managed_worker import ManagedWorker
from foveate.daemon.manager import SUPERVISOR, WorkerManager

_HEALTH_FIELDS = ("rate_hz", "latency_ms", "cpu", "memory_mb", "drops")


class Fault(NamedTuple):
    worker: str
    sender: str
    """The camera that it concerns, or else the worker."""
    cause: str
    reason: str


def worker_row(child: ManagedWorker) -> dict[str, Any]:
    health = msgspec.structs.asdict(child.health) if child.health else {}
    return {
        "name": child.name,
        "kind": child.plan.kind.name,
        "cameras": child.cameras,
        "pid": child.process.pid if child.process else None,
        "state": "crash-loop" if child.crash_looping else child.state,
        "restarts": child.restarts,
        "fault": child.fault,
    } | {name: health.get(name) for name in _HEALTH_FIELDS}


def standing_faults(crew: WorkerManager) -> list[Fault]:
    """Every fault that has been reported and has not ended."""
    by_worker = {SUPERVISOR: crew.faults} | {name: child.faults for name, child in crew.children.items()}
    return [
        Fault(worker, sender, cause, reason)
        for worker, faults in by_worker.items()
        for (sender, cause), reason in faults.items()
    ]


def troubles(crew: WorkerManager) -> list[str]:
    """All that is wrong at present, the worst first."""
    children = crew.children.values()
    return [
        *(f"{c.name} is in a crash loop: it {c.failure}" for c in children if c.crash_looping),
        *(f"{fault.sender}: {fault.reason}" for fault in standing_faults(crew)),
        *(f"{c.name} is {c.state}" for c in children if not c.crash_looping and c.state != "running"),
    ]


def summary(cameras: int, crew: WorkerManager) -> str:
    running = f"{cameras} camera{'s' * (cameras != 1)}, all {len(crew.children)} workers running"
    return "; ".join(troubles(crew)) or running
