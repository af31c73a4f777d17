"""An output is written under a hidden name, and takes its own only once it is whole."""

import errno
import os
import secrets
import shutil
from contextlib import AbstractContextManager
from itertools import count
from pathlib import Path

from foveate.errors import FoveateError, UsageError


class Draft(AbstractContextManager["Draft"]):
    """Write to `path`, and then `publish`. Making one proves that the output can be written."""

    def __init__(self, option: str, output: Path) -> None:
        self.output = output
        try:
            # A pipe or a device, such as /dev/stdout, is written as it is.
            self._direct = output.is_relative_to("/dev/fd") or output == Path("/dev/stdout")
            self._direct |= output.exists() and not output.is_file()
            self._target = output if self._direct else Path(os.path.realpath(output))
            self.path = output if self._direct else self._target.with_name(f".foveate-{secrets.token_hex(4)}")
            if output.is_dir():
                raise UsageError(f"{option} {output} is a folder: name a file")
            if output.exists() and not os.access(output, os.W_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
            if not self._direct:
                self.path.touch(exist_ok=False)
                if output.exists():
                    shutil.copymode(output, self.path)
        except OSError as error:
            raise UsageError(f"{option} {output} cannot be written: {error.strerror}") from None

    def __exit__(self, *_: object) -> None:
        if not self._direct:
            self.path.unlink(missing_ok=True)

    def publish(self, *, whole: bool = True) -> Path:
        """Returns the name that it took. What is not `whole` replaces nothing, and is kept beside it."""
        if self._direct:
            return self.output
        target = self._target
        if not whole and target.exists() and target.stat().st_size:
            names = (target.with_stem(f"{target.stem}.partial{number or ''}") for number in count())
            target = next(name for name in names if not name.exists())
        try:
            with self.path.open("rb") as file:
                os.fsync(file.fileno())
            self.path.replace(target)
        except OSError as error:
            raise FoveateError(f"cannot write {self.output}: {error.strerror}") from None
        return self.output if target == self._target else target
