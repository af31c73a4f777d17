import subprocess
import sys

SCRIPT = """
import numba, psutil
from foveate.workers.memory import release_libraries
before = psutil.Process().memory_info().shared
release_libraries()
print(psutil.Process().memory_info().shared / before, numba.njit(lambda x: x + 1)(1))
"""


def test_libraries_leave_resident_memory_and_still_work():
    share, result = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split()
    assert float(share) < 0.5 and result == "2"
