"""The daemon's main loop. It only waits in one place, and leaves whatever may block to other threads."""

import ctypes
import faulthandler
import logging
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import zmq
from msgspec.structs import replace

from foveate import paths
from foveate.bus import requests
from foveate.bus.messages import Event
from foveate.bus.sockets import Publisher
from foveate.bus.status import WorkerKind
from foveate.config import Config, overrides
from foveate.daemon import status
from foveate.daemon.config_manager import ConfigManager
from foveate.daemon.manager import WorkerManager
from foveate.daemon.preflight import preflight
from foveate.daemon.process import WAKE_FD
from foveate.daemon.request_server import TIMEOUT_S, RequestServer
from foveate.daemon.runtime_folder import RuntimeFolder
from foveate.daemon.sd_notify import Notifier
from foveate.daemon.shared_memory import RingAllocator
from foveate.daemon.state_store import WorkerStateStore
from foveate.daemon.threads import Threads, explain
from foveate.errors import FoveateError
from foveate.vision import detectors
from foveate.workers.runtime import release_free_memory
from foveate.workers.supervisor_link import ForwardedRequest

log = logging.getLogger(__name__)

_TICK_S, _SLOW_TICK_S = 0.1, 0.5  # The longest waits, which bound how late a routine message is seen.
_ALERT_S = TIMEOUT_S + 1  # Ticks stay short for this long after a request or an urgent message.
_STALL_S = 0.2  # A tick this much later than planned means that the whole box stood still.
_SWITCH_INTERVAL_S = 0.0005  # How long a thread that checks a config may keep the gateway or a Stop waiting.
_NOTIFY_S = 0.5
_TRIM_S = 5.0  # Messages that queued for a stalled subscriber would otherwise keep their pages for good.
_M_ARENA_MAX = -8
_DRAIN_S = 0.3  # After a file's last frame, for its tracks to get out.
_READABLE, _WRITABLE = int(zmq.POLLIN), int(zmq.POLLOUT)


def run(
    load_config: Callable[[], Config],
    *,
    seconds: float | None = None,
    readers: str | None = None,
    operators: str | None = None,
    keep_pauses: bool = True,
) -> None:
    """Run the daemon until a signal, the end of its files, or `seconds` after it is ready.

    SIGHUP calls `load_config` again, where there is no terminal whose closing it could mean. Without
    `keep_pauses`, a pause ends with the run. `readers` is the group that may read the bus and the rings,
    and `operators` the one that may send requests. Unset, only we may.
    """
    faulthandler.enable()  # The watchdog's SIGABRT then shows where we hung.
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)  # Or each thread keeps a heap as large as its worst burst.
    config, notifier = load_config(), Notifier()
    preflight(overrides.load_applied(config)[0])
    with ExitStack() as stack:
        folder = stack.enter_context(closing(RuntimeFolder(paths.runtime_dir(), readers, operators)))
        supervisor = _Supervisor(stack, folder, config, load_config, keep_pauses)
        with _signals(supervisor):
            try:
                failure = supervisor.serve(notifier, seconds)
            finally:
                notifier.send("STOPPING=1")
                supervisor.shutdown()
        supervisor.store.clear()
    if failure := supervisor.manager.heads.failure or failure:
        raise FoveateError(failure)


