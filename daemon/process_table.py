"""The one table of processes: which workers a config needs, and what is expected of each."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from foveate.bus.codec import worker_name
from foveate.bus.status import WorkerKind
from foveate.config import Config
from foveate.ptz.address import PtzAddress
from foveate.vision.detectors.model_files import installed_models
from foveate.workers import settings
from foveate.workers.settings import WorkerConfig

_Instances = Iterator[tuple[tuple[str, ...], WorkerConfig]]


class WorkerType(NamedTuple):
    name: WorkerKind
    """Also its module in `foveate.workers`."""
    instances: Callable[[Config], _Instances]
    """One entry per process: the cameras that it alone serves, and its settings."""
    beat_s: float
    deadline_s: float
    """It counts as hung after this long without a heartbeat."""
    live: tuple[str, ...] = ()
    """The fields of its settings that it applies while running. A change of any other restarts it."""
    niceness: int = 0
    """Work that can wait yields the processor to the path from frame to motor."""
    starts_first: bool = False
    """It starts first and stops last, so that it sees all that the others publish."""


class WorkerSpec(NamedTuple):
    """One process."""

    kind: WorkerType
    cameras: tuple[str, ...]
    """The cameras that it alone serves. Empty for a worker of the whole box."""
    settings: WorkerConfig

    @property
    def name(self) -> str:
        return worker_name(self.kind.name, self.cameras)

    @property
    def heads(self) -> dict[str, PtzAddress]:
        """The heads that must be stopped if it fails."""
        return self.settings.heads if isinstance(self.settings, settings.ControlConfig) else {}

    def needs_restart_for(self, new: "WorkerSpec") -> bool:
        live = {field: getattr(new.settings, field) for field in self.kind.live}
        return replace(self.settings, **live) != new.settings


def _recorder(config: Config) -> _Instances:
    if config.recording.enabled:
        yield (), settings.RecorderConfig(config.recording, config.public())


def _relay(config: Config) -> _Instances:
    if config.publish.listen:
        yield (), settings.RelayConfig(config.publish)


def _control(config: Config) -> _Instances:
    for heads in config.links():
        yield tuple(heads), settings.ControlConfig(heads, {n: config.cameras[n].control for n in heads})


def _tracking(config: Config) -> _Instances:
    models = installed_models()
    for name, camera in config.cameras.items():
        yield (name,), settings.TrackingConfig(name, camera.tracking, camera.zones, config.detection, models)


def _capture(config: Config) -> _Instances:
    for name, camera in config.cameras.items():
        yield (name,), settings.CaptureConfig(name, camera.source_address, camera.loop, camera.video)


def _reframe(config: Config) -> _Instances:
    for name, head in config.heads().items():
        if not head.driver.physical:
            yield (name,), settings.ReframeConfig(name, head.width_px)


def _detection(config: Config) -> _Instances:
    zones = {name: camera.zones for name, camera in config.cameras.items() if camera.zones}
    people = tuple(name for name, camera in config.cameras.items() if camera.tracking.subjects == "people")
    yield (), settings.DetectionConfig(config.detection, zones, people, installed_models())


def _console(config: Config) -> _Instances:
    if config.console.enabled:
        yield (), settings.ConsoleConfig(config.console)


def _mqtt(config: Config) -> _Instances:
    if config.mqtt.broker:
        yield (), settings.MqttConfig(config.mqtt)


WORKER_TYPES = (
    WorkerType(
        "recorder",
        _recorder,
        beat_s=0.5,
        deadline_s=2.5,
        live=("public_config",),
        niceness=5,
        starts_first=True,
    ),
    WorkerType("relay", _relay, beat_s=0.5, deadline_s=2.5, starts_first=True),
    WorkerType("control", _control, beat_s=0.1, deadline_s=0.4, live=("control",)),
    WorkerType("tracking", _tracking, beat_s=0.1, deadline_s=0.4, live=("tracking", "zones", "detection")),
    WorkerType("capture", _capture, beat_s=0.1, deadline_s=0.4),
    WorkerType("reframe", _reframe, beat_s=0.5, deadline_s=2.0, niceness=5),
    WorkerType(
        "detection", _detection, beat_s=0.5, deadline_s=2.0, live=("detection", "zones", "people"), niceness=5
    ),
    WorkerType("console", _console, beat_s=1.0, deadline_s=2.5, niceness=10),
    WorkerType("mqtt", _mqtt, beat_s=0.5, deadline_s=2.5, niceness=5, starts_first=True),
)


def specs(config: Config) -> dict[str, WorkerSpec]:
    found = (WorkerSpec(kind, *instance) for kind in WORKER_TYPES for instance in kind.instances(config))
    return {spec.name: spec for spec in found}
