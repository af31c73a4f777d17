"""Reads the YuNet model, and keeps the copy of it that takes any picture size."""

from foveate.atomic_write import ordinary_file
from foveate.errors import FoveateError, UsageError
from foveate.vision.detectors.graph_cache import cached_graph
from foveate.vision.detectors.model_files import FACE

MAX_BYTES = 1 << 20
"""The model has a quarter of this; no more is ever read."""
PREPARED_VERSION = 2


def read_model() -> bytes:
    """The installed model, checked against its SHA-256, since `yunet_graph` relies on its layers' names."""
    try:
        with ordinary_file(FACE.path).open("rb") as file:
            content = file.read(MAX_BYTES)
    except OSError as error:
        raise FoveateError(
            f"cannot read the YuNet model {FACE.path}: {error.strerror}. Run `foveate model fetch`"
        ) from error
    if not FACE.matches(content):
        raise UsageError(f"{FACE.path} is not the YuNet model (wrong SHA-256). Run `foveate model fetch`")
    return content


def prepared_model() -> bytes:
    """The model as the detector runs it."""
    content = read_model()

    def make() -> bytes:
        from foveate.vision.detectors.yunet_graph import rebuild

        return rebuild(content)

    return cached_graph(f"yunet-{FACE.sha256[:8]}-v{PREPARED_VERSION}.bin", make)
