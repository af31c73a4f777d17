"""Reading a config from its TOML file, or making one from the command line."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from foveate.atomic_write import ordinary_file
from foveate.config.model import DEFAULT_CAMERA, VERSION, Camera, Config
from foveate.config.validation import blaming, check_text, convert
from foveate.errors import UsageError
from foveate.ptz.address import parse_ptz
from foveate.urls import looks_like_url, redact
from foveate.video.source import parse_source
from foveate.vision.detectors.model_files import named_model
from foveate.vision.trackers.meanshift.model_file import EMBEDDED, model_file

MAX_BYTES = 128 * 1024

_MAX_NAME_BYTES = 255  # Of one file or folder, on Linux.
# tomllib needs memory by the square of a dotted key's length: gigabytes, for a file that we would accept.
_OVERLONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){64}""")

_Table = TypeVar("_Table", bound=Struct)


def load(path: Path) -> Config:
    """Paths in the file start from its folder. Any fault raises UsageError, naming the line or setting."""
    path = _expanded(path).absolute()
    text = read_text(path, "the config")
    with blaming(str(path)):
        data = _parsed(text)
        # First, since a later version may have settings that this one lacks.
        _check_version(convert({"version": data.get("version", VERSION)}, Config))
        config = _resolve_files(convert(data, Config), path.parent, "")
        _check_version(config)
        if not config.cameras:
            raise UsageError('there is no camera. Add a table [cameras.main] with `source = "..."`.')
        cameras = {
            name: _checked(camera, path.parent, f"cameras.{name}") for name, camera in config.cameras.items()
        }
        config = replace(config, cameras=cameras)
        config.links()
        _refuse_shared_devices(config)
    return config


def load_as_written(path: Path) -> Config:
    """Of a file that `load` accepts. Its paths stay as they were typed, and no file that it names is read."""
    return convert(_parsed(read_text(_expanded(path), "the config")), Config)


def single_camera(source: str, ptz: str = "none") -> Config:
    parse_source(source)
    parse_ptz(ptz)
    return Config(cameras={DEFAULT_CAMERA: Camera(source=source, ptz=ptz)})


def read_secret(path: Path, what: str) -> str:
    """For the command line, where the file may be a pipe."""
    return read_text(path, what, pipe_ok=True).rstrip("\n")


def read_text(
    path: Path, what: str, max_bytes: int = MAX_BYTES, *, if_absent: str | None = None, pipe_ok: bool = False
) -> str:
    """A small UTF-8 file. Any fault raises UsageError, which calls the file `what`."""
    try:
        with (path if pipe_ok else ordinary_file(path)).open(encoding="utf-8-sig") as file:
            text = file.read(max_bytes + 1)
    except OSError as error:
        if if_absent is not None and isinstance(error, FileNotFoundError | NotADirectoryError):
            return if_absent
        raise UsageError(f"cannot read {what} {redact(str(path))}: {error.strerror}.") from None
    except ValueError:
        raise UsageError(f"{what} {path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > max_bytes:
        raise UsageError(f"{what} {path} is larger than {max_bytes // 1024} KiB. Is it the right file?")
    return text


def _expanded(path: Path | str) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for an unknown user)


def _check_version(config: Config) -> None:
    if config.version != VERSION:
        raise UsageError(f"`version`: this Foveate reads {VERSION}, not {config.version}. Upgrade Foveate.")


def _parsed(text: str) -> dict[str, Any]:
    if _OVERLONG_KEY.search(text):
        raise UsageError("its values are nested too deeply.")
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
        place = re.search(r"at line (\d+), column \d+\)$", str(error))
        if place and "\xa0" in text.split("\n")[int(place[1]) - 1]:
            hint = " That line has a no-break space, as text from a web page may. Type its spaces again."
        raise UsageError(f"it is not valid TOML: {error}.{hint}") from None


def _resolve_files(table: _Table, folder: Path, name: str) -> _Table:
    """Makes each `*_file` absolute, and reads that of a password, token, key or URL into its own field."""
    values, origin = asdict(table), name.rstrip(".")
    for key, value in list(values.items()):
        if isinstance(value, Struct):
            values[key] = _resolve_files(value, folder, f"{name}{key}.")
        elif isinstance(value, dict):
            values[key] = {n: _resolve_files(item, folder, f"{name}{key}.{n}.") for n, item in value.items()}
        elif key in ("password_file", "token_file", "stream_key_file", "url_file") and value:
            secret, origin = key.removesuffix("_file"), name + key
            if values[secret] is not None:
                raise UsageError(f"`{name}{secret}` and `{name}{key}` are both set. Keep one.")
            if key == "url_file" and looks_like_url(value):
                raise UsageError(f"`{origin}` names a file that holds the address. Write `url` for this one.")
            text = read_text(_credential(value) or folder / _expanded(value), f"`{origin}`").rstrip("\n")
            with blaming(f"`{origin}`"):
                check_text(text)
            values |= {secret: text, key: None}
        elif key == "face_model" and value not in (None, EMBEDDED):
            values[key] = _checked_path(folder / model_file(value), name + key)
        elif key == "person_model" and value:
            values[key] = _checked_path(named_model(value, folder), name + key)
        elif key.endswith("_file") and value:
            values[key] = _checked_path(folder / _expanded(value), name + key)
    try:
        return type(table)(**values)
    except (ValueError, UsageError) as error:
        raise UsageError(f"`{origin}`: {error}.") from None


def _checked_path(path: Path, setting: str) -> str:
    """Refuses a path that no file can ever have."""
    with blaming(f"`{setting}`"):
        check_text(str(path))
        if any(len(part.encode()) > _MAX_NAME_BYTES for part in path.parts):
            raise UsageError(f"a name in its path is longer than {_MAX_NAME_BYTES} bytes.")
    return str(path)


def _credential(name: str) -> Path | None:
    """Under systemd, the file passwords/main reaches the service as the credential passwords_main."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return path if folder and os.access(path := Path(folder, name.replace("/", "_")), os.R_OK) else None


def _checked(camera: Camera, folder: Path, name: str) -> Camera:
    with blaming(f"`{name}.ptz`"):
        parse_ptz(camera.ptz, camera.username, camera.password)
    with blaming(f"`{name}.source`"):
        source = parse_source(camera.source, camera.username, camera.password, folder=folder)
    if source.kind in ("file", "device", "unix"):
        _checked_path(Path(source.location), f"{name}.source")
    if not source.is_file:
        return camera
    with blaming(f"`{name}.source`"):
        parse_source(source.location)  # With its folder, as the workers will get it.
    return replace(camera, source=source.location)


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
