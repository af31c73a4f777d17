"""A process that stops a head if its parent dies, as the supervisor does for the daemon."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from foveate.ptz.address import PtzAddress
from foveate.ptz.emergency_stop import prepare, stop_heads


@contextmanager
def guarding(heads: dict[str, PtzAddress]) -> Iterator[None]:
    """The guard has a session of its own, so a signal to the terminal's group does not reach it."""
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True) as guard:
        assert guard.stdin
        guard.stdin.write(msgspec.json.encode(heads) + b"\n")
        try:
            yield
        finally:
            guard.kill()


if __name__ == "__main__" and (line := sys.stdin.buffer.readline()):
    guarded = msgspec.json.decode(line, type=dict[str, PtzAddress])
    prepare(guarded)
    sys.stdin.buffer.read()  # It ends when the parent dies.
    stop_heads(guarded)
