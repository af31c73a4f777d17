"""Reading a config from its TOML file, or making one from the command line."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from foveate.config.model import DEFAULT_CAMERA, VERSION, Camera, Config
from foveate.config.schema import convert
from foveate.errors import UsageError
from foveate.ptz.address import parse_ptz
from foveate.video.source import parse_source
from foveate.vision.published.model_file import EMBEDDED, model_file

MAX_BYTES = 128 * 1024

_Table = TypeVar("_Table", bound=Struct)


def load(path: Path) -> Config:
    """Paths in the file start from its folder. Any fault raises UsageError, naming the line or setting."""
    path = _expanded(path).absolute()
    text = _read(path, "the config")
    with _blaming(str(path)):
        data = _parsed(text)
        if isinstance(version := data.get("version"), int) and version != VERSION:
            raise UsageError(f"this Foveate reads `version = {VERSION}`, not {version}. Upgrade Foveate.")
        config = _located(convert(data, Config), path.parent, "")
        if not config.cameras:
            raise UsageError('there is no camera. Add a table [cameras.main] with `source = "..."`.')
        cameras = {
            name: _checked(camera, path.parent, f"cameras.{name}") for name, camera in config.cameras.items()
        }
        config = replace(config, cameras=cameras)
        config.links()
        _refuse_shared_devices(config)
    return config


def single_camera(source: str, ptz: str = "none") -> Config:
    parse_source(source)
    parse_ptz(ptz)
    return Config(cameras={DEFAULT_CAMERA: Camera(source=source, ptz=ptz)})


def read_secret(path: Path, what: str) -> str:
    return _read(path, what).rstrip("\n")


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


def _expanded(path: Path | str) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for an unknown user)


def _read(path: Path, what: str) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {what} {path}: {error.strerror}.") from None
    except ValueError:
        raise UsageError(f"{what} {path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > MAX_BYTES:
        raise UsageError(f"{what} {path} is larger than {MAX_BYTES // 1024} KiB. Is it the right file?")
    return text


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise UsageError("its values are nested too deeply.") from None
    except ValueError as error:
        hint = (
            ' Text needs straight quotes, as in name = "text".'
            if re.match("Invalid value", str(error))
            else ""
        )
        raise UsageError(f"it is not valid TOML: {error}.{hint}") from None


def _located(table: _Table, folder: Path, name: str) -> _Table:
    """Makes each `*_file` absolute, and reads a `password_file` or `token_file` into the field beside it."""
    values = asdict(table)
    for key, value in list(values.items()):
        if isinstance(value, Struct):
            values[key] = _located(value, folder, f"{name}{key}.")
        elif isinstance(value, dict):
            values[key] = {n: _located(item, folder, f"{name}{key}.{n}.") for n, item in value.items()}
        elif key in ("password_file", "token_file") and value:
            secret = key.removesuffix("_file")
            if values[secret] is not None:
                raise UsageError(f"`{name}{secret}` and `{name}{key}` are both set. Keep one.")
            path = _credential(value) or folder / _expanded(value)
            values |= {secret: read_secret(path, f"`{name}{key}`"), key: None}
        elif key == "face_model" and value not in (None, EMBEDDED):
            values[key] = str(folder / model_file(value))
        elif key.endswith("_file") and value:
            values[key] = str(folder / _expanded(value))
    return type(table)(**values)


def _credential(name: str) -> Path | None:
    """Under systemd, the file passwords/main reaches the service as the credential passwords_main."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return path if folder and os.access(path := Path(folder, name.replace("/", "_")), os.R_OK) else None


def _checked(camera: Camera, folder: Path, name: str) -> Camera:
    with _blaming(f"`{name}.ptz`"):
        parse_ptz(camera.ptz, camera.username, camera.password)
    with _blaming(f"`{name}.source`"):
        source = parse_source(camera.source, camera.username, camera.password, folder=folder)
    return replace(camera, source=source.location) if source.is_file else camera


def _refuse_shared_devices(config: Config) -> None:
    owners: dict[str, str] = {}
    for name, camera in config.cameras.items():
        source = camera.source_address
        if (
            source.kind == "device"
            and (owner := owners.setdefault(os.path.realpath(source.location), name)) != name
        ):
            raise UsageError(
                f"cameras {owner} and {name} both capture from {source}. A device serves only one."
            )
