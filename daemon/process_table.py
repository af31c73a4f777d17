"""The one table of processes: which workers a config needs, and what is expected of each."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from foveate.bus.codec import worker_name
from foveate.bus.status import WorkerKind
from foveate.config import Config
from foveate.mqtt.settings import CameraFeatures
from foveate.ptz.address import PtzAddress
from foveate.vision.detectors.model_files import installed_models
from foveate.workers import settings
from foveate.workers.settings import WorkerConfig


class WorkerType(NamedTuple):
    name: WorkerKind
    """Also its module in `foveate.workers`."""
    beat_s: float
    deadline_s: float
    """It counts as hung after this long without a heartbeat."""
    live: tuple[str, ...] = ()
    """The fields of its settings that it applies while running. A change of any other restarts it."""
    niceness: int = 0
    """Work that can wait yields the processor to the path from frame to motor."""
    starts_first: bool = False
    """It starts first and stops last, so that it sees all that the others publish."""
    sender: str = ""
    """What it sends under, in place of `name`. With a dot in it, it cannot be a camera's name."""


class WorkerSpec(NamedTuple):
    """One process."""

    kind: WorkerType
    cameras: tuple[str, ...]
    """The cameras that it alone serves. Empty for a worker of the whole box."""
    settings: WorkerConfig

    @property
    def name(self) -> str:
        return worker_name(self.kind.sender or self.kind.name, self.cameras)

    @property
    def heads(self) -> dict[str, PtzAddress]:
        """The heads that must be stopped if it fails."""
        return self.settings.heads if isinstance(self.settings, settings.ControlConfig) else {}

    def needs_restart_for(self, new: "WorkerSpec") -> bool:
        live = {field: getattr(new.settings, field) for field in self.kind.live}
        return replace(self.settings, **live) != new.settings


_RECORDER = WorkerType(
    "recorder", beat_s=0.5, deadline_s=2.5, live=("public_config",), niceness=5, starts_first=True
)
_RELAY = WorkerType("relay", beat_s=0.5, deadline_s=2.5, starts_first=True)
_CONTROL = WorkerType("control", beat_s=0.1, deadline_s=0.4, live=("control", "fixed_zones", "head_zones"))
_TRACKING = WorkerType(
    "tracking",
    beat_s=0.1,
    deadline_s=0.4,
    live=("tracking", "zones", "detection", "frames_group", "visits", "pictures"),
)
_CAPTURE = WorkerType("capture", beat_s=0.1, deadline_s=0.4, live=("clips",))
_REFRAME = WorkerType("reframe", beat_s=0.5, deadline_s=2.0, niceness=5)
_PROGRAM = WorkerType("program", beat_s=0.5, deadline_s=20.0, niceness=5)  # A write may wait for seconds.
_VISCA_PORT = WorkerType("visca_port", beat_s=0.5, deadline_s=2.0)
_DETECTION = WorkerType(
    "detection", beat_s=0.5, deadline_s=2.0, live=("detection", "zones", "people"), niceness=5
)
_CONSOLE = WorkerType("console", beat_s=1.0, deadline_s=20.0, niceness=10)
"""On a busy box, a thread that loads OpenCV holds up its loop for seconds. Its moves end by themselves."""
_MQTT = WorkerType("mqtt", beat_s=0.5, deadline_s=2.5, live=("cameras",), niceness=5, starts_first=True)
_ALERTS = WorkerType(
    "alerts",
    beat_s=0.5,
    deadline_s=2.5,
    live=settings.AlertsConfig.__struct_fields__,
    niceness=5,
    starts_first=True,
    sender="alerts.webhooks",
)


def specs(config: Config) -> dict[str, WorkerSpec]:
    """The processes that a config needs, by name."""
    return {spec.name: spec for spec in _needed(config)}


def _control_config(config: Config, heads: dict[str, PtzAddress]) -> settings.ControlConfig:
    control = {name: config.cameras[name].control for name in heads}
    cueing = {cue.camera for each in control.values() for cue in each.cues}
    crop = next((config.cameras[name] for name in heads if config.cameras[name].fixed), None)
    return settings.ControlConfig(
        heads,
        control,
        fixed_zones={
            name: each.zones for name, each in config.cameras.items() if name in cueing and each.fixed
        },
        head_zones={name: config.cameras[name].zones for name in heads if control[name].cues},
        crop_aspect=crop.program.size_options.wanted_aspect if crop else None,
    )


def _mqtt_config(config: Config) -> settings.MqttConfig:
    cameras = {
        name: CameraFeatures(
            tuple(dict.fromkeys(zone.name for zone in camera.zones if zone.kind != "exclude")),
            camera.pictures.save,
            switch=config.mqtt.commands and camera.ptz_address is not None,
        )
        for name, camera in config.cameras.items()
        if config.mqtt.home_assistant
    }
    return settings.MqttConfig(config.mqtt, cameras)


def _needed(config: Config) -> Iterator[WorkerSpec]:
    if config.recording.enabled:
        yield WorkerSpec(_RECORDER, (), settings.RecorderConfig(config.recording, config.public()))
    if config.publish.listen:
        yield WorkerSpec(_RELAY, (), settings.RelayConfig(config.publish))

    for heads in config.links():
        yield WorkerSpec(_CONTROL, tuple(heads), _control_config(config, heads))
    models = installed_models()
    for name, camera in config.cameras.items():
        group = camera.control.frame == "group"
        tracking = settings.TrackingConfig(
            name,
            camera.tracking,
            camera.zones,
            config.detection,
            models,
            group,
            config.visits,
            camera.pictures,
        )
        yield WorkerSpec(_TRACKING, (name,), tracking)
    for name, camera in config.cameras.items():
        capture = settings.CaptureConfig(name, camera.source_address, camera.loop, camera.video, camera.clips)
        yield WorkerSpec(_CAPTURE, (name,), capture)
    for name, head in config.heads().items():
        if not head.driver.physical:
            size = config.cameras[name].program.size_options
            yield WorkerSpec(_REFRAME, (name,), settings.ReframeConfig(name, head.width_px, size))
        if (port := config.cameras[name].visca_port).listen:
            yield WorkerSpec(
                _VISCA_PORT, (name,), settings.ViscaPortConfig(name, port, head.driver.passes_through)
            )
    for name, camera in config.cameras.items():
        if camera.program.url:
            is_crop = camera.fixed and camera.ptz_address is not None
            yield WorkerSpec(_PROGRAM, (name,), settings.ProgramConfig(name, camera.program, is_crop))

    zones = {name: camera.zones for name, camera in config.cameras.items() if camera.zones}
    people = tuple(
        name for name, camera in config.cameras.items() if camera.tracking.finds_bodies(config.detection)
    )
    yield WorkerSpec(_DETECTION, (), settings.DetectionConfig(config.detection, zones, people, models))
    if config.console.enabled:
        yield WorkerSpec(_CONSOLE, (), settings.ConsoleConfig(config.console))
    if config.mqtt.broker:
        yield WorkerSpec(_MQTT, (), _mqtt_config(config))
    if config.alerts:
        pictures = tuple(name for name, camera in config.cameras.items() if camera.pictures.save)
        clips = {name: camera.clips for name, camera in config.cameras.items() if camera.clips.save}
        yield WorkerSpec(
            _ALERTS, (), settings.AlertsConfig(config.alerts, zones, pictures, clips, config.console)
        )
