"""Files that the user asks for. None replaces another unless the user says so."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from foveate.errors import FoveateError, UsageError
from foveate.recording.blackbox import being_written


def check_free(path: Path, force: bool, sources: Iterable[Path] = ()) -> None:
    try:
        if not path.parent.is_dir():
            raise UsageError(f"there is no folder {path.parent}.")
        if not os.path.lexists(path):
            return
        if not path.is_file():
            raise UsageError(f"{path} is not a regular file. Choose another name.")
        if any(source.exists() and path.samefile(source) for source in sources):
            raise UsageError(f"{path} is the recording itself. Choose another name.")
        if not force:
            raise UsageError(f"{path} exists. Choose another name, or add --force to replace it.")
        with path.open("rb") as file:
            if being_written(file.fileno()):
                raise UsageError(f"another recorder is writing {path}. Choose another name.")
    except OSError as error:
        raise FoveateError(f"cannot write {path}: {error.strerror}.") from None


@contextmanager
def atomic_output(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which becomes `path` only if all goes well."""
    temporary = path.with_name(f".foveate-{os.getpid()}{path.suffix}")
    try:
        try:
            with temporary.open("wb") as file:
                yield file
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise FoveateError(f"cannot write {path}: {error.strerror}.") from None


@contextmanager
def standard_output() -> Iterator[BinaryIO]:
    try:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise  # As after `| head`: the command line ends quietly.
    except OSError as error:
        raise FoveateError(f"cannot write the output: {error.strerror}.") from None