class _Supervisor:
    def __init__(
        self,
        stack: ExitStack,
        folder: RuntimeFolder,
        config: Config,
        load_config: Callable[[], Config],
        keep_pauses: bool,
    ) -> None:
        self.folder = folder
        publisher = stack.enter_context(closing(Publisher(folder.path)))
        rings = stack.enter_context(closing(RingAllocator(folder.path, folder.readers)))
        self.threads = threads = stack.enter_context(closing(Threads()))
        self.server = RequestServer(folder.requests)
        self.store = WorkerStateStore(threads, folder.path, paths.state_dir() if keep_pauses else None)
        self.manager = WorkerManager(publisher, rings, self.store, self.server, threads, folder.path)
        self.configs = ConfigManager(self.manager, self.server, threads, config, load_config)
        self._started_at = self._now = self._woken_at = time.monotonic()
        self.stop_reason: str | None = None
        self.reload_wanted = False

    def serve(self, notifier: Notifier, seconds: float | None) -> str | None:
        """Returns why a file could not be played to its end, if one could not."""
        config = self.configs.settings.config
        log.info("%s", detectors.describe(config.detection, *(c.tracking for c in config.cameras.values())))
        self.manager.apply(self.configs.settings.specs)
        ready, end_at, video_end_at, notified_at = False, math.inf, math.inf, -math.inf
        trimmed_at = self._now
        while self.stop_reason is None:
            self._tick(min(end_at, video_end_at))
            if self._now - notified_at >= _NOTIFY_S:
                notified_at = self._now
                notifier.alive(status.summary(self.manager, self.configs.settings.status))
            if self._now - trimmed_at >= _TRIM_S:
                trimmed_at = self._now
                release_free_memory()
            if not ready and self.manager.all_started:
                ready, end_at = True, self._now + (math.inf if seconds is None else seconds)
                notifier.send("READY=1")
                self.manager.emit_event(Event(event="started", reason=f"ready in {self.folder.path}"))
            if self.reload_wanted:
                self.reload_wanted = False
                self.configs.change(None)
            video_end_at = (
                min(video_end_at, self._now + _DRAIN_S) if self.manager.video_has_ended else math.inf
            )
            if self._now >= min(end_at, video_end_at):
                self.stop_reason = "the time is up" if end_at < video_end_at else "the video has ended"
        ends = (worker.finished for worker in self.manager.serving("capture"))
        return next((end.error for end in ends if end and end.error), None)

    def shutdown(self) -> None:
        self.configs.close()
        self.manager.emit_event(Event(event="stopping", reason=self.stop_reason or "the supervisor failed"))
        self.manager.heads.begin_final_attempts()
        workers = self.manager.workers
        last = {name: worker.spec for name, worker in workers.items() if worker.spec.kind.starts_first}
        for remaining in (last, {}):
            self.manager.apply(remaining)
            while workers.keys() - remaining.keys() or not self.manager.heads.settled:
                self._tick()

    def _tick(self, until: float = math.inf) -> None:
        workers = self.manager.workers.values()
        before, due = self._now, min((worker.due(self._now) for worker in workers), default=math.inf)
        longest_s = _TICK_S if before < self._woken_at + _ALERT_S else _SLOW_TICK_S
        # Near a deadline ticks are short, or a stall of the box that ends there would go unnoticed.
        tick_s = min(max(due - before - _STALL_S - _TICK_S, _TICK_S), longest_s)
        wake_at = min(before + tick_s, due, until)
        ready = self._wait(wake_at)
        late_s = self._now - max(wake_at, before)
        if late_s > _STALL_S:
            for worker in workers:
                worker.watchdog.extend_deadline(late_s, self._now)
        self.manager.poll(self._now, ready)
        if self.server.socket in ready:
            for number, request in self.server.requests(self._now):
                self._handle(number, request)
        self.configs.poll(self._now)
        self.server.poll(self._now)
        if self.folder.poll(self.threads, self._now):
            self.store.save()
            self.manager.heads.save(again=True)
        self.server.socket = self.folder.requests
        self.manager.set_fault("sockets", self.folder.fault)

    def _wait(self, wake_at: float) -> dict[object, int]:
        """Returns all that is ready. Workers' routine messages end no wait, and so are read in batches."""
        processes = (worker.process for worker in self.manager.workers.values())
        channels = [process.channel for process in processes if process and process.channel.open]
        # A channel's end is reported whatever the flags.
        sources: list[tuple[Any, int]] = [(each.fileno(), _WRITABLE * each.backlogged) for each in channels]
        sources += (WAKE_FD, _READABLE), (self.threads.fileno, _READABLE)
        if self.server.socket is not None:
            sources.append((self.server.socket, _READABLE))
        ready = dict(zmq.zmq_poll(sources, math.ceil(max(0, wake_at - time.monotonic()) * 1000)))
        self._now = time.monotonic()
        if ready.keys() - {self.threads.fileno}:
            self._woken_at = self._now
        if WAKE_FD in ready:
            os.eventfd_read(WAKE_FD)
        if self.threads.fileno in ready:
            self.threads.clear()
        return ready | dict(zmq.zmq_poll([(each.fileno(), _READABLE) for each in channels], 0))

    def _handle(self, number: int, request: requests.Request) -> None:
        """Answer a request, or pass it to whoever can."""
        try:
            if isinstance(request, requests.Status):
                uptime_s = self._now - self._started_at
                result = status.daemon_status(self.manager, self.configs.settings.status, uptime_s)
                self.server.answer(number, requests.Answer(True, result))
            elif isinstance(request, requests.Reload):
                self.configs.change(number)
            elif isinstance(request, requests.Adjust):
                self.configs.change(number, request.settings)
            else:
                self._forward(number, request)
        except FoveateError as error:
            self.server.answer(number, requests.Answer.refusing(error))
        except Exception as error:  # No request may end the daemon.
            log.exception("a request failed")
            self.server.answer(number, requests.Answer(False, error=explain(error)))

    def _forward(
        self,
        number: int,
        request: requests.Follow | requests.ControlRequest | requests.SetupRequest | requests.HeadRequest,
    ) -> None:
        settings = self.configs.settings
        camera = settings.config.camera_name(request.camera)
        kind: WorkerKind = "tracking" if isinstance(request, requests.Follow) else "control"
        if kind == "control" and camera not in settings.heads:
            raise FoveateError(f"camera {camera} has no head to steer. Give it a `ptz` address.")
        if isinstance(request, requests.Pair):
            settings.config.check_pair(camera, request.fixed)
        forwarded = ForwardedRequest(number, replace(request, camera=camera), self._now + TIMEOUT_S)
        if not any(worker.forward(forwarded) for worker in self.manager.serving(kind, camera)):
            raise FoveateError(f"{kind} of camera {camera} is not running at present. See `foveate status`.")


@contextmanager
def _signals(supervisor: _Supervisor) -> Iterator[None]:
    had_terminal = any(map(os.isatty, range(3)))

    def handle(number: int, _frame: object) -> None:
        if number == signal.SIGHUP and not had_terminal:
            supervisor.reload_wanted = True
        else:
            supervisor.stop_reason = f"asked to by {signal.Signals(number).name}"
        os.eventfd_write(WAKE_FD, 1)

    previous = {n: signal.signal(n, handle) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
