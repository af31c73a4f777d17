"""Handing YuNet on to the installed service, which has a models folder of its own."""

import os

from foveate.atomic_write import replace_file
from foveate.tools.service_files import SERVICE_CONFIG, SERVICE_MODELS_DIR, as_owner
from foveate.vision.detectors import yunet_model
from foveate.vision.detectors.model_files import FACE


def offer_to_service() -> str | None:
    """Returns what to tell the user, unless there is no service or they have named a folder."""
    if os.environ.get("FOVEATE_MODELS") or not os.path.lexists(SERVICE_CONFIG):
        return None
    if os.geteuid():
        return "The service does not see your models. Run this with sudo to install it there too."
    path, content = SERVICE_MODELS_DIR / FACE.file_name, yunet_model.read_model()
    with as_owner(path):
        replace_file(path, content)
    return f"The service has it as {path}, and uses it after `sudo systemctl restart foveate`."
