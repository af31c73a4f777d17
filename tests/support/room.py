"""A config whose cameras look at a blank wall, each with a virtual head on a serial line of its own."""

import os
import signal
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

from foveate import paths
from foveate.bus import requests
from foveate.bus.client import ask
from foveate.bus.messages import Pose
from foveate.recording.format import Manifest
from foveate.recording.recording import Recording
from foveate.sim.head import VirtualHead
from foveate.sim.servers.device import Chain
from foveate.sim.servers.serving import serve
from foveate.sim.servers.visca import ViscaCamera
from support.video import write_clip
from support.waiting import wait_for


class Room:
    """Each line has a second head, at address 2."""

    def __init__(self, folder, names, stack):
        self.folder, self.config = folder, folder / "foveate.toml"
        write_clip(folder / "wall.mp4", [np.full((90, 160, 3), 128, np.uint8)] * 10, fps=5)
        self.heads, self.lines = {name: VirtualHead() for name in names}, {}
        for name, head in self.heads.items():
            chain = Chain([ViscaCamera(head, last=False), ViscaCamera(VirtualHead(), address=2)])
            self.lines[name] = stack.enter_context(serve("visca", chain, symlink=folder / f"tty-{name}"))
        self.write(*map(self.table, names))

    def table(self, name, more="", source="wall.mp4", ptz=None):
        return f"[cameras.{name}]\nsource = '{source}'\nptz = '{ptz or self.lines[name].url}'\n{more}\n"

    def write(self, *tables):
        self.config.write_text("".join(tables))

    def moving(self, name):
        with self.lines[name].lock:
            return self.heads[name].moving(time.monotonic_ns())

    def set_turning(self, daemon, name):
        pose = connected(daemon, name)
        ask(requests.Move(camera=name, pan=-0.03 if pose.pan > 0 else 0.03, seconds=10))
        wait_for(lambda: self.moving(name), "the head to turn")


@contextmanager
def room_with(folder, *names):
    with ExitStack() as stack:
        yield Room(folder, names, stack)


def connected(daemon, camera, condition=lambda _: True):
    """The camera's next pose."""
    now_ns = time.monotonic_ns()
    return daemon.next(Pose, lambda p: p.sender == camera and p.t_ns > now_ns and condition(p), 150)


def kill(daemon, name):
    """Returns the pid of the worker's successor, as soon as it has one."""
    old = daemon.running(name)["pid"]
    os.kill(old, signal.SIGKILL)
    return wait_for(lambda: (pid := daemon.workers()[name]["pid"]) != old and pid, "a successor")


def recorded_config():
    """The newest settings in the black box."""
    with suppress(Exception):  # While there is no file yet.
        items = Recording(paths.state_dir() / "recordings").read()
        return [item.config for item in items if isinstance(item, Manifest)][-1]


def with_slow_fsync():
    """An environment in which each fsync takes 3 s."""
    folders = [str(Path(__file__).with_name("slow_fsync")), *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {"PYTHONPATH": os.pathsep.join(folders)}
