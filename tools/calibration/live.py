"""Calibrating a real camera in real time."""

import select
import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import cv2

from foveate.calibration.procedure import CalibrationResult, Progress, calibrate
from foveate.config import Camera
from foveate.errors import FoveateError
from foveate.ptz.address import PtzAddress
from foveate.ptz.connect import open_link
from foveate.ptz.link import Link
from foveate.tools.calibration.guard import guarding
from foveate.video.feed import Feed
from foveate.video.frame import Frame
from foveate.video.live.stream import LiveStream

# Ctrl-Z is among them, as it would leave the head turning with nobody to stop it.
_INTERRUPTING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)


class _Waiter:
    def __init__(self, link: Link, feed: Feed) -> None:
        self._link, self._feed = link, feed
        self._interrupted = False

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """A signal only leaves a mark, so that it cannot strike in the middle of a packet."""

        def mark(*_: object) -> None:
            self._interrupted = True

        before = {number: signal.signal(number, mark) for number in _INTERRUPTING_SIGNALS}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def __call__(self, until_ns: int) -> tuple[int, tuple[int, Frame] | None]:
        if self._interrupted:
            self._interrupted = False
            raise FoveateError("calibration was broken off")
        idle_s = min((min(until_ns, self._link.wake_ns()) - time.monotonic_ns()) / 1e9, self._feed.sleep_s())
        select.select([*self._link.filenos(), *self._feed.filenos], [], [], max(idle_s, 0))
        captured = self._feed.read()
        return time.monotonic_ns(), captured and (captured.t_ns, captured.frame)


def calibrate_live(name: str, camera: Camera, head: PtzAddress, progress: Progress) -> CalibrationResult:
    cv2.setNumThreads(1)
    limits = camera.control.pan_limits, camera.control.tilt_limits
    with (
        guarding({name: head}),
        closing(LiveStream(camera.source_address, camera.video)) as feed,
        closing(open_link({name: head})) as link,
        (wait := _Waiter(link, feed)).catching_signals(),
    ):
        try:
            return calibrate(link, name, wait, limits, progress)
        except FoveateError as error:
            if feed.state != "running" and feed.events:
                raise FoveateError(f"{error} ({feed.events[-1].reason})") from None
            raise
