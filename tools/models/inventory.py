"""Which models there are, and whether each can be used."""

import os
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from foveate.errors import FoveateError
from foveate.vision.detectors import model_files, yunet_model
from foveate.vision.detectors.model_files import ModelFile
from foveate.vision.detectors.yolox_model import prepared_export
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
        *map(detector_entry, model_files.MODELS),
        ModelEntry("cascade", "detector", "ready", None, "embedded"),
        ModelEntry(model_file.EMBEDDED, "colour", "ready", None, "embedded"),
        *map(_learnt_entry, model_file.learnt_models()),
    ]


def detector_entry(model: ModelFile) -> ModelEntry:
    if not os.path.lexists(model.path):
        return ModelEntry(model.name, "detector", "missing", str(model.path), "run `foveate model fetch`")
    return _checked(model.name, "detector", str(model.path), lambda: _detector_detail(model))


def is_ready(model: ModelFile) -> bool:
    return detector_entry(model).state == "ready"


def _detector_detail(model: ModelFile) -> str:
    if model is model_files.FACE:
        content = yunet_model.read_model()
    else:
        prepared_export(model.path)
        content = model.path.read_bytes()
    return f"{len(content) / 1e6:.1f} MB, {'SHA-256 correct' if model.matches(content) else 'another export'}"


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
