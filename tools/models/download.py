"""Gets models from their makers, a mirror or a file. No other module downloads anything."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import unquote

from foveate.atomic_write import ordinary_file, replace_file
from foveate.errors import FoveateError
from foveate.urls import redact
from foveate.vision.detectors import model_files
from foveate.vision.detectors.model_files import ModelFile
from foveate.vision.detectors.yolox_model import MAX_BYTES, prepared_export

TIMEOUT_S = 20.0


def is_offline() -> bool:
    return os.environ.get("FOVEATE_OFFLINE", "") not in ("", "0")


def download(model: ModelFile) -> bytes:
    """The model from its maker, checked against its SHA-256."""
    content = _read_url(model.url, model.size)
    if not model.matches(content):
        raise FoveateError(f"{model.url} did not deliver {model.title} (wrong SHA-256)")
    return content


def install_each(models: Iterable[ModelFile], say: Callable[[str], object]) -> list[ModelFile]:
    """Download and install each model, going on past one that fails. Returns those that failed."""
    failed = []
    for model in models:
        try:
            if not is_offline():
                say(f"Downloading {model.title} ({model.size / 1e6:.1f} MB).")
            replace_file(model.path, download(model))
        except FoveateError as error:
            say(not_installed(model, error))
            failed.append(model)
        else:
            say(f"Installed {model.title} as {model.path}.")
    return failed


def not_installed(model: ModelFile, error: FoveateError) -> str:
    return f"{model.title} was not installed: {str(error).rstrip('.')}."


def how_to_fix(failed: list[ModelFile], sudo: bool = False) -> str:
    fetch = f"{'sudo ' * sudo}foveate model fetch"
    return (
        f"{model_files.what_is_missed(failed)} Run `{fetch}` later, or copy the file here and run "
        f"`{fetch} --from FILE`:" + "".join(f"\n  {model.url}" for model in failed)
    )


def read_origin(origin: str) -> tuple[ModelFile, bytes]:
    """Which model a mirror's URL or a file holds, and its content.

    A download must have a published checksum. A file may also be another export of the person model.
    """
    largest = max(model.size for model in model_files.MODELS)
    is_url = "://" in origin and not origin.startswith("file:///")
    path = Path(unquote(origin.removeprefix("file://")) if origin.startswith("file:///") else origin)
    content = _read_url(origin, largest) if is_url else _read_file(path, largest + 1)
    for model in model_files.MODELS:
        if model.matches(content):
            return model, content
    refusal = f"{redact(origin)} is neither model (wrong SHA-256), so nothing was installed"
    if is_url:
        raise FoveateError(refusal)
    try:
        prepared_export(path)
    except FoveateError as error:
        raise FoveateError(f"{refusal}. Nor is it another export of YOLOX: {error}") from None
    return model_files.PERSON, _read_file(path, MAX_BYTES)


def _read_file(path: Path, max_bytes: int) -> bytes:
    try:
        with ordinary_file(path).open("rb") as file:
            return file.read(max_bytes)
    except OSError as error:
        raise FoveateError(f"cannot read {path}: {error.strerror}") from None


def _read_url(url: str, size: int) -> bytes:
    """At most one byte more than `size` is read."""
    if is_offline():
        raise FoveateError("FOVEATE_OFFLINE is set, so nothing is downloaded")
    import http.client
    import urllib.request

    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_S) as response:
            content: bytes = response.read(size + 1)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise FoveateError(f"could not download {redact(url)}: {error}") from None
    return content
