"""A box with cameras and serial adapters plugged in, for a command in a process of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.daemon import foveate
from support.needs import need

WEBCAM, GIMBAL, GRABBER, NO_PICTURES = "/dev/zero", "/dev/urandom", "/dev/full", "/dev/null"

_MAIN = """
import sys
from pathlib import Path
from serial.tools import list_ports, list_ports_common
from foveate.tools import cli
from foveate.tools.setup import devices

devices.DEV = Path(sys.argv.pop(1))
list_ports.comports = lambda: [list_ports_common.ListPortInfo(str(p), True) for p in devices.DEV.glob("tty*")]
cli.main()
"""


@pytest.fixture(scope="session")
def v4l2_library(tmp_path_factory):
    need(shutil.which("cc") and Path("/usr/include/linux/videodev2.h").exists(), "needs a C compiler")
    library = tmp_path_factory.mktemp("v4l2") / "v4l2.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_suffix(".c")], check=True)
    return library


@pytest.fixture
def box(v4l2_library, tmp_path):
    """`box("init", video0=WEBCAM)` runs a command. Devices stay plugged in, and the real ones are unseen."""
    dev = tmp_path / "dev"
    dev.mkdir()

    def run(*arguments, **plugged):
        for name, device in plugged.items():
            (dev / name).symlink_to(device)
        environment = os.environ | {"LD_PRELOAD": str(v4l2_library)}
        return foveate(*arguments, command=(sys.executable, "-c", _MAIN, dev), cwd=tmp_path, env=environment)

    return run
