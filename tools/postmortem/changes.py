"""The controller's settings that a replay is to change."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from foveate import config
from foveate.config.validation import convert
from foveate.control.settings import ControlSettings
from foveate.errors import UsageError
from foveate.tools.options import typed_value


class Changes:
    """Overrides of the recorded control settings: a config's, and then assignments such as `coast_s=1`."""

    def __init__(self, assignments: Sequence[str] = (), config_path: Path | None = None) -> None:
        self._values = dict(map(_assignment, assignments))
        self._cameras = config.load(config_path).cameras if config_path else None
        self.apply(ControlSettings())

    def of(self, camera: str, recorded: ControlSettings) -> ControlSettings:
        if self._cameras is None:
            return self.apply(recorded)
        if camera not in self._cameras:
            raise UsageError(f"the config has no camera {camera!r}. Choose one of its own with --camera.")
        return self.apply(self._cameras[camera].control)

    def apply(self, settings: ControlSettings) -> ControlSettings:
        return convert(msgspec.to_builtins(settings) | self._values, ControlSettings, "control")


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise UsageError(f"--set takes a setting and its value, such as coast_s=1, not {text[:60]!r}.")
    name = name.lower().replace("-", "_").removeprefix("control.")
    return name, None if value.lower() in ("", "none", "unset") else typed_value(value.lower())
