"""The kinds of fault, and a seeded order for them. Each function returns when its fault has ended."""

import itertools
import math
import shutil
import socket
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, contextmanager, suppress
from functools import partial
from random import Random
from typing import NamedTuple

import psutil
import zmq

from foveate.bus.client import ask, subscribe
from foveate.bus.requests import Reload
from foveate.bus.ring import SHM
from foveate.bus.sockets import BUS, CONTROL, address, open_socket
from foveate.clips.files import clips_folder, pictures_folder
from foveate.errors import FoveateError, UsageError
from foveate.visits.schema import BUSY_S, store_path
from support.daemon import alive
from support.soak.outputs import RARE
from support.soak.site import CAMERAS, HOST
from support.waiting import wait_for

FAULT_S = 1.5
_ENDED_WITHIN_S = 30
_SLOW_EVERY = 3
_PUSH = "program/hall"


class Fault(NamedTuple):
    name: str
    act: Callable[["Target"], None]
    parts: tuple[str, ...]
    """What it acts on. Faults that overlap have no part in common."""
    harms: tuple[str, ...] = ()
    """The rare outputs that it could break, and that are therefore awaited too."""
    cuts: str = ""
    """`pursuit` or `joystick`: how the head is steered when the fault comes. It must then be stopped."""
    slow: bool = False
    """It takes 10 s or more, so it is drawn less often."""


class Target(NamedTuple):
    site: object
    head: object
    processes: dict[str, psutil.Process]
    rng: Random


def _await_end(*processes):
    wait_for(lambda: not alive(processes), "a worker to be ended", _ENDED_WITHIN_S)


def _kill(name, target):
    target.processes[name].kill()
    _await_end(target.processes[name])


def _freeze(name, target):
    target.processes[name].suspend()
    _await_end(target.processes[name])


def _kill_twice(name, target):
    """The second time as it starts."""

    def successor():
        with suppress(FoveateError, KeyError):
            return (pid := target.site.daemon.workers()[name]["pid"]) != target.processes[name].pid and pid

    _kill(name, target)
    (process := psutil.Process(wait_for(successor, f"a new {name}", _ENDED_WITHIN_S))).kill()
    _await_end(process)


def _freeze_fork_server(target):
    target.processes["fork server"].suspend()
    _kill("relay", target)


def _kill_fork_server(target):
    """Its workers must live on beside those of the next. They go too in the end, so that all share again."""
    _kill("fork server", target)
    _kill_twice("relay", target)
    survivors = alive(target.processes.values())
    assert len(survivors) == len(target.processes) - 2, "workers died"
    for process in survivors:
        process.kill()
    _await_end(*survivors)


@contextmanager
def _suspended(pid):
    (process := psutil.Process(pid)).suspend()
    try:
        yield
    finally:
        process.resume()


def _hold_supervisor(target):
    with _suspended(target.site.daemon.process.pid):
        time.sleep(2)


def _stall_video(target):
    target.head.stage(video_stalled=True)
    time.sleep(FAULT_S)
    target.head.stage(video_stalled=False)


def _spoil_port(how, target):
    """The joystick is let go while no Stop can pass."""
    target.head.stage(**how)
    target.head.joystick.close()
    time.sleep(FAULT_S)
    target.head.stage(port="plugged", reply_delay_s=0.0)


def _delete_ring(kind, camera, target):
    with closing(subscribe(kind, camera=camera, timeout_s=_ENDED_WITHIN_S)) as notices:
        ring = next(notices).ring
        (SHM / ring).unlink(missing_ok=True)
        wait_for(lambda: next(notices).ring != ring, "a new ring", _ENDED_WITHIN_S)


def _delete_runtime_folder(target):
    shutil.rmtree(target.site.runtime_dir, ignore_errors=True)
    wait_for((target.site.runtime_dir / CONTROL).exists, "a new runtime folder", _ENDED_WITHIN_S)


def _delete_media(target):
    for folder in pictures_folder, clips_folder:
        shutil.rmtree(folder(target.site.state_dir, "hall"), ignore_errors=True)


def _garbage_to_bus(target):
    for name, kind in (CONTROL, zmq.DEALER), (BUS, zmq.XSUB):
        with open_socket(kind) as line:
            line.connect(address(target.site.runtime_dir, name))
            for size in 0, 10, 1000, 5_000_000:
                with suppress(zmq.Again):
                    line.send_multipart([b"", target.rng.randbytes(size)], zmq.NOBLOCK)
                time.sleep(0.05)


def _garbage_to_ports(target):
    """It has no byte that ends a VISCA packet, so none of it can be a command."""
    garbage = [target.rng.randbytes(size).replace(b"\xff", b"\0") for size in (1, 10, 1000, 50_000)]
    for port, data in itertools.product(target.site.ports, garbage):
        with suppress(OSError), target.site.connect(port) as line:
            line.sendall(data)
    with socket.socket(type=socket.SOCK_DGRAM) as line:
        for data in garbage:
            line.sendto(data, (HOST, target.site.ports["visca"]))


def _restart_server(name, target):
    (server := getattr(target.site, name)).__exit__()
    time.sleep(FAULT_S)
    server.__enter__()


def _freeze_server(name, target):
    with _suspended(getattr(target.site, name)._process.pid):
        time.sleep(2 * FAULT_S)


