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


def worker_row(worker: ManagedWorker) -> dict[str, Any]:
    health = msgspec.structs.asdict(worker.health) if worker.health else {}
    return {
        "name": worker.name,
        "kind": worker.spec.kind.name,
        "cameras": worker.cameras,
        "pid": worker.process.pid if worker.process else None,
        "state": "crash-loop" if worker.crash_looping else worker.state,
        "restarts": worker.restarts,
        "fault": worker.fault,
    } | {name: health.get(name) for name in _HEALTH_FIELDS}


def standing_faults(manager: WorkerManager) -> list[Fault]:
    """Every fault that has been reported and has not ended."""
    by_worker = {SUPERVISOR: manager.faults} | {
        name: worker.faults for name, worker in manager.workers.items()
    }
    return [
        Fault(worker, sender, cause, reason)
        for worker, faults in by_worker.items()
        for (sender, cause), reason in faults.items()
    ]


def troubles(manager: WorkerManager) -> list[str]:
    """All that is wrong at present, the worst first."""
    workers = manager.workers.values()
    return [
        *(
            f"{worker.name} is in a crash loop: it {worker.failure}"
            for worker in workers
            if worker.crash_looping
        ),
        *(f"{fault.sender}: {fault.reason}" for fault in standing_faults(manager)),
        *(
            f"{worker.name} is {worker.state}"
            for worker in workers
            if not worker.crash_looping and worker.state != "running"
        ),
    ]


def summary(cameras: int, manager: WorkerManager) -> str:
    running = f"{cameras} camera{'s' * (cameras != 1)}, all {len(manager.workers)} workers running"
    return "; ".join(troubles(manager)) or running
