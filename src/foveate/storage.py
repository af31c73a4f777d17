"""Writing small files so that a crash or a full disk leaves the old content or the new, never a mixture."""

import os
from pathlib import Path

from foveate.errors import FoveateError


def replace_file(path: Path, content: bytes, mode: int = 0o666) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            try:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise FoveateError(f"cannot write {path}: {error.strerror}.") from None
