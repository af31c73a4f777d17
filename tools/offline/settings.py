"""The settings of one run of `foveate track`: those of a config's camera, under the options given."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from foveate.control.settings import ControlSettings
from foveate.errors import UsageError
from foveate.geometry.zones import Zone
from foveate.video.settings import VideoSettings
from foveate.vision.settings import DetectionSettings, TrackingSettings
from foveate.visits.settings import VisitSettings

_Table = TypeVar("_Table", bound=Struct)


class TrackSettings(NamedTuple):
    video: VideoSettings = VideoSettings()
    detection: DetectionSettings = DetectionSettings()
    tracking: TrackingSettings = TrackingSettings()
    control: ControlSettings = ControlSettings()
    zones: tuple[Zone, ...] = ()
    visits: VisitSettings = VisitSettings()

    @classmethod
    def of_camera(cls, path: Path, name: str) -> "TrackSettings":
        from foveate.config import load

        config = load(path)
        if name not in config.cameras and (name or len(config.cameras) > 1):
            raise UsageError(f"{path} has {', '.join(config.cameras)}: name one of those with --camera")
        camera = config.cameras[name or next(iter(config.cameras))]
        video, control = camera.video, camera.control
        if not camera.source_address.is_file:  # A device's mode and a camera's clock say nothing of a file.
            video = msgspec.structs.replace(video, fps=None, timestamps=True)
        if (head := camera.ptz_address) and head.driver.physical:
            if any(zone.pan for zone in camera.zones):
                raise UsageError(
                    f"{path} has zones in the degrees of a real head, and a file does not say where that"
                    " pointed. Use a config without them."
                )
            control = msgspec.structs.replace(control, pan_limits=None, tilt_limits=None, max_speed_dps=None)
        return cls(video, config.detection, camera.tracking, control, camera.zones, config.visits)

    def with_options(self, options: Mapping[str, Any]) -> "TrackSettings":
        """`options` are by the settings' names, and None where they were not given."""
        given = {name: value for name, value in options.items() if value is not None}
        if "shot" in given:  # In a config these win over a shot size, but an option wins over the config.
            given |= {"face_size": None, "fixed_zoom": None}
        tables = "video", "detection", "tracking", "control"
        return self._replace(**{name: _over(getattr(self, name), given) for name in tables})


def _over(table: _Table, given: Mapping[str, Any]) -> _Table:
    own = {name: given[name] for name in table.__struct_fields__ if name in given}
    try:
        return msgspec.convert(msgspec.to_builtins(table) | own, type(table))
    except msgspec.ValidationError as error:
        problem, at, field = str(error).partition(" - at `$.")
        option = f"--{field.rstrip('`').replace('_', '-')}: " if at else ""
        raise UsageError(option + problem) from None
