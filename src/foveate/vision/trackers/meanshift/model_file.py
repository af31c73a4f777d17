"""The file of a face colour model. Light enough for checking a config."""

import os
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from foveate import paths
from foveate.atomic_write import ordinary_file, replace_file
from foveate.errors import UsageError

EMBEDDED = "skin"
"""The name of the model that needs no file."""
SUFFIX = ".colour.json"
VERSION = 1
RG_SIDE = 128
MAX_BYTES = 4 << 20
"""A model that uses every bin has a tenth of this."""

_Bin = Annotated[int, Meta(ge=0, lt=RG_SIDE)]


class _ModelHeader(Struct):
    version: int


class FaceModel(_ModelHeader):
    samples: int
    bins: Annotated[list[tuple[_Bin, _Bin, Annotated[float, Meta(gt=0, le=1)]]], Meta(min_length=1)]
    """The r bin, the g bin and the share of each colour that occurs."""


def model_file(name: str) -> Path:
    """A bare name stands for a file in the models folder."""
    if "/" in name or name.lower().endswith(".json"):
        return Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises for an unknown user)
    return paths.models_dir() / f"{name}{SUFFIX}"


def learnt_models() -> list[str]:
    return sorted(file.name.removesuffix(SUFFIX) for file in paths.models_dir().glob(f"*{SUFFIX}"))


def read_model(name: str) -> FaceModel:
    path = model_file(name)
    try:
        with ordinary_file(path).open("rb") as file:
            content = file.read(MAX_BYTES)
        version = msgspec.json.decode(content, type=_ModelHeader).version
        if version != VERSION:
            raise UsageError(
                f"{path} is a version {version} face model, and this Foveate reads version {VERSION}"
            )
        return msgspec.json.decode(content, type=FaceModel)
    except OSError as error:
        raise UsageError(
            f"cannot read the face model {path}: {error.strerror}. "
            f"Choose from {', '.join([EMBEDDED, *learnt_models()])}, or make one with `foveate model learn`"
        ) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not a face model from `foveate model learn`: {error}") from None


def check_face_model(name: str | None) -> None:
    """Raise UsageError if `name` stands for a file that is missing or damaged."""
    if name and name != EMBEDDED:
        read_model(name)


def write_model(name: str, model: FaceModel) -> Path:
    path = model_file(name)
    replace_file(path, msgspec.json.encode(model) + b"\n")
    return path
