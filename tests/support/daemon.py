"""The real daemon in a process of its own, and everything that it publishes."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from unittest import mock

import psutil

from foveate import paths
from foveate.bus.client import ask
from foveate.bus.requests import Status
from foveate.bus.sockets import Subscriber
from foveate.daemon.shared_memory import SHM, name_prefix
from foveate.errors import FoveateError
from support.waiting import wait_for

FOVEATE = (sys.executable, "-m", "foveate")


def foveate(*arguments, command=FOVEATE, **options):
    """Run a command to its end."""
    return subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True, **options)


class Daemon:
    """`with Daemon("run", "--source", path) as daemon`. It uses the runtime folder of the environment.

    It serves no console unless given `--console-port`.
    """

    def __init__(self, *arguments, command=FOVEATE, topics=(b"",), **options):
        self._topics = topics
        if arguments[0] in ("run", "demo") and "--console-port" not in arguments:
            arguments += ("--no-console",)
        self.folder = paths.runtime_dir()
        self.messages = []
        self._output = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self._listening = True
        self._listener = threading.Thread(target=self._listen)
        self._listener.start()
        self.process = subprocess.Popen(
            [*command, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            process_group=0,
            **options,
        )

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            self.interrupt()
        finally:
            self.process.kill()
            self._listening = False
            self._listener.join()
            if failure:
                print(self.output)
            self._output.close()

    @property
    def output(self):
        return os.pread(self._output.fileno(), 1 << 20, 0).decode()

    def interrupt(self):
        """Press Ctrl-C, and return the exit status."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(30)

    def status(self):
        def answer():
            assert self.process.poll() is None, "the daemon has exited"
            with suppress(FoveateError):
                return ask(Status(), runtime_dir=self.folder)

        return wait_for(answer, "a status")

    def workers(self):
        return {worker["name"]: worker for worker in self.status()["workers"]}

    def running(self, name):
        """The worker's row of the status, once it runs."""
        return wait_for(
            lambda: (row := self.workers().get(name)) and row["state"] == "running" and row, name, 150
        )

    def seen(self, schema, condition=lambda _: True, since=0):
        """The messages so far of one kind that meet a condition. `since` is an index into `messages`."""
        return [m for m in self.messages[since:] if isinstance(m, schema) and condition(m)]

    def wait(self, schema, condition=lambda _: True, since=0, timeout_s=150):
        """The first such message, when it has come."""

        def found():
            nonlocal since
            exited, start, since = self.process.poll() is not None, since, len(self.messages)
            matches = self.seen(schema, condition, start)
            assert matches or not exited, "the daemon has exited"
            return matches

        return wait_for(found, f"a {schema.__name__} message", timeout_s)[0]

    def next(self, schema, condition=lambda _: True, timeout_s=60):
        """As `wait`, from now on."""
        return self.wait(schema, condition, len(self.messages), timeout_s)

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def leftovers(self):
        return [*self.folder.iterdir(), *SHM.glob(f"{name_prefix(self.folder)}*")]

    def _listen(self):
        with closing(Subscriber(self.folder, self._topics)) as subscriber:
            while self._listening:
                self.messages += subscriber.messages(0.05)


def alive(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(is_alive, processes))


@contextmanager
def fresh_places():
    """Empty runtime and state folders, with a path short enough for a socket. Gives the runtime folder."""
    # A head's link notes its last login on a thread of its own, which may still be at it.
    with tempfile.TemporaryDirectory(prefix="fov", ignore_cleanup_errors=True) as folder:
        names = {"FOVEATE_RUNTIME_DIR": f"{folder}/run", "FOVEATE_STATE_DIR": f"{folder}/state"}
        with mock.patch.dict(os.environ, names):
            yield Path(folder, "run")
