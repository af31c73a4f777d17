"""The installed service's files, as the commands that an administrator runs for it see them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SERVICE_CONFIG = Path("/etc/foveate/foveate.toml")
SERVICE_STATE_DIR = Path("/var/lib/foveate")
SERVICE_MODELS_DIR = SERVICE_STATE_DIR / "models"


@contextmanager
def as_owner(path: Path) -> Iterator[None]:
    """Have root write `path` as the user whose folder it goes into.

    That user can then read it whatever root's umask is, and cannot redirect root's write with a symlink.
    """
    if os.geteuid():
        yield
        return
    folder, group = next(filter(os.path.lexists, path.parents)).lstat(), os.getegid()
    os.setegid(folder.st_gid)
    os.seteuid(folder.st_uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(group)
