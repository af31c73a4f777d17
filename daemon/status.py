"""What the daemon says of itself, to `foveate status` and to systemd."""

from collections.abc import Collection
from typing import Any

import msgspec

from foveate.daemon.child import Child

_HEALTH_FIELDS = ("rate_hz", "latency_ms", "cpu", "memory_mb", "drops")


def worker_row(child: Child) -> dict[str, Any]:
    health = msgspec.structs.asdict(child.health) if child.health else {}
    return {
        "name": child.name,
        "pid": child.process.pid if child.process else None,
        "state": "crash-loop" if child.crash_looping else child.state,
        "restarts": child.restarts,
        "fault": child.fault,
    } | {name: health.get(name) for name in _HEALTH_FIELDS}


def summary(cameras: int, children: Collection[Child]) -> str:
    """One line, the worst first."""
    looping = [
        f"{child.name} is in a crash loop: it {child.fault}" for child in children if child.crash_looping
    ]
    unwell = [
        f"{child.name} is {child.state}"
        for child in children
        if not child.crash_looping and child.state != "running"
    ]
    running = f"{cameras} camera{'s' * (cameras != 1)}, all {len(children)} workers running"
    return "; ".join(looping + unwell) or running
