"""Small files: reading never waits on a pipe, and a failed write leaves the old content, never a mixture."""

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path

from foveate.errors import FoveateError


def ordinary_file(path: Path) -> Path:
    """Returns `path`. Raises OSError unless it is a regular file, since reading any other may never end."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise OSError(errno.EINVAL, "it is a folder, a pipe or a device")
    return path


def replace_file(path: Path, content: bytes, mode: int = 0o666, *, sync: bool = True) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            try:
                file.write(content)
                file.flush()
                if sync:
                    os.fsync(file.fileno())
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise FoveateError(f"cannot write {path}: {error.strerror}.") from None


def replace_runtime_file(path: Path, content: bytes) -> None:
    """For a private file that means nothing after a power cut, and so need not wait for the disk."""
    with suppress(OSError):  # The write reports it.
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
    replace_file(path, content, 0o600, sync=False)
