"""The memory behind a frame ring. The supervisor makes an empty segment, and its writer fills it."""

import os
import shutil
from pathlib import Path

from foveate.errors import FoveateError

SHM = Path("/dev/shm")


def allocate(name: str, size: int) -> None:
    """Take the segment's pages now, or a full folder would kill its writer with SIGBUS.

    It takes milliseconds of processor time, which on a busy box can be seconds.
    """
    try:
        with (SHM / name).open("r+b") as file:
            os.posix_fallocate(file.fileno(), 0, size)
    except OSError as error:
        raise no_room(error, size) from None


def no_room(error: OSError, size: int) -> FoveateError:
    return FoveateError(
        f"no frame ring in {SHM} ({error.strerror}): it needs {size:,} bytes, and "
        f"{shutil.disk_usage(SHM).free:,} are free. Enlarge {SHM}, or use a smaller picture."
    )
