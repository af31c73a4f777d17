"""Every setting of the daemon. The tables of each part are defined beside that part."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from foveate.alerts.settings import MAX_ALERTS, AlertSettings
from foveate.bus.status import SUPERVISOR
from foveate.bus.tcp_bridge_settings import PublishSettings
from foveate.clips.settings import ClipSettings, PictureSettings
from foveate.console.settings import ConsoleSettings
from foveate.control.settings import ControlSettings
from foveate.errors import UsageError
from foveate.geometry.zones import NEEDS_FIXED_PICTURE, NEEDS_MEASURED_POSE, Zone
from foveate.mqtt.settings import MqttSettings
from foveate.program.settings import ProgramSettings
from foveate.ptz.address import PtzAddress, group_by_link, parse_ptz
from foveate.recording.settings import RecordingSettings
from foveate.video.settings import VideoSettings
from foveate.video.source import Source, parse_source
from foveate.visca_port.settings import ViscaPortSettings
from foveate.vision.settings import DetectionSettings, TrackingSettings
from foveate.visits.settings import VisitSettings

VERSION = 1
DEFAULT_CAMERA = "main"
MAX_CAMERAS = 64
MAX_ZONES = 100

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}")
_RESERVED_NAMES = (
    SUPERVISOR,
    "capture",
    "tracking",
    "control",
    "detection",
    "recorder",
    "relay",
    "reframe",
    "console",
    "mqtt",
)
"""These send under their own names, in the place of a topic where a camera's would stand.

