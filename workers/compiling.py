"""Compiles a worker's kernels in a passing process, since the compiler would keep 90 MB for good."""

import fcntl
import os
import signal
from collections.abc import Callable
from contextlib import suppress

from foveate import paths
from foveate.jit import require_storing, stored_code_only
from foveate.workers.fork_server import signal_when_orphaned, unmap_code

_TURN_S = 45
"""The longest wait for another process's compiling, which leaves time to compile before the watchdog acts."""


def load_or_compile(warm_up: Callable[[], object]) -> None:
    """Run `warm_up`, which may be called several times. It compiles here only what is still not stored."""
    with suppress(LookupError), stored_code_only():
        warm_up()
        return
    if not (child := os.fork()):
        try:
            signal_when_orphaned(signal.SIGKILL)
            signal.alarm(_TURN_S)  # It ends this process.
            _await_turn()
            signal.alarm(0)
            require_storing()
            warm_up()
        finally:
            os._exit(0)  # The worker meets any failure itself, and can report it.
    with suppress(ChildProcessError):
        os.waitpid(child, 0)
    warm_up()
    unmap_code()


def _await_turn() -> None:
    """So that one camera's worker compiles, and the others find its code stored."""
    with suppress(OSError):
        paths.cache_dir().mkdir(parents=True, exist_ok=True)
        lock = os.open(paths.cache_dir() / "compiling.lock", os.O_CREAT | os.O_RDWR, 0o600)
        fcntl.flock(lock, fcntl.LOCK_EX)
