"""Which models there are, and whether each can be used."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from foveate import paths
from foveate.errors import FoveateError
from foveate.vision.detectors import yunet_download
from foveate.vision.trackers.meanshift import model_file


class Entry(Struct):
    name: str
    kind: Literal["detector", "colour"]
    state: Literal["ready", "missing", "unusable"]
    path: str | None
    """None for a model that is part of the package."""
    detail: str


class Inventory(Struct):
    folder: str
    models: list[Entry]


def inventory() -> Inventory:
    models = [
        yunet_entry(),
        Entry("cascade", "detector", "ready", None, "embedded"),
        Entry(model_file.EMBEDDED, "colour", "ready", None, "embedded"),
        *map(_learnt_entry, model_file.learnt_models()),
    ]
    return Inventory(str(paths.models_dir()), models)


def yunet_entry() -> Entry:
    path = str(yunet_download.model_path())
    if not yunet_download.model_path().exists():
        return Entry("yunet", "detector", "missing", path, "run `foveate model fetch`")
    return _checked(
        "yunet", "detector", path, lambda: f"{len(yunet_download.read_model()) // 1000} kB, SHA-256 correct"
    )


def _learnt_entry(name: str) -> Entry:
    path = str(model_file.model_file(name))
    return _checked(name, "colour", path, lambda: f"samples: {model_file.read_model(name).samples}")


def _checked(name: str, kind: Literal["detector", "colour"], path: str, read: Callable[[], str]) -> Entry:
    try:
        return Entry(name, kind, "ready", path, read())
    except FoveateError as error:
        return Entry(name, kind, "unusable", path, str(error))
