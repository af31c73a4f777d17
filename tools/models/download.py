"""Downloads a model, and installs it only if its SHA-256 is right."""

import http.client
import os
import urllib.request

from foveate.atomic_write import replace_file
from foveate.errors import FoveateError
from foveate.vision.detectors.model_files import ModelFile

TIMEOUT_S = 30.0


def fetch(model: ModelFile, url: str) -> None:
    if os.environ.get("FOVEATE_OFFLINE", "") not in ("", "0") and not url.startswith("file:///"):
        raise FoveateError(
            f"FOVEATE_OFFLINE is set, so nothing is downloaded. Unset it, or bring {model.file_name} to this "
            "box and run `foveate model fetch --from FILE`"
        )
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_S) as response:
            content = response.read(model.size + 1)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise FoveateError(f"could not download {url}: {error}") from error
    if not model.matches(content):
        raise FoveateError(f"{url} did not deliver {model.title} (wrong SHA-256), so nothing was installed")
    replace_file(model.path, content)
