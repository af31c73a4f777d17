"""Builds the daemon's status, for `foveate status`, `/healthz` and systemd."""

import os
from typing import Any

import foveate
from foveate.bus.status import SUPERVISOR, DaemonStatus, FaultStatus, SettingsStatus, WorkerStatus
from foveate.daemon.managed_worker import ManagedWorker
from foveate.daemon.manager import WorkerManager


def daemon_status(manager: WorkerManager, settings: SettingsStatus, uptime_s: float) -> DaemonStatus:
    consoles = (worker.saved_state[""].get("address") for worker in manager.serving("console") if worker.up)
    return {
        "version": foveate.__version__,
        "pid": os.getpid(),
        "uptime_s": uptime_s,
        "summary": summary(manager, settings),
        "troubles": _troubles(manager),
        "faults": _standing_faults(manager),
        "console": next(consoles, None),
        "heads": _activities(manager),
        "present": {
            camera: saved.get("present", {})
            for worker in manager.serving("tracking")
            for camera, saved in worker.saved_state.items()
        },
        "workers": [_worker_status(worker) for worker in manager.workers.values()],
        **settings,
    }


def summary(manager: WorkerManager, settings: SettingsStatus) -> str:
    cameras = len(settings["cameras"])
    running = f"{cameras} camera{'s' * (cameras != 1)}, all {len(manager.workers)} workers running"
    return "; ".join(_troubles(manager)) or running


def _activities(manager: WorkerManager) -> dict[str, dict[str, Any]]:
    return {
        camera: (worker.up and saved.get("activity"))
        or {"state": "offline", "text": "control is not running"}
        for worker in manager.serving("control")
        for camera, saved in worker.saved_state.items()
    }


def _worker_status(worker: ManagedWorker) -> WorkerStatus:
    health = worker.health
    return {
        "name": worker.spec.name,
        "kind": worker.spec.kind.name,
        "cameras": list(worker.spec.cameras),
        "pid": worker.process.pid if worker.process else None,
        "state": "crash-loop" if worker.crash_looping else worker.state,
        "restarts": worker.restarts,
        "fault": worker.fault,
        "rate_hz": health.rate_hz if health else None,
        "latency_ms": health.latency_ms if health else None,
        "cpu": health.cpu if health else None,
        "memory_mb": health.memory_mb if health else None,
        "drops": health.drops if health else None,
        "idle": health.idle if health else False,
    }


def _standing_faults(manager: WorkerManager) -> list[FaultStatus]:
    """Every fault that has been reported and has not ended."""
    of_workers = {name: worker.faults for name, worker in manager.workers.items()}
    return [
        FaultStatus(worker=worker, sender=sender, cause=cause, reason=reason)
        for worker, faults in ({SUPERVISOR: manager.faults} | of_workers).items()
        for (sender, cause), reason in faults.items()
    ]


def _troubles(manager: WorkerManager) -> list[str]:
    """All that is wrong at present, the worst first."""
    looping, others = [], []
    for name, worker in manager.workers.items():
        if worker.crash_looping:
            looping.append(f"{name} is in a crash loop: it {worker.failure}")
        elif worker.state != "running":
            others.append(f"{name} is {worker.state}")
    return looping + [f"{fault['sender']}: {fault['reason']}" for fault in _standing_faults(manager)] + others
