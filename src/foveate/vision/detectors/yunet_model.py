"""Reads the YuNet model, and keeps the copy of it that takes any picture size."""

import hashlib
from contextlib import suppress

from foveate import paths
from foveate.atomic_write import ordinary_file, replace_file
from foveate.errors import FoveateError, UsageError
from foveate.vision.detectors.model_files import FACE

MAX_BYTES = 1 << 20
"""The model has a quarter of this; no more is ever read."""
PREPARED_VERSION = 2
_DIGEST_BYTES = 32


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
    """The model as the detector runs it. It is cached behind its SHA-256, and made again if that fails."""
    content = read_model()
    path = paths.cache_dir() / f"yunet-{FACE.sha256[:8]}-v{PREPARED_VERSION}.bin"
    with suppress(OSError), path.open("rb") as file:
        digest, graph = file.read(_DIGEST_BYTES), file.read(MAX_BYTES)
        if digest == hashlib.sha256(graph).digest():
            return graph
    from foveate.vision.detectors.yunet_graph import rebuild

    graph = rebuild(content)
    with suppress(FoveateError):  # The cache only saves time.
        replace_file(path, hashlib.sha256(graph).digest() + graph)
    return graph
