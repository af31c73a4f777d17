"""Reads an export of YOLOX. Once it has been tried and cached, that needs no heavy import."""

import hashlib
from pathlib import Path

from foveate import paths
from foveate.atomic_write import ordinary_file
from foveate.errors import UsageError
from foveate.vision.detectors.graph_cache import cached_graph

MAX_BYTES = 512 << 20
"""The largest published export, YOLOX-x, has 378 MB."""
PREPARED_VERSION = 2

_FORM = "a YOLOX export with one 1×3×H×W input, and one output with a row for each cell"


def prepared_export(model: Path) -> bytes:
    """The export, made to take pictures of any size. Raises UsageError for a damaged or foreign file."""
    try:
        if ordinary_file(model).stat().st_size > MAX_BYTES:
            raise _unusable(model, f"it is larger than {MAX_BYTES >> 20} MB")
        content = model.read_bytes()
    except OSError as error:
        raise UsageError(
            f"cannot read the person model {model}: {error.strerror}. "
            f"Give the path of a readable file, or its name in {paths.models_dir()}"
        ) from error

    def make() -> bytes:
        from foveate.vision.detectors.yolox_graph import check_output, with_free_size

        try:
            check_output(graph := with_free_size(content))
        except ValueError as error:
            raise _unusable(model, str(error)) from error
        return graph

    return cached_graph(f"yolox-{hashlib.sha256(content).hexdigest()[:16]}-v{PREPARED_VERSION}.bin", make)


def _unusable(model: Path, reason: str) -> UsageError:
    return UsageError(
        f"{model} is not a usable person model: {reason}. Run `foveate model fetch`, or name {_FORM}"
    )
