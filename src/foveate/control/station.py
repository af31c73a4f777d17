"""One link and a controller for each camera on it. The control worker and rehearsal both turn this."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec

from foveate.bus.messages import Message, Snapshot, Step, Wire
from foveate.control import inputs
from foveate.control.controller import Controller
from foveate.ptz.link import Exchange, Link, Receipt

ACTIVE_STEP_NS = 40_000_000
"""While the head moves, a step follows each frame or, failing that, comes this often."""
IDLE_STEP_NS = 100_000_000
SNAPSHOT_NS = 10_000_000_000


@dataclass
class _Seat:
    controller: Controller
    news: list[inputs.Input] = field(default_factory=list)
    steps: int = 0
    step_due_ns: int = 0
    snapshot_due_ns: int = 0


class Station:
    def __init__(self, link: Link, controllers: Mapping[str, Controller]) -> None:
        self._link = link
        self._seats = {camera: _Seat(controller) for camera, controller in controllers.items()}

    def give(self, camera: str, item: inputs.Input) -> None:
        """Queue an input. Unless it can wait, the next turn takes a step."""
        seat = self._seats[camera]
        seat.news.append(item)
        empty = isinstance(item, inputs.Sight) and item.box is None and not seat.controller.active
        if not (empty or isinstance(item, inputs.Reading | inputs.Sent)):
            seat.step_due_ns = 0

    def wake_ns(self) -> int:
        """When the next turn is due even if nothing arrives."""
        return min(self._link.wake_ns(), *(seat.step_due_ns for seat in self._seats.values()))

    def turn(self, now_ns: int) -> list[tuple[str, Message]]:
        """Serve the link, step the controllers that are due, and return what to publish for which camera."""
        messages = self._poll(now_ns)
        decided = False
        for camera, seat in self._seats.items():
            if now_ns < seat.step_due_ns:
                continue
            if now_ns >= seat.snapshot_due_ns:
                seat.snapshot_due_ns = now_ns + SNAPSHOT_NS
                messages.append(
                    (camera, Snapshot(t_ns=now_ns, next_step=seat.steps, state=seat.controller.snapshot()))
                )
            news, seat.news = seat.news, []
            outcome = seat.controller.step(now_ns, news)
            seat.steps += 1
            seat.step_due_ns = now_ns + (ACTIVE_STEP_NS if seat.controller.active else IDLE_STEP_NS)
            if outcome.pose:
                messages.append((camera, outcome.pose))
            for decision in outcome.decisions:
                self._link.send(camera, decision.motion)
                messages.append((camera, decision.message(now_ns)))
                decided = True
            messages.append((camera, Step(t_ns=now_ns, inputs=msgspec.to_builtins(news))))
            messages += [(camera, event) for event in outcome.events]
        return messages + self._poll(now_ns) if decided else messages

    def _poll(self, now_ns: int) -> list[tuple[str, Message]]:
        messages: list[tuple[str, Message]] = []
        for report in self._link.poll(now_ns):
            if isinstance(report, Exchange):
                wire = Wire(
                    t_ns=report.t_ns, direction=report.direction, data=report.data, protocol=report.protocol
                )
                messages.append((report.camera, wire))
            elif not isinstance(report, Receipt):
                self.give(report.camera, inputs.from_report(report))
        return messages
