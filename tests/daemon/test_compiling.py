import os
import subprocess
import sys

SCRIPT = """
from foveate.jit import kernel
from foveate.workers.compiling import load_or_compile

@kernel
def twice(number):
    return 2 * number

load_or_compile(lambda: twice(1))
print(twice(21), twice.stats.cache_hits.total())
"""


def test_a_worker_with_no_stored_code_loads_what_another_process_has_compiled(tmp_path):
    (script := tmp_path / "worker.py").write_text(SCRIPT)
    folders = {"NUMBA_CACHE_DIR": str(tmp_path / "numba"), "CACHE_DIRECTORY": str(tmp_path / "cache")}
    assert subprocess.check_output([sys.executable, script], env=os.environ | folders).split() == [
        b"42",
        b"1",
    ]
