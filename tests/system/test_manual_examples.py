"""Each Python example of this manual and of earlier releases, against a running daemon."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from foveate import paths
from foveate.bus.messages import Reframed
from foveate.sim.live import VirtualCamera
from foveate.tools.bus import keys
from support.daemon import Daemon, fresh_places
from support.manual import examples, programs
from support.streams import free_port
from support.video import write_clip

# It supplies what examples take as given, and ends an endless loop at its first print or third message.
PRELUDE = """
import itertools, os, numpy, foveate
image = next_image = numpy.random.default_rng(0).integers(0, 256, (240, 320, 3), numpy.uint8)
x, y, w, h = 100, 80, 60, 70
print = lambda *_, **__: os._exit(0)
foveate.subscribe = lambda *a, whole=foveate.subscribe, **k: itertools.islice(whole(*a, **k), 3)
"""


@pytest.fixture(scope="module")
def listen():
    return f"127.0.0.1:{free_port()}"


@pytest.fixture(scope="module")
def daemon(listen):
    with fresh_places() as runtime, VirtualCamera() as camera:
        write_clip(runtime.with_name("talk.mp4"), 30)
        publish = keys.make(runtime.parent, ["subscriber"]).replace("0.0.0.0:5570", listen)
        (config := runtime.with_name("foveate.toml")).write_text(
            f"[cameras]\nmain = {{source = '{camera.source}', ptz = '{camera.ptz}'}}\n"
            "fixed = {source = 'talk.mp4', ptz = 'digital', loop = true}\n" + publish
        )
        with Daemon("run", config) as daemon:
            daemon.running("control/main")
            daemon.wait(Reframed)
            yield daemon


@pytest.mark.parametrize("code", examples("python"))
def test_the_example_runs(daemon, code):
    code = code.replace(str(paths.SERVICE_RUNTIME_DIR), str(daemon.folder)).replace('"20"', '"1"')
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    if "VirtualCamera" in code:  # It starts a daemon of its own.
        environment["FOVEATE_RUNTIME_DIR"] = environment["FOVEATE_STATE_DIR"] = f"{daemon.folder}-2"
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + code],
        env=environment,
        cwd=daemon.folder.parent,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "foveate:" not in done.stderr, done.stderr


@pytest.mark.parametrize("program", programs())
def test_the_program_prints_what_it_receives(daemon, listen, program):
    key_files = [daemon.folder.with_name(name) for name in ("daemon.key", "subscriber.key_secret")]
    arguments = {"plain_subscriber": [daemon.folder], "remote_subscriber": [f"tcp://{listen}", *key_files]}
    command = [sys.executable, program, *arguments.get(program.stem, [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith(("track/", "main: ", "fixed: ", "frame "))
        finally:
            process.kill()
