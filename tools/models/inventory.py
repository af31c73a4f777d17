"""Which models there are, and whether each can be used."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from foveate.errors import FoveateError
from foveate.vision.detectors import yunet_model
from foveate.vision.detectors.model_files import FACE
from foveate.vision.trackers.meanshift import model_file


class ModelEntry(Struct):
    name: str
    kind: Literal["detector", "colour"]
    state: Literal["ready", "missing", "unusable"]
    path: str | None
    """None for a model that is part of the package."""
    detail: str


def inventory() -> list[ModelEntry]:
    return [
        yunet_entry(),
        ModelEntry("cascade", "detector", "ready", None, "embedded"),
        ModelEntry(model_file.EMBEDDED, "colour", "ready", None, "embedded"),
        *map(_learnt_entry, model_file.learnt_models()),
    ]


def yunet_entry() -> ModelEntry:
    path = str(FACE.path)
    if not FACE.path.exists():
        return ModelEntry("yunet", "detector", "missing", path, "run `foveate model fetch`")
    return _checked(
        "yunet", "detector", path, lambda: f"{len(yunet_model.read_model()) // 1000} kB, SHA-256 correct"
    )


def _learnt_entry(name: str) -> ModelEntry:
    path = str(model_file.model_file(name))
    return _checked(name, "colour", path, lambda: f"samples: {model_file.read_model(name).samples}")


def _checked(
    name: str, kind: Literal["detector", "colour"], path: str, read: Callable[[], str]
) -> ModelEntry:
    try:
        return ModelEntry(name, kind, "ready", path, read())
    except FoveateError as error:
        return ModelEntry(name, kind, "unusable", path, str(error))