def _spoil_webhook(status, target):
    receiver = target.site.receiver
    receiver.status = status
    try:
        wait_for(lambda: receiver.posts[-1].status == status, "an alert to refuse", _ENDED_WITHIN_S)
    finally:
        receiver.status = 200


def _reload(setting, values, target):
    setattr(target.site, setting, next(v for v in values if v != getattr(target.site, setting)))
    target.site.write_config()
    ask(Reload(), timeout_s=_ENDED_WITHIN_S)


def _reload_spoilt_config(target):
    target.site.config.write_text("[[")
    try:
        ask(Reload(), timeout_s=_ENDED_WITHIN_S)
    except UsageError:
        return
    finally:
        target.site.write_config()
    raise AssertionError("it was accepted")


def _lock_store(seconds, then, target):
    with closing(sqlite3.connect(store_path(target.site.state_dir), _ENDED_WITHIN_S)) as store:
        store.execute("BEGIN IMMEDIATE")
        time.sleep(seconds)
        then(target)


def _worker_faults(name):
    kind, _, camera = name.partition("/")
    outputs = {"capture": ["clip"], "tracking": ["visit", "picture"], "control": ["following"]}.get(kind, [])
    cuts = {"capture": "pursuit", "tracking": "pursuit", "control": "joystick", "visca_port": "joystick"}
    common = (name,), tuple(f"{each} {camera}" for each in outputs), cuts[kind] if camera == "stage" else ""
    yield Fault(f"{name} killed", partial(_kill, name), *common)
    yield Fault(f"{name} frozen", partial(_freeze, name), *common, slow=kind in ("console", "program"))
    if name in ("control/stage", "tracking/hall"):
        yield Fault(f"{name} killed twice", partial(_kill_twice, name), *common)


def kinds(workers):
    stored, ports = tuple(f"visit {camera}" for camera in CAMERAS), ("port",)
    faults = [
        *itertools.chain.from_iterable(map(_worker_faults, workers)),
        Fault("fork server frozen", _freeze_fork_server, ("fork server", "relay")),
        Fault("fork server killed", _kill_fork_server, ("fork server", *workers), RARE, slow=True),
        Fault("supervisor held up", _hold_supervisor, ("supervisor", "requests"), cuts="joystick"),
        Fault("runtime folder deleted", _delete_runtime_folder, ("requests",)),
        Fault("video stalled", _stall_video, ("video",), ("clip stage",), "pursuit"),
        Fault("port unplugged", partial(_spoil_port, {"port": "unplugged"}), ports, cuts="joystick"),
        Fault("port deaf", partial(_spoil_port, {"port": "deaf"}), ports, cuts="joystick"),
        Fault("head slow", partial(_spoil_port, {"reply_delay_s": 2.0}), ports, cuts="joystick"),
        Fault("ring deleted", partial(_delete_ring, "frame", "stage"), ("ring",)),
        Fault("crop's ring deleted", partial(_delete_ring, "reframed", "hall"), ("crop's ring",)),
        Fault("pictures and clips deleted", _delete_media, ("media",), ("picture hall", "clip hall")),
        Fault("garbage to the bus", _garbage_to_bus, ("bus",)),
        Fault("garbage to the ports", _garbage_to_ports, ("listeners",)),
        Fault("webhook refuses", partial(_spoil_webhook, 503), ("webhook",)),
        Fault("webhook hangs", partial(_spoil_webhook, None), ("webhook",), slow=True),
        Fault("reload", partial(_reload, "clip_days", (1, 2)), ("requests",)),
        Fault("reload with a restart", partial(_reload, "bit_rate_kbps", (300, 400)), ("requests", _PUSH)),
        Fault("reload of a spoilt config", _reload_spoilt_config, ("requests",)),
        Fault("store locked", partial(_lock_store, BUSY_S + 2, id), ("store",), stored, slow=True),
        Fault(
            "store locked, and its writer killed",
            partial(_lock_store, 3, partial(_kill, "tracking/hall")),
            ("store", "tracking/hall"),
            ("visit hall",),
        ),
    ]
    servers = ("camera_server", (), ("visit gate", "clip gate")), ("streaming_server", (_PUSH,), ())
    for server, parts, harms in (*servers, ("broker", (), ())):
        for how, act in ("gone", _restart_server), ("frozen", _freeze_server):
            faults.append(
                Fault(f"{server.replace('_', ' ')} {how}", partial(act, server), (server, *parts), harms)
            )
    return faults


def draw(faults, count, rng):
    """Rounds of one fault or of two that overlap, a third of all faults being in the latter.

    Every kind comes once before any comes again.
    """
    deck = []
    for number in range(2 * count // len(faults) + 2):
        due = [fault for fault in faults if not (fault.slow and number % _SLOW_EVERY)] or faults
        deck += rng.sample(due, len(due))
    pairs = min(math.ceil(count / 6), count // 2)
    sizes = [2] * pairs + [1] * (count - 2 * pairs)
    for size in rng.sample(sizes, len(sizes)):
        drawn = [deck.pop(0)]
        if size == 2:
            partner = next((fault for fault in deck if not {*fault.parts} & {*drawn[0].parts}), None)
            if partner is None:
                raise SystemExit(f"none of these faults can overlap with {drawn[0].name!r}. Choose more.")
            deck.remove(partner)
            drawn.append(partner)
        yield drawn
