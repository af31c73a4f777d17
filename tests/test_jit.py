"""Kernels run whatever has become of their cache."""

import subprocess
import sys

import pytest

from support.mounts import full, new_home, read_only, with_mounts

# Each kernel's cache meets another fate, so that one process can try them all.
NAMES = ["whole", "empty_index", "empty_code", "cut_index", "cut_code", "zeroed_code", "other_code"]
KERNELS = "from foveate.jit import kernel\n" + "".join(
    f"@kernel\ndef {name}(x):\n    return x + {number}\n" for number, name in enumerate(NAMES)
)
RUN = """
import sys, kernels
for name in sys.argv[1:]:
    function = getattr(kernels, name)
    print(function(100), "cached" if function.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "install").mkdir()
    (tmp_path / "install/kernels.py").write_text(KERNELS)
    environment = new_home(tmp_path / "home")

    def run(*names, mounts=(), script=RUN):
        command = [*(with_mounts(*mounts) if mounts else []), "env", "-C", tmp_path / "install"]
        done = subprocess.run(
            [*command, sys.executable, "-c", script, *names], env=environment, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.splitlines()

    return run


def test_a_damaged_entry_is_compiled_afresh_and_replaced(run, tmp_path):
    def file(name, suffix):
        (path,) = tmp_path.glob(f"install/__pycache__/kernels.{name}-*.{suffix}")
        return path

    run(*NAMES)
    for part, suffix in ("index", "nbi"), ("code", "nbc"):
        file(f"empty_{part}", suffix).write_bytes(b"")
        (cut := file(f"cut_{part}", suffix)).write_bytes(cut.read_bytes()[:-40])
    code = bytearray(file("zeroed_code", "nbc").read_bytes())
    start = code.index(b"\x7fELF") + 64
    code[start : start + 512] = bytes(512)
    file("zeroed_code", "nbc").write_bytes(code)
    file("other_code", "nbc").write_bytes(file("whole", "nbc").read_bytes())
    assert run(*NAMES) == ["100 cached", *(f"{100 + n} compiled" for n in range(1, len(NAMES)))]
    assert run(*NAMES) == [f"{100 + n} cached" for n in range(len(NAMES))]


def test_a_full_disk_costs_only_the_cache(run, tmp_path):
    (cache := tmp_path / "install/__pycache__").mkdir()
    assert run("whole", mounts=[full(cache)]) == ["100 compiled"]


def test_a_read_only_installation_caches_in_our_folder_or_nowhere(run, tmp_path):
    install, home = tmp_path / "install", tmp_path / "home"
    assert run("whole", mounts=[read_only(install), read_only(home)]) == ["100 compiled"]
    assert [run("whole", mounts=[read_only(install)]) for _ in range(2)] == [["100 compiled"], ["100 cached"]]
    assert list(home.glob("*/*")) == [home / ".cache/foveate"]


def test_stored_code_runs_without_the_compiler_and_compiling_can_be_forbidden(run):
    script = """
import sys, kernels
from contextlib import suppress
from foveate.jit import stored_code_only
with stored_code_only(), suppress(LookupError):
    print(kernels.whole(100))
    print(kernels.cut_code(100))
print("numba.np.linalg" in sys.modules, kernels.cut_code(100))
"""
    run("whole")
    assert run(script=script) == ["100", "False 104"]


def test_stored_code_that_uses_numpy_imports_none_of_the_compiler(run, tmp_path):
    source = "import numpy as np\n@kernel\ndef least(x):\n    return np.full(2, np.arange(x, 200).min())\n"
    (tmp_path / "install/kernels.py").write_text(KERNELS + source)
    script = RUN + "print('numba.np.arraymath' in sys.modules, kernels.least(np.int8(7)))"
    run("least")
    assert run("least", script="import numpy as np" + script) == ["[100 100] cached", "False [7 7]"]
