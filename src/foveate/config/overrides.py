"""Settings changed while running. They lie over the config, which is never rewritten."""

import re
from pathlib import Path
from typing import Any, Literal

import msgspec

from foveate import places
from foveate.config.model import Config
from foveate.config.schema import convert
from foveate.control.zones import NEEDS_MEASURED_POSE
from foveate.errors import UsageError
from foveate.storage import replace_file

Overrides = dict[str, Any]
"""Values by dotted name."""

_ADJUSTABLE = re.compile(
    r"detection\.[a-z_]+|cameras\.(?P<camera>[^.]+)\.((?P<zones>zones)|tracking\.[a-z_]+)"
)


class _Stored(msgspec.Struct):
    version: Literal[1]
    settings: Overrides


def path() -> Path:
    return places.state_dir() / "overrides.json"


def load() -> Overrides:
    try:
        return msgspec.json.decode(path().read_bytes(), type=_Stored).settings
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, msgspec.DecodeError) as error:
        raise UsageError(
            f"cannot read {path()}: {error}. Mend it, or delete it to use the config alone."
        ) from None


def laid_over(config: Config) -> tuple[Config, Overrides]:
    """The config with the stored overrides applied, and those overrides."""
    stored = load()
    try:
        return applied(config, stored), stored
    except UsageError as error:
        raise UsageError(f"{path()}: {error} Mend the file, or delete it.") from None


def save(overrides: Overrides) -> None:
    replace_file(path(), msgspec.json.format(msgspec.json.encode(_Stored(1, overrides))) + b"\n")


def changed(config: Config, overrides: Overrides, changes: Overrides) -> Overrides:
    """`overrides` with `changes` made, where None takes an override away."""
    for name in (name for name, value in changes.items() if value is not None):
        if reason := _why_idle(config, name):
            raise UsageError(f"`{name}`: {reason}.")
    return {name: value for name, value in (overrides | changes).items() if value is not None}


def in_force(config: Config, overrides: Overrides) -> Overrides:
    """Without those that wait for a camera or a head that the config lacks at present."""
    return {name: value for name, value in overrides.items() if not _why_idle(config, name)}


def applied(config: Config, overrides: Overrides) -> Config:
    data = msgspec.to_builtins(config)
    for name, value in in_force(config, overrides).items():
        *tables, key = name.split(".")
        table = data
        for step in tables:
            table = table[step]
        table[key] = value
    return convert(data, Config)


def _why_idle(config: Config, name: str) -> str | None:
    if not (match := _ADJUSTABLE.fullmatch(name)):
        raise UsageError(
            f"`{name}` cannot be changed while running: only detection.*, cameras.NAME.tracking.* and "
            "cameras.NAME.zones can. Edit the config, and reload."
        )
    if (camera := match["camera"]) and camera not in config.cameras:
        return f"there is no camera {camera!r}"
    if match["zones"] and not config.cameras[camera].knows_its_pose:
        return NEEDS_MEASURED_POSE
    return None