A further name would refuse configs that are in use, so a new kind of worker must send under `KIND/CAMERA`,
or under a name with a dot.
"""


class Camera(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    source: str
    ptz: str = "none"
    username: str | None = None
    """For the video, and for a head that has a login. This and the password count exactly as typed."""
    password: str | None = None
    password_file: str | None = None
    """A file that holds the password. Loading the config reads it into `password`."""
    loop: bool = False
    """Play a video file again and again."""
    video: VideoSettings = VideoSettings()
    tracking: TrackingSettings = TrackingSettings()
    control: ControlSettings = ControlSettings()
    zones: tuple[Zone, ...] = ()
    pictures: PictureSettings = PictureSettings()
    clips: ClipSettings = ClipSettings()
    visca_port: ViscaPortSettings = ViscaPortSettings()
    program: ProgramSettings = ProgramSettings()

    def __post_init__(self) -> None:
        if len(self.zones) > MAX_ZONES:
            raise ValueError(f"a camera can have at most {MAX_ZONES} zones, drawn ones included")
        with suppress(UsageError):  # A wrong `ptz` is reported under its own name, when the file is loaded.
            if problem := self.cannot_place(self.zones):
                raise ValueError(problem)
            if self.visca_port.listen and not self.ptz_address:
                raise ValueError(
                    'a VISCA port needs a head to steer. Give the camera a `ptz`, such as "digital"'
                )

    def cannot_place(self, zones: Sequence[Zone]) -> str | None:
        """Why some of these zones do not suit this camera, if so."""
        if not zones:
            return None
        head = self.ptz_address
        if not self.fixed and any(zone.polygon for zone in zones):
            return NEEDS_FIXED_PICTURE
        if not self.knows_its_pose and any(zone.pan for zone in zones):
            return NEEDS_MEASURED_POSE + ("" if head else ". On a fixed camera, give each a `polygon`")
        return None

    @property
    def fixed(self) -> bool:
        """Whether its picture never turns. A digital crop leaves the picture as it is."""
        return not ((head := self.ptz_address) and head.driver.physical)

    @property
    def knows_its_pose(self) -> bool:
        """False where the address alone shows that the head cannot report its position."""
        head = self.ptz_address
        return head is not None and head.replies

    def __repr__(self) -> str:
        return "Camera(...)"  # Its fields hold passwords.

    @property
    def source_address(self) -> Source:
        return parse_source(self.source, self.username, self.password)

    @property
    def ptz_address(self) -> PtzAddress | None:
        return parse_ptz(self.ptz, self.username, self.password)


class Config(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    version: int = VERSION
    detection: DetectionSettings = DetectionSettings()
    recording: RecordingSettings = RecordingSettings()
    visits: VisitSettings = VisitSettings()
    publish: PublishSettings = PublishSettings()
    console: ConsoleSettings = ConsoleSettings()
    mqtt: MqttSettings = MqttSettings()
    alerts: dict[str, AlertSettings] = {}
    cameras: dict[str, Camera] = {}

    def __post_init__(self) -> None:
        if len(self.cameras) > MAX_CAMERAS:
            raise ValueError(f"one daemon serves at most {MAX_CAMERAS} cameras")
        for name in self.cameras:
            if not _NAME.fullmatch(name):
                raise ValueError(f"the camera name {name[:40]!r} must be 1 to 32 letters, digits, - or _")
            if name in _RESERVED_NAMES:
                raise ValueError(f"the name {name!r} belongs to a process; call the camera something else")
        self._check_visca_ports()
        self._check_alerts()
        self._check_programs()

    def _check_programs(self) -> None:
        """Two senders at one address would put each other off the air for ever."""
        senders: dict[tuple[str, int, str], str] = {}
        for name, camera in self.cameras.items():
            if url := camera.program.address:
                first = senders.setdefault((url.host, camera.program.port, url.tail.reveal()), name)
                if first != name:
                    raise ValueError(
                        f"cameras {first} and {name} need different paths or keys in `program.url`"
                    )

    def _check_alerts(self) -> None:
        if len(self.alerts) > MAX_ALERTS:
            raise ValueError(f"there can be at most {MAX_ALERTS} alerts")
        for name, alert in self.alerts.items():
            if not _NAME.fullmatch(name):
                raise ValueError("the names of alerts must be 1 to 32 letters, digits, - or _")
            for camera in (camera for camera in alert.cameras if camera not in self.cameras):
                raise ValueError(
                    f"`alerts.{name}.cameras` names {camera[:40]!r}. Choose from {', '.join(self.cameras)}"
                )

    def _check_visca_ports(self) -> None:
        ports = [
            (name, camera.visca_port) for name, camera in self.cameras.items() if camera.visca_port.listen
        ]
        for index, (name, port) in enumerate(ports):
            for other, earlier in ports[:index]:
                if earlier.shares_port_with(*port.address):
                    raise ValueError(
                        f"cameras {other} and {name} need different ports in `visca_port.listen`"
                    )
            host, number = port.address
            with suppress(UsageError):  # A wrong `ptz` is reported under its own name.
                for other, head in self.heads().items():
                    if head.driver.transport == "udp" and head.port == number and not host.is_loopback:
                        raise ValueError(
                            f"the head of camera {other} may answer to port {number} of this machine, "
                            f"so `cameras.{name}.visca_port.listen` needs another, such as {number - 1}"
                        )

    def heads(self) -> dict[str, PtzAddress]:
        """The address of each camera that has a head."""
        return {name: head for name, camera in self.cameras.items() if (head := camera.ptz_address)}

    def links(self) -> list[dict[str, PtzAddress]]:
        return group_by_link(self.heads())

    def camera_name(self, wanted: str | None) -> str:
        """The camera that is meant, also when none is named."""
        name = wanted or (next(iter(self.cameras)) if len(self.cameras) == 1 else DEFAULT_CAMERA)
        if name not in self.cameras:
            problem = f"there is no camera {wanted!r}" if wanted else "there are several cameras"
            raise UsageError(f"{problem}. Name one of {', '.join(self.cameras)}.")
        return name

    def check_pair(self, camera: str, fixed: str) -> None:
        """Raises UsageError unless `fixed` could cue the head of `camera`."""
        still = [name for name, each in self.cameras.items() if each.fixed]
        if camera in still:
            raise UsageError(f"camera {camera} has no head that turns, so nothing can cue it.")
        if fixed not in still:
            advice = f"Name one of {', '.join(still)}" if still else "Add one to the config"
            raise UsageError(f"there is no fixed camera {fixed[:40]!r}. {advice}.")

    def public(self) -> dict[str, Any]:
        """The settings as plain data without any password, fit for a recording or a page."""
        data: dict[str, Any] = _without_passwords(msgspec.to_builtins(self))
        data["mqtt"]["broker"] = self.mqtt.address and str(self.mqtt.address)
        data["alerts"] = {name: alert.public() for name, alert in self.alerts.items()}
        for name, camera in self.cameras.items():
            data["cameras"][name] |= {
                "source": str(camera.source_address),
                "ptz": str(camera.ptz_address or "none"),
            }
            data["cameras"][name]["program"]["url"] = camera.program.shown_url
        return data


def _without_passwords(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_passwords(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if isinstance(value, dict) or key not in ("password", "token", "stream_key")
    }
