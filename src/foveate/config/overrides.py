"""Settings changed while running. They lie over the config, which is never rewritten."""

import logging
import re
from pathlib import Path
from typing import Any

import msgspec

from foveate import paths
from foveate.atomic_write import replace_file
from foveate.config.file import read_text
from foveate.config.model import Config
from foveate.config.validation import convert, excerpt
from foveate.config.zone_changes import ZoneChanges
from foveate.errors import FoveateError, UsageError
from foveate.geometry.zones import Zone

log = logging.getLogger(__name__)

VERSION = 2
MAX_BYTES = 32 << 20
"""The most zones of the most cameras take a quarter of this."""

Overrides = dict[str, Any]
"""Plain values by dotted name. Zones are a `ZoneChanges` or, as in version 1, the whole list that acts."""

UNSET = "unset"
"""As an override, it gives a setting its default, whatever the config says."""

_ADJUSTABLE = re.compile(
    r"detection\.[a-z_]+|cameras\.(?P<camera>[^.]+)\.((?P<zones>zones)|(tracking|control)\.[a-z_]+)"
)
_ADVICE = "Fix it, or delete it to use the config alone."


class _StoredOverrides(msgspec.Struct):
    version: int
    settings: Overrides


class _WholeList(msgspec.Struct):
    zones: tuple[Zone, ...]


def path() -> Path:
    return paths.state_dir() / "overrides.json"


def load() -> Overrides:
    text = read_text(path(), "the overrides", MAX_BYTES, if_absent='{"version": 1, "settings": {}}')
    try:
        stored = msgspec.json.decode(text, type=_StoredOverrides, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"cannot read {path()}: {error}. {_ADVICE}") from None
    if not 1 <= stored.version <= VERSION:
        raise UsageError(f"{path()} is of version {stored.version}, not 1 to {VERSION}. Upgrade Foveate.")
    return stored.settings


def load_applied(config: Config) -> tuple[Config, Overrides]:
    """The config with the stored overrides applied, and those overrides."""
    stored = load()
    try:
        return applied(config, stored), stored
    except UsageError as error:
        raise UsageError(f"{path()}: {error} {_ADVICE}") from None


def save(overrides: Overrides) -> None:
    replace_file(
        path(), msgspec.json.format(msgspec.json.encode(_StoredOverrides(VERSION, overrides))) + b"\n"
    )


def rebase(written: Config, overrides: Overrides) -> Overrides:
    """Restates zones as their difference from a config that has just come into force, and saves any change.

    This migrates version 1: the same zones act as before, and so will those that the config gains.
    """
    rebased = _rebased(written, overrides)
    if rebased != overrides:
        try:
            save(rebased)
        except FoveateError as error:
            log.warning("%s The zones are in force all the same.", error)
    return rebased


def changed(written: Config, overrides: Overrides, changes: Overrides) -> Overrides:
    """`overrides` with `changes` made, where None takes an override away."""
    data = msgspec.to_builtins(written)
    for name, value in changes.items():
        if value is None and name in overrides:
            continue
        reason = _why_inactive(written, name, value)
        if reason and value is not None:
            raise UsageError(f"`{excerpt(name)}`: {reason}.")
        if not reason and value is None and name.rpartition(".")[2] not in _table_of(data, name):
            raise UsageError(f"there is no setting `{excerpt(name)}`.")
    kept = {name: value for name, value in (overrides | changes).items() if value is not None}
    return _rebased(written, kept)


def in_force(config: Config, overrides: Overrides) -> Overrides:
    """The values that `config` has from `overrides`, with zones as the whole list that acts."""
    return {
        name: _plain(config.cameras[camera].zones) if (camera := _zones_of(name)) else value
        for name, value in _active(config, overrides).items()
    }


def zone_changes(config: Config, overrides: Overrides) -> dict[str, Any]:
    """By camera, the zones that were drawn and those of the config that are disabled. Call after `rebase`."""
    return {
        camera: value for name, value in _active(config, overrides).items() if (camera := _zones_of(name))
    }


def applied(written: Config, overrides: Overrides) -> Config:
    data = msgspec.to_builtins(written)
    for name, value in _active(written, overrides).items():
        if camera := _zones_of(name):
            zones = written.cameras[camera].zones
            value = _plain(_difference(zones, name, value).applied_to(zones))
        table, key = _table_of(data, name), name.rpartition(".")[2]
        if value == UNSET and key in table:
            del table[key]
        else:
            table[key] = value
    return convert(data, Config)


def _rebased(written: Config, overrides: Overrides) -> Overrides:
    rebased = dict(overrides)
    for name, value in _active(written, overrides).items():
        if camera := _zones_of(name):
            difference = _difference(written.cameras[camera].zones, name, value)
            rebased[name] = _plain(difference)
            if not (difference.drawn or difference.disabled):
                del rebased[name]
    return rebased


def _difference(written: tuple[Zone, ...], name: str, value: object) -> ZoneChanges:
    if isinstance(value, dict):
        return convert(value, ZoneChanges, name).rebased(written)
    wanted = convert({"zones": value}, _WholeList, name.rpartition(".")[0]).zones
    return ZoneChanges.between(written, wanted)


def _plain(value: object) -> Any:
    """As it would be read from the file, with lists for tuples."""
    return msgspec.json.decode(msgspec.json.encode(value))


def _table_of(data: dict[str, Any], name: str) -> dict[str, Any]:
    for step in name.split(".")[:-1]:
        data = data[step]
    return data


def _zones_of(name: str) -> str | None:
    """The camera, if `name` is that of its zones."""
    match = _ADJUSTABLE.fullmatch(name)
    return match["camera"] if match and match["zones"] else None


def _active(config: Config, overrides: Overrides) -> Overrides:
    """Without those that wait for a camera, or a kind of head, that the config lacks at present."""
    return {name: value for name, value in overrides.items() if not _why_inactive(config, name, value)}


def _why_inactive(config: Config, name: str, value: object) -> str | None:
    if not (match := _ADJUSTABLE.fullmatch(name)):
        raise UsageError(
            f"`{excerpt(name)}` cannot be changed while running: only detection.*, cameras.NAME.tracking.*, "
            "cameras.NAME.control.* and cameras.NAME.zones can. Edit the config, and reload."
        )
    if (camera := match["camera"]) and camera not in config.cameras:
        return f"there is no camera '{excerpt(camera)}'"
    if match["zones"] and value is not None:
        return config.cameras[camera].cannot_place(_difference((), name, value).drawn)
    return None
