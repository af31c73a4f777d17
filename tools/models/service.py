"""Handing the models on to the installed service, which has a models folder of its own."""

import os
from pathlib import Path

from foveate.atomic_write import replace_file
from foveate.tools.service_files import SERVICE_CONFIG, SERVICE_MODELS_DIR, as_owner
from foveate.vision.detectors.model_files import ModelFile


def offer_to_service(models: list[ModelFile]) -> str | None:
    """Returns what to tell the user, unless there is no service or they have named a folder."""
    if not models or os.environ.get("FOVEATE_MODELS") or not os.path.lexists(SERVICE_CONFIG):
        return None
    if os.geteuid():
        return "The service does not see your models. Run this with sudo to install them there too."
    for model in models:
        write_for_service(SERVICE_MODELS_DIR / model.file_name, model.path.read_bytes())
    return (
        f"The service has {'it' if len(models) == 1 else 'them'} in {SERVICE_MODELS_DIR}. "
        "Run `sudo systemctl reload foveate`."
    )


def write_for_service(path: Path, content: bytes) -> None:
    with as_owner(path):
        replace_file(path, content, 0o644)
