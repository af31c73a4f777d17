"""The daemon's main loop. It only waits in one place, and leaves whatever may block to other threads."""

import faulthandler
import logging
import math
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, NamedTuple

import zmq

from foveate import places
from foveate.bus.hub import Hub
from foveate.bus.messages import Event
from foveate.bus.sockets import Publisher
from foveate.config import Config, last_heads, overrides
from foveate.daemon import status, table
from foveate.daemon.crew import Crew
from foveate.daemon.desk import Desk
from foveate.daemon.memos import Memos
from foveate.daemon.office import Office
from foveate.daemon.preflight import preflight
from foveate.daemon.rings import Rings
from foveate.daemon.service import Notifier
from foveate.errors import FoveateError
from foveate.vision import detectors

log = logging.getLogger(__name__)

_TURN_S = 0.1  # The longest wait, which bounds how late a signal or a finished chore is seen.
_HELD_UP_S = 0.2  # A turn this much later than planned means that the whole box stood still.
_NOTIFY_S = 0.5
_DRAIN_S = 0.3  # After a file's last frame, for its tracks to get out.
_READABLE = int(zmq.POLLIN)


class Access(NamedTuple):
    """The groups that may read the bus and the rings, and that may send requests. Unset, only we may."""

    readers: str | None = None
    operators: str | None = None


def run(
    load_config: Callable[[], Config], *, seconds: float | None = None, access: Access | None = None
) -> None:
    """Run the daemon until a signal, the end of its files, or `seconds` after it is ready.

    SIGHUP calls `load_config` again, where there is no terminal whose closing it could mean.
    """
    faulthandler.enable()  # The watchdog's SIGABRT then shows where we hung.
    config, access, notifier = load_config(), access or Access(), Notifier()
    preflight(overrides.laid_over(config)[0])
    folder = places.runtime_dir()
    with ExitStack() as stack:
        hub = stack.enter_context(closing(Hub(folder, access.readers)))
        publisher = stack.enter_context(closing(Publisher(folder)))
        rings = stack.enter_context(closing(Rings(folder, access.readers)))
        desk, memos = Desk(hub.listen_for_requests(access.operators)), Memos(folder)
        crew = Crew(publisher, rings, memos, desk)
        office = stack.enter_context(closing(Office(crew, desk, config, load_config)))
        log.info("%s", detectors.describe(office.config.detection.detector))
        last_heads.note(folder, office.config)
        loop = _Loop(crew, desk, office, notifier)
        with _signals(loop):
            try:
                crew.follow(table.plans(office.config))
                failure = loop.serve(seconds)
            finally:
                loop.dismiss()
        memos.forget()
        last_heads.forget(folder)
    if failure:
        raise FoveateError(failure)


class _Loop:
    def __init__(self, crew: Crew, desk: Desk, office: Office, notifier: Notifier) -> None:
        self.stop_reason: str | None = None
        self.reload_wanted = False
        self._crew, self._desk, self._office, self._notifier = crew, desk, office, notifier
        self._now = time.monotonic()
        self._notified_at = -math.inf

    def serve(self, seconds: float | None) -> str | None:
        """Returns why a file could not be played to its end, if one could not."""
        ready, end_at, end_reason = False, math.inf, "the time is up"
        while self.stop_reason is None:
            self._turn()
            children = self._crew.children.values()
            if self._now - self._notified_at >= _NOTIFY_S:
                self._notified_at = self._now
                self._notifier.alive(status.summary(len(self._office.config.cameras), children))
            if not ready and self._crew.assembled:
                ready, end_at = True, self._now + (math.inf if seconds is None else seconds)
                self._notifier.ready()
                self._crew.announce(Event(event="started", reason=f"ready in {places.runtime_dir()}"))
            if self.reload_wanted:
                self.reload_wanted = False
                self._office.reload()
            captures = self._crew.serving("capture")
            if captures and all(child.finished for child in captures) and end_at > self._now + _DRAIN_S:
                end_at, end_reason = self._now + _DRAIN_S, "the video has ended"
            if self._now >= end_at:
                self.stop_reason = end_reason
        ends = (child.finished for child in self._crew.serving("capture"))
        return next((end.error for end in ends if end and end.error), None)

    def dismiss(self) -> None:
        self._notifier.stopping()
        self._crew.announce(Event(event="stopping", reason=self.stop_reason or "the supervisor failed"))
        children = self._crew.children
        for staying in ({name: c.plan for name, c in children.items() if c.plan.kind.witness}, {}):
            self._crew.follow(staying)
            while any(child.process for name, child in children.items() if name not in staying):
                self._turn()

    def _turn(self) -> None:
        children = self._crew.children.values()
        wake_at = min([self._now + _TURN_S, *(child.due(self._now) for child in children)])
        channels = (child.process.channel for child in children if child.process)
        sources: list[Any] = [self._desk.socket, *(channel.fileno() for channel in channels if channel.open)]
        ready = zmq.zmq_poll(
            [(source, _READABLE) for source in sources], math.ceil(max(0, wake_at - time.monotonic()) * 1000)
        )
        late_s = time.monotonic() - max(wake_at, self._now)
        self._now = time.monotonic()
        if late_s > _HELD_UP_S:
            for child in children:
                child.excuse(late_s)
        self._crew.tend(self._now)
        if any(source is self._desk.socket for source, _ in ready):
            for number, request in self._desk.requests(self._now):
                self._office.handle(number, request)
        self._office.finish_chores()
        self._desk.expire(self._now)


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
