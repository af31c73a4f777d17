"""The files that a config names, which must go with it when it is installed elsewhere."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from foveate import paths
from foveate.config.file import load_as_written
from foveate.video.source import parse_source
from foveate.vision.detectors.model_files import named_model
from foveate.vision.trackers.meanshift.model_file import EMBEDDED, model_file


class NamedFile(NamedTuple):
    setting: str
    path: Path
    """Where this user's daemon would find it."""
    beside_config: Path | None = None
    """Its path from the config's folder, if it is named by one that stays inside that folder."""
    in_models_dir: bool = False
    """Whether it is named as a file of the models folder."""


def named_files(config: Path) -> Iterator[NamedFile]:
    """Passwords, tokens, keys, certificates, models, and videos that stand in for cameras."""
    folder = config.expanduser().absolute().parent
    for setting, key, value in _texts(load_as_written(config), ""):
        if key == "person_model":
            path = named_model(value, Path())
        elif key == "face_model" and value != EMBEDDED:
            path = model_file(value)
        elif key == "source" and (source := parse_source(value, folder=folder)).is_file:
            yield NamedFile(setting, Path(source.location))  # It may be gigabytes, and so stays where it is.
            continue
        elif key.endswith("_file"):
            path = Path(value).expanduser()
        else:
            continue
        inside = not path.is_absolute() and ".." not in path.parts
        in_models_dir = not Path(value).is_absolute() and path.parent == paths.models_dir()
        yield NamedFile(setting, folder / path, path if inside else None, in_models_dir)


def _texts(table: Struct, prefix: str) -> Iterator[tuple[str, str, str]]:
    """The dotted name, the key and the value of each setting that is text."""
    for key, value in asdict(table).items():
        if isinstance(value, Struct):
            yield from _texts(value, f"{prefix}{key}.")
        elif isinstance(value, dict):
            for name, item in value.items():
                yield from _texts(item, f"{prefix}{key}.{name}.")
        elif isinstance(value, str) and value:
            yield prefix + key, key, value
