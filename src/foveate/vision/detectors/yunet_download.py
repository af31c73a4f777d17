"""The YuNet model file: where it lives, how it is fetched, and the copy that takes any picture size."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from foveate import paths
from foveate.atomic_write import replace_file
from foveate.errors import FoveateError

FILE_NAME = "face_detection_yunet_2023mar.onnx"
URL = f"https://huggingface.co/opencv/face_detection_yunet/resolve/main/{FILE_NAME}"
SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
MAX_BYTES = 1 << 20
"""The model has a quarter of this; no more is ever read."""
TIMEOUT_S = 30.0
PREPARED_VERSION = 2
_DIGEST_BYTES = 32


def model_path() -> Path:
    return paths.models_dir() / FILE_NAME


def fetch(url: str = URL) -> Path:
    """Download the model, and install it only if its SHA-256 is right."""
    import http.client
    import urllib.request

    if os.environ.get("FOVEATE_OFFLINE", "") not in ("", "0") and not url.startswith("file:///"):
        raise FoveateError(
            f"FOVEATE_OFFLINE is set, so nothing is downloaded. Unset it, or bring {FILE_NAME} to this box "
            "and run `foveate model fetch --from FILE`"
        )
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_S) as response:
            content = response.read(MAX_BYTES)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise FoveateError(
            f"could not download {url}: {error}. Try again, or copy {FILE_NAME} into {paths.models_dir()}"
        ) from error
    if not _genuine(content):
        raise FoveateError(f"{url} did not deliver the YuNet model (wrong SHA-256), so nothing was installed")
    replace_file(model_path(), content)
    return model_path()


def read_model() -> bytes:
    """The installed model, checked against its SHA-256."""
    path = model_path()
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES)
    except OSError as error:
        raise FoveateError(
            f"cannot read the YuNet model {path}: {error.strerror}. Run `foveate model fetch`"
        ) from error
    if not _genuine(content):
        raise FoveateError(f"{path} is not the YuNet model (wrong SHA-256). Run `foveate model fetch`")
    return content


def prepared_model() -> bytes:
    """The model as the detector runs it. It is cached behind its SHA-256, and made again if that fails."""
    content = read_model()
    path = paths.cache_dir() / f"yunet-{SHA256[:8]}-v{PREPARED_VERSION}.bin"
    with suppress(OSError), path.open("rb") as file:
        digest, graph = file.read(_DIGEST_BYTES), file.read(MAX_BYTES)
        if digest == hashlib.sha256(graph).digest():
            return graph
    from foveate.vision.detectors.yunet_graph import rebuild

    graph = rebuild(content)
    with suppress(FoveateError):  # The cache only saves time.
        replace_file(path, hashlib.sha256(graph).digest() + graph)
    return graph


def _genuine(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == SHA256
