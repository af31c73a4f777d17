"""The tracking worker's part in visits: it finds them, has them stored, and publishes them."""

import os
import time
from collections.abc import Sequence
from math import inf

import msgspec
from msgspec.structs import replace

from foveate import paths
from foveate.bus.messages import Event, Tracks, Visit
from foveate.geometry.view import View
from foveate.tracking.visits.stay import Stay
from foveate.tracking.visits.tracker import VisitNews, VisitTracker
from foveate.visits.store import VisitStore
from foveate.visits.writer import VisitWriter
from foveate.workers.runtime import Worker
from foveate.workers.settings import TrackingConfig

_OPEN, _UNSAVED = "open_visits", "unsaved_visits"
_POLL_S, _SAVE_S = 0.1, 0.5


class VisitReporter:
    """The supervisor holds the open visits, and those not yet on the disk, for the worker after this one."""

    def __init__(self, worker: Worker[TrackingConfig]) -> None:
        self._worker, self._camera = worker, worker.config.camera
        self.tracker = VisitTracker(self._camera, saved=worker.restore(_OPEN, self._camera))
        # The service's group may read its recordings too. A user's group may hold anyone.
        store = VisitStore(paths.state_dir(), self._camera, shared="STATE_DIRECTORY" in os.environ)
        self._writer = VisitWriter(store, worker.config.visits, worker.restore(_UNSAVED, self._camera))
        self._polled_s = self._saved_s = -inf
        self.configure()

    def configure(self) -> None:
        config = self._worker.config
        self._writer.settings = config.visits
        self.tracker.configure(config.visits, config.zones)

    def update(self, tracks: Tracks, view: View | None) -> None:
        self.tracker.wall_offset_ns = time.time_ns() - time.monotonic_ns()
        if news := self.tracker.update(tracks, view):
            self._pass_on(news)

    def poll(self) -> None:
        if (now_s := time.monotonic()) - self._polled_s < _POLL_S:
            return
        self._polled_s = now_s
        news = self.tracker.poll(time.monotonic_ns())
        if news or now_s - self._saved_s >= _SAVE_S:
            self._pass_on(news)
        self._publish(self._writer.poll(self.tracker.open_visits, time.monotonic(), time.time_ns()))
        self._worker.dropped("visits", self._writer.dropped)
        self._writer.dropped = 0

    def close(self) -> None:
        """For a clean stop. After a crash, the next worker goes on with the open visits."""
        self._pass_on(self.tracker.close())
        self._publish(self._writer.close())

    def _pass_on(self, news: VisitNews) -> None:
        """The end of a visit goes by way of the writer."""
        self._saved_s = time.monotonic()
        self._worker.persist(_OPEN, saved := self.tracker.save(), self._camera, lasting=False)
        if news:
            self._worker.persist("present", _present(saved), self._camera, lasting=False)
        prompt = []
        for message in news:
            if isinstance(message, Visit) and message.phase == "ended":
                self._writer.add(message, self._saved_s)
            else:
                prompt.append(message)
        self._publish(prompt)

    def _publish(self, news: Sequence[Visit | Event]) -> None:
        if self._writer.changed:
            self._worker.persist(_UNSAVED, self._writer.save(), self._camera)
        for message in news:
            self._worker.publish(self._camera, replace(message))  # A copy, as publishing fills in fields.


def _present(saved: bytes) -> dict[str, list[str]]:
    """For `status`: the zones that each person is in, by the id of their visit."""
    stays = msgspec.msgpack.decode(saved, type=list[Stay])
    return {
        stay.visit: [name for name, state in stay.zones.inside.items() if state.entered] for stay in stays
    }
