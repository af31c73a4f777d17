"""The process from which every worker is forked, so that all share one copy of the libraries.

It loads what a kind of worker needs when the first is asked for. It has one thread, keeps no file open, and
sees no address or password. Each worker is forked twice, which makes it the supervisor's child, so the server
may die without harm to any.
"""

import ctypes
import gc
import importlib
import mmap
import os
import re
import select
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from foveate.vision.settings import DetectorName, Method, TrackingSettings
from foveate.workers.runtime import release_free_memory

_PR_SET_PDEATHSIG = 1
_MAX_REQUEST_BYTES = 4096
_REPARENT_POLL_S = 0.0005
_CODE_MAPPING = re.compile(rb"^(\w+)-(\w+) r-xp \S+ \S+ [1-9].*?^Anonymous: +(\d+)", re.MULTILINE | re.DOTALL)


class ForkRequest(msgspec.Struct):
    """It comes with two descriptors: the worker's channel, and a socket for its pid."""

    kind: str
    niceness: int
    trackers: tuple[Method, DetectorName] | None = None
    """For tracking, what to load before the fork."""


def signal_when_orphaned(number: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, number)


def serve(supervisor: socket.socket) -> tuple[str, int]:
    """Returns only in a new worker, with its kind and its channel. The server exits with the supervisor."""
    with supervisor:
        while True:
            encoded, descriptors, _, _ = socket.recv_fds(supervisor, _MAX_REQUEST_BYTES, 2)
            if not encoded:
                os._exit(0)
            request, (channel, reply) = msgspec.msgpack.decode(encoded, type=ForkRequest), descriptors
            _preload(request.kind, request.trackers)
            if _fork_twice():
                break
            os.close(channel)
            os.close(reply)
    os.setpgid(0, 0)
    os.nice(request.niceness)
    os.write(reply, b"%d" % os.getpid())
    os.close(reply)
    return request.kind, channel


@cache
def _preload(kind: str, trackers: tuple[Method, DetectorName] | None) -> None:
    with suppress(Exception):  # The worker meets the same failure, and can report it.
        importlib.import_module(f"foveate.workers.{kind}")
        if trackers:
            _load_trackers(*trackers)
    gc.collect()
    gc.freeze()  # A worker's collections would write to every shared page, and so copy it.
    release_free_memory()
    unmap_code()


def unmap_code() -> None:
    """Let go of the code that loading ran through, most of it LLVM's, which is never run again.

    Only unchanged code is unmapped, so a page that is needed comes back from its file.
    """
    libc, mappings = ctypes.CDLL(None), Path("/proc/self/smaps").read_bytes()
    for start, end, changed_kb in _CODE_MAPPING.findall(mappings):
        if changed_kb == b"0":
            start, end = int(start, 16), int(end, 16)
            libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)


def _load_trackers(method: Method, detector: DetectorName) -> None:
    """Compiling is left to the worker, since no other could be started meanwhile."""
    from foveate.jit import stored_code_only
    from foveate.tracking.pipeline import Pipeline
    from foveate.vision.detectors import create_detector

    with stored_code_only():
        Pipeline(TrackingSettings(method=method), create_detector(detector)).warm_up()


def _fork_twice() -> bool:
    """True in the grandchild, once the supervisor has adopted it."""
    if child := os.fork():
        with suppress(ChildProcessError):  # Whoever started the daemon may have had SIGCHLD ignored.
            os.waitpid(child, 0)
        return False
    child = os.getpid()
    if os.fork():
        os._exit(0)
    while os.getppid() == child:
        select.select([], [], [], _REPARENT_POLL_S)  # Under libfaketime, `time.sleep` raises.
    return True
