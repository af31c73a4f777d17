"""The daemon's main loop. It only waits in one place, and leaves whatever may block to other threads."""

import faulthandler
import logging
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

import zmq

from foveate import paths
from foveate.bus.messages import Event
from foveate.bus.sockets import Publisher
from foveate.config import Config, overrides
from foveate.daemon import status
from foveate.daemon.background import Threads
from foveate.daemon.config_manager import ConfigManager
from foveate.daemon.manager import WorkerManager
from foveate.daemon.preflight import preflight
from foveate.daemon.request_handler import RequestHandler
from foveate.daemon.request_server import RequestServer
from foveate.daemon.runtime_folder import Access, RuntimeFolder
from foveate.daemon.sd_notify import Notifier
from foveate.daemon.shared_memory import RingAllocator
from foveate.daemon.state_store import WorkerStateStore
from foveate.errors import FoveateError
from foveate.vision import detectors

log = logging.getLogger(__name__)

_TURN_S = 0.1  # The longest wait, which bounds how late a signal is seen.
_HELD_UP_S = 0.2  # A turn this much later than planned means that the whole box stood still.
_SWITCH_INTERVAL_S = 0.0005  # How long a thread that checks a config may keep the gateway or a Stop waiting.
_NOTIFY_S = 0.5
_DRAIN_S = 0.3  # After a file's last frame, for its tracks to get out.
_READABLE, _WRITABLE = int(zmq.POLLIN), int(zmq.POLLOUT)


def run(
    load_config: Callable[[], Config],
    *,
    seconds: float | None = None,
    access: Access | None = None,
    keep_pauses: bool = True,
) -> None:
    """Run the daemon until a signal, the end of its files, or `seconds` after it is ready.

    SIGHUP calls `load_config` again, where there is no terminal whose closing it could mean. Without
    `keep_pauses`, a pause ends with the run.
    """
    faulthandler.enable()  # The watchdog's SIGABRT then shows where we hung.
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    config, access, notifier = load_config(), access or Access(), Notifier()
    preflight(overrides.laid_over(config)[0])
    with ExitStack() as stack:
        folder = stack.enter_context(closing(RuntimeFolder(paths.runtime_dir(), access)))
        publisher = stack.enter_context(closing(Publisher(folder.path)))
        rings = stack.enter_context(closing(RingAllocator(folder.path, access.readers)))
        threads = stack.enter_context(closing(Threads()))
        desk = RequestServer(folder.requests)
        memos = WorkerStateStore(threads, folder.path, paths.state_dir() if keep_pauses else None)
        crew = WorkerManager(publisher, rings, memos, desk, threads, folder.path)
        configs = ConfigManager(crew, desk, threads, config, load_config)
        log.info("%s", detectors.describe(configs.settings.config.detection.detector))
        loop = _Loop(folder, threads, memos, crew, desk, configs, notifier)
        with _signals(loop):
            try:
                crew.follow(configs.settings.plans)
                failure = loop.serve(seconds)
            finally:
                loop.dismiss()
        memos.clear()
    if failure := crew.heads.failure or failure:
        raise FoveateError(failure)


@dataclass
class _Loop:
    folder: RuntimeFolder
    threads: Threads
    memos: WorkerStateStore
    crew: WorkerManager
    desk: RequestServer
    configs: ConfigManager
    notifier: Notifier
    stop_reason: str | None = None
    reload_wanted: bool = False

    def __post_init__(self) -> None:
        self._handler = RequestHandler(self.crew, self.desk, self.configs)
        self._now = time.monotonic()

    def serve(self, seconds: float | None) -> str | None:
        """Returns why a file could not be played to its end, if one could not."""
        ready, end_at, video_end_at, notified_at = False, math.inf, math.inf, -math.inf
        while self.stop_reason is None:
            self._turn()
            if self._now - notified_at >= _NOTIFY_S:
                notified_at = self._now
                self.notifier.alive(status.summary(len(self.configs.settings.config.cameras), self.crew))
            if not ready and self.crew.assembled:
                ready, end_at = True, self._now + (math.inf if seconds is None else seconds)
                self.notifier.ready()
                self.crew.announce(Event(event="started", reason=f"ready in {self.folder.path}"))
            if self.reload_wanted:
                self.reload_wanted = False
                self.configs.reload()
            video_end_at = min(video_end_at, self._now + _DRAIN_S) if self.crew.video_has_ended else math.inf
            if self._now >= min(end_at, video_end_at):
                self.stop_reason = "the time is up" if end_at < video_end_at else "the video has ended"
        ends = (child.finished for child in self.crew.serving("capture"))
        return next((end.error for end in ends if end and end.error), None)

    def dismiss(self) -> None:
        self.notifier.stopping()
        self.configs.close()
        self.crew.announce(Event(event="stopping", reason=self.stop_reason or "the supervisor failed"))
        self.crew.heads.begin_last_round()
        children = self.crew.children
        for staying in ({name: c.plan for name, c in children.items() if c.plan.kind.witness}, {}):
            self.crew.follow(staying)
            while children.keys() - staying.keys() or not self.crew.heads.settled:
                self._turn()

    def _turn(self) -> None:
        children = self.crew.children.values()
        wake_at = min([self._now + _TURN_S, *(child.due(self._now) for child in children)])
        channels = (child.process.channel for child in children if child.process)
        sources: list[tuple[Any, int]] = [
            (channel.fileno(), _READABLE | _WRITABLE * channel.backlogged)
            for channel in channels
            if channel.open
        ]
        sources.append((self.threads.fileno, _READABLE))
        if self.desk.socket is not None:
            sources.append((self.desk.socket, _READABLE))
        ready = dict(zmq.zmq_poll(sources, math.ceil(max(0, wake_at - time.monotonic()) * 1000)))
        late_s = time.monotonic() - max(wake_at, self._now)
        self._now = time.monotonic()
        if late_s > _HELD_UP_S:
            for child in children:
                child.excuse(late_s)
        if self.threads.fileno in ready:
            self.threads.clear()
        self.crew.tend(self._now)
        if self.desk.socket in ready:
            for number, request in self.desk.requests(self._now):
                self._handler.handle(number, request, self._now)
        self.configs.poll(self._now)
        self.desk.poll(self._now)
        if self.folder.poll(self.threads, self._now):
            self.memos.save()
            self.crew.heads.save(again=True)
        self.desk.socket = self.folder.requests
        self.crew.set_fault("sockets", self.folder.fault)


@contextmanager
def _signals(loop: _Loop) -> Iterator[None]:
    had_terminal = any(map(os.isatty, range(3)))

    def handle(number: int, _frame: object) -> None:
        if number == signal.SIGHUP and not had_terminal:
            loop.reload_wanted = True
        else:
            loop.stop_reason = f"asked to by {signal.Signals(number).name}"

    previous = {n: signal.signal(n, handle) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
