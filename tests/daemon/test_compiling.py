"""A worker gets its kernels whatever becomes of the compiling process, its lock or the cache."""

import fcntl
import os
import subprocess
import sys

import pytest

from support.mounts import full, with_mounts

SCRIPT = """
import os, sys
from foveate.jit import kernel
from foveate.workers import compiling

@kernel
def twice(number):
    return 2 * number

def warm_up():
    if os.getpid() != worker and "killed" in sys.argv:
        os.kill(os.getpid(), 9)
    twice(1)
    if os.getpid() != worker:
        print("compiled in passing,", end=" ", flush=True)

worker = os.getpid()
if "impatient" in sys.argv:
    compiling._TURN_S = 1
compiling.load_or_compile(warm_up)
print(twice(21), "loaded" if twice.stats.cache_hits else "compiled here", end="")
"""


@pytest.fixture
def start_worker(tmp_path):
    (script := tmp_path / "worker.py").write_text(SCRIPT)
    (tmp_path / "numba").mkdir()
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "numba"), "CACHE_DIRECTORY": str(tmp_path)}

    def start_worker(*arguments, prefix=()):
        command = [*prefix, sys.executable, script, *arguments]
        return subprocess.check_output(command, env=environment, text=True, timeout=90)

    return start_worker


def test_a_worker_with_no_stored_code_loads_what_another_process_has_compiled(start_worker):
    assert start_worker() == "compiled in passing, 42 loaded"


def test_it_compiles_by_itself_if_that_process_is_killed(start_worker):
    assert start_worker("killed") == "42 compiled here"


def test_it_does_not_wait_for_ever_for_a_lock_that_is_held(start_worker, tmp_path):
    with (tmp_path / "compiling.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert start_worker("impatient") == "42 compiled here"


def test_the_passing_process_gives_up_at_the_first_kernel_that_cannot_be_stored(start_worker, tmp_path):
    """Or each camera's would compile everything in vain, one after another."""
    assert start_worker(prefix=with_mounts(full(tmp_path / "numba"))) == "42 compiled here"
