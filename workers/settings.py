"""Each kind of worker's settings: only what it uses. The process table derives them from the config."""

from typing import Any

from msgspec import Struct

from foveate.alerts.settings import AlertSettings
from foveate.bus.tcp_bridge_settings import PublishSettings
from foveate.clips.settings import ClipSettings, PictureSettings
from foveate.console.settings import ConsoleSettings
from foveate.control.settings import ControlSettings
from foveate.geometry.zones import Zone
from foveate.mqtt.settings import CameraFeatures, MqttSettings
from foveate.program.settings import ProgramSettings
from foveate.ptz.address import PtzAddress
from foveate.recording.settings import RecordingSettings
from foveate.video.picture_size import SizeOptions
from foveate.video.settings import VideoSettings
from foveate.video.source import Source
from foveate.visca_port.settings import ViscaPortSettings
from foveate.vision.settings import DetectionSettings, TrackingSettings
from foveate.visits.settings import VisitSettings


class _WorkerConfig(Struct, frozen=True, tag=True):
    pass


class CaptureConfig(_WorkerConfig, frozen=True):
    camera: str
    source: Source
    loop: bool
    video: VideoSettings
    clips: ClipSettings = ClipSettings()


class TrackingConfig(_WorkerConfig, frozen=True):
    camera: str
    tracking: TrackingSettings
    zones: tuple[Zone, ...]
    detection: DetectionSettings
    models: tuple[str, ...]
    """Those that are installed. A reload that finds others restarts the worker, which then loads them."""
    frames_group: bool = False
    visits: VisitSettings = VisitSettings()
    pictures: PictureSettings = PictureSettings()


class DetectionConfig(_WorkerConfig, frozen=True):
    detection: DetectionSettings
    zones: dict[str, tuple[Zone, ...]]
    """Of each camera that has any."""
    people: tuple[str, ...]
    """The cameras that track people, and not only faces."""
    models: tuple[str, ...]
    """As for tracking."""


class ControlConfig(_WorkerConfig, frozen=True):
    heads: dict[str, PtzAddress]
    """The heads on one link, by camera."""
    control: dict[str, ControlSettings]
    to_stop: dict[str, PtzAddress] = {}
    """Heads on that link which are no longer in the config and may be moving, by address."""
    fixed_zones: dict[str, tuple[Zone, ...]] = {}
    head_zones: dict[str, tuple[Zone, ...]] = {}
    """Of each fixed camera that cues one of the heads, and of each head that is cued."""
    crop_aspect: float | None = None
    """For a digital crop: its width over its height, unless that is the picture's."""


class ReframeConfig(_WorkerConfig, frozen=True):
    camera: str
    width_px: int
    size: SizeOptions


class ProgramConfig(_WorkerConfig, frozen=True):
    camera: str
    program: ProgramSettings
    is_crop: bool


class ViscaPortConfig(_WorkerConfig, frozen=True):
    camera: str
    port: ViscaPortSettings
    passes_through: bool


class RecorderConfig(_WorkerConfig, frozen=True):
    recording: RecordingSettings
    public_config: dict[str, Any]
    """The whole config without its secrets, for the manifest."""


class RelayConfig(_WorkerConfig, frozen=True):
    publish: PublishSettings


class ConsoleConfig(_WorkerConfig, frozen=True):
    console: ConsoleSettings


class MqttConfig(_WorkerConfig, frozen=True):
    mqtt: MqttSettings
    cameras: dict[str, CameraFeatures] = {}
    """Those that Home Assistant is told of."""


class AlertsConfig(_WorkerConfig, frozen=True):
    alerts: dict[str, AlertSettings]
    zones: dict[str, tuple[Zone, ...]]
    pictures: tuple[str, ...]
    clips: dict[str, ClipSettings]
    """The cameras that save each."""
    console: ConsoleSettings


WorkerConfig = (
    CaptureConfig
    | TrackingConfig
    | DetectionConfig
    | ControlConfig
    | ReframeConfig
    | ProgramConfig
    | ViscaPortConfig
    | RecorderConfig
    | RelayConfig
    | ConsoleConfig
    | MqttConfig
    | AlertsConfig
)
