"""Prometheus metrics. They are gathered when asked for, so they cost nothing between scrapes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import hypot
from typing import Any

from aiohttp import web
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder

from foveate.bus.status import DaemonStatus
from foveate.console.history import History
from foveate.console.overlay import Overlay, camera_states
from foveate.console.preview import Previews

_WORKER_GAUGES: dict[str, tuple[str, float, str]] = {
    "rate_hertz": ("rate_hz", 1, "Frames, searches or control steps a second."),
    "latency_seconds": ("latency_ms", 1e-3, "The median delay of a unit of work over the last second."),
    "cpu_ratio": ("cpu", 1, "The share of one core over the last second."),
    "resident_bytes": ("memory_mb", 1e6, "Resident memory, with shared pages counted in full."),
}
_CAMERA_GAUGES: dict[str, tuple[Callable[[Overlay], float | None], str]] = {
    "tracking": (lambda s: s.tracking, "1 while frames come and are tracked."),
    "tracks": (lambda s: len(s.tracks) if s.tracking else None, "People and objects being tracked."),
    "target": (lambda s: s.target is not None if s.tracking else None, "1 while there is a target."),
    "pointing_error_degrees": (
        lambda s: hypot(*s.error_deg) if s.error_deg else None,
        "From the fovea's centre to the target.",
    ),
    "pan_degrees": (lambda s: s.pose.pan if s.pose else None, "Positive right."),
    "tilt_degrees": (lambda s: s.pose.tilt if s.pose else None, "Positive up."),
    "zoom_ratio": (lambda s: s.pose.zoom if s.pose else None, "Magnification."),
}


async def scrape(request: web.Request, previews: Previews, history: History) -> web.Response:
    status = await previews.client.status()
    overlays = await camera_states(previews.client)
    encode, content_type = choose_encoder(request.headers.get("Accept", ""))
    body = encode(_Collector(status, overlays, previews, history))
    return web.Response(body=body, headers={"Content-Type": content_type})


@dataclass
class _Collector:
    status: DaemonStatus
    overlays: dict[str, Overlay]
    previews: Previews
    history: History

    def collect(self) -> Iterator[Metric]:
        yield _gauge("build_info", "The version that runs.", "version", {self.status["version"]: 1})
        yield GaugeMetricFamily("foveate_uptime_seconds", "Of the daemon.", self.status["uptime_s"])
        yield from self._of_workers({row["name"]: row for row in self.status["workers"]})
        for name, (read, text) in _CAMERA_GAUGES.items():
            yield _gauge(f"camera_{name}", text, "camera", {n: read(s) for n, s in self.overlays.items()})
        cameras = self.status["config"]["cameras"]
        heads = {n: s.pose is not None for n, s in self.overlays.items() if cameras[n]["ptz"] != "none"}
        yield _gauge("camera_head_up", "1 while the head is connected.", "camera", heads)
        yield _counter("events", "Events on the bus.", ["sender", "event"], self.history.counts)
        yield GaugeMetricFamily("foveate_console_viewers", "Open video streams.", self.previews.watchers)
        encoded = {(name,): self.previews.encoded[name] for name in cameras}
        yield _counter("console_encoded_frames", "Frames encoded for viewers.", ["camera"], encoded)

    def _of_workers(self, rows: Mapping[str, Mapping[str, Any]]) -> Iterator[Metric]:
        running = {name: row["state"] == "running" for name, row in rows.items()}
        yield _gauge("worker_up", "1 while the worker's state is running.", "worker", running)
        restarts = {(name,): row["restarts"] for name, row in rows.items()}
        yield _counter("worker_restarts", "Restarts after a failure.", ["worker"], restarts)
        drops = {(name, cause): n for name, row in rows.items() for cause, n in (row["drops"] or {}).items()}
        yield _counter("worker_drops", "What a worker dropped, by cause.", ["worker", "cause"], drops)
        for name, (key, factor, text) in _WORKER_GAUGES.items():
            values = {worker: row[key] * factor for worker, row in rows.items() if row[key] is not None}
            yield _gauge(f"worker_{name}", text, "worker", values)


def _gauge(name: str, text: str, label: str, values: Mapping[str, float | None]) -> Metric:
    family = GaugeMetricFamily(f"foveate_{name}", text, labels=[label])
    for key, value in values.items():
        if value is not None:
            family.add_metric([key], value)
    return family


def _counter(name: str, text: str, labels: list[str], values: Mapping[Any, int]) -> Metric:
    family = CounterMetricFamily(f"foveate_{name}", text, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family
