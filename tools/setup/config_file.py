"""Writes a new config file, and replaces an old one only when told to."""

import os
from pathlib import Path

from foveate.atomic_write import replace_file
from foveate.errors import FoveateError, UsageError

DEFAULT = Path("foveate.toml")


def check_free(path: Path, overwrite: bool) -> None:
    if not os.path.lexists(path):
        return
    if not os.path.isfile(path):  # noqa: PTH113 (Path's own may raise)
        raise UsageError(f"{path} is not an ordinary file. Name one, such as {DEFAULT}.")
    if not overwrite:
        raise FoveateError(f"{path} exists, and was left as it is. Name another file, or give --overwrite.")


def write(path: Path, text: str, overwrite: bool) -> None:
    """Write it with mode 0600, since a config may hold passwords. A file that is replaced keeps its owner."""
    check_free(path, overwrite)
    path = path.resolve()
    before = path.stat() if os.path.lexists(path) else None
    replace_file(path, text.encode(), 0o600)
    if before and os.geteuid() == 0:
        os.chown(path, before.st_uid, before.st_gid)
