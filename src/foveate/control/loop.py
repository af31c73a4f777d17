"""One link and a controller for each camera on it. The control worker and rehearsal both run this."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from foveate.bus import requests
from foveate.bus.messages import Message, Snapshot, Step, Wire
from foveate.control import inputs
from foveate.control.answers import PendingAnswers, RequestResult
from foveate.control.controller import Controller
from foveate.ptz.link import NEVER, Exchange, Link, LinkError, Reading, Ready, Receipt, Sent

ACTIVE_STEP_NS = 40_000_000
"""While the head moves, a step follows each frame or, failing that, comes this often."""
IDLE_STEP_NS, _EARLY_STEP_NS = 110_000_000, 30_000_000
"""Otherwise this often. An empty frame that comes up to that much sooner takes it, which saves a wake-up."""
RESTING_STEP_NS = 300_000_000
"""While the head is still and its camera decodes only keyframes."""
SNAPSHOT_NS = 10_000_000_000
_EARLY_SNAPSHOT_NS = 2_000_000_000
"""There is one more this soon after the first, which a recorder that is slow to start has missed."""
_LAST_STOP = -1
"""In place of a request's number."""


@dataclass
class _CameraSlot:
    controller: Controller
    queued: list[inputs.Input] = field(default_factory=list)
    submitted: list[tuple[int, requests.ControlRequest]] = field(default_factory=list)
    """Requests that the controller has yet to take, each with its number."""
    pending: PendingAnswers = field(default_factory=PendingAnswers)
    stopping: bool = False
    """The last Stop was asked for, and has not been confirmed."""
    needs_frames: bool = False
    resting: bool = False
    """These two are those of the last step."""
    reading: Reading | None = None
    still: bool = False
    """Whether the last reading was the same as the one before."""
    steps: int = 0
    step_due_ns: int = 0
    snapshots: int = 0
    snapshot_due_ns: int = 0


class ControlLoop:
    def __init__(self, link: Link, controllers: Mapping[str, Controller]) -> None:
        self._link, self.controllers = link, controllers
        self._slots = {camera: _CameraSlot(controller) for camera, controller in controllers.items()}
        self._answers: list[RequestResult] = []
        self.other_receipts: list[Receipt] = []
        """Those with a negative ticket, for whoever sent it to take away."""
        self.connected: set[str] = set()
        """The link's heads that have answered, and so have been stopped. Some may have no controller."""

    def enqueue(self, camera: str, item: inputs.Input) -> None:
        """Queue an input. Unless it can wait, the next tick takes a step."""
        slot = self._slots[camera]
        slot.queued.append(item)
        if isinstance(item, inputs.Observation):
            if item.subject or slot.controller.active or item.arrived_ns > slot.step_due_ns - _EARLY_STEP_NS:
                slot.step_due_ns = 0
        elif isinstance(item, Reading):
            still = slot.reading is not None and item.pose == slot.reading.pose
            if slot.still and not (still or slot.controller.active):
                slot.step_due_ns = (
                    0  # Someone else moves the head. Until a pose says so, zones are misplaced.
                )
            slot.reading, slot.still = item, still
        elif not isinstance(item, Sent):
            slot.step_due_ns = 0

    def submit(self, camera: str, number: int, request: requests.ControlRequest) -> None:
        """Queue an operator's request. Within 2 s, `answers` tells what became of it."""
        slot = self._slots[camera]
        slot.submitted.append((number, request))
        slot.step_due_ns = 0

    def answers(self) -> list[RequestResult]:
        """Those that have become due since the last call."""
        answers, self._answers = self._answers, []
        return answers

    def end(self) -> None:
        """Stop every head for good. Tick on until none is `unstopped`."""
        for camera, slot in self._slots.items():
            slot.stopping = camera in self.connected
            self.submit(camera, _LAST_STOP, requests.Stop())

    def unstopped(self) -> list[str]:
        """After `end`: the cameras whose heads were once connected, and have not confirmed the last Stop."""
        return [camera for camera, slot in self._slots.items() if slot.stopping]

    def needs_frames(self, camera: str) -> bool:
        return self._slots[camera].needs_frames

    @property
    def resting(self) -> bool:
        """Whether every head is still, and every camera decodes only keyframes."""
        return all(slot.resting for slot in self._slots.values())

    def wake_ns(self) -> int:
        """When the next tick is due even if nothing arrives."""
        wake_ns = self._link.wake_ns()
        for slot in self._slots.values():
            wake_ns = min(wake_ns, slot.step_due_ns, slot.pending.deadline_ns() if slot.pending else NEVER)
        return wake_ns

    def step_due(self, now_ns: int) -> bool:
        return any(now_ns >= slot.step_due_ns for slot in self._slots.values())

    def tick(self, now_ns: int) -> list[tuple[str, Message]]:
        """Serve the link, step the controllers that are due, and return what to publish for which camera."""
        messages = self._poll(now_ns)
        decided = False
        for camera, slot in self._slots.items():
            while slot.submitted or now_ns >= slot.step_due_ns:
                decided |= self._step(now_ns, camera, slot, messages)
                self._collect(now_ns, camera, slot)
        return messages + self._poll(now_ns) if decided else messages

    def _step(self, now_ns: int, camera: str, slot: _CameraSlot, messages: list[tuple[str, Message]]) -> bool:
        """Take one step, with at most one request. Returns whether it decided on a motion."""
        if now_ns >= slot.snapshot_due_ns:
            waits_ns = _EARLY_SNAPSHOT_NS, SNAPSHOT_NS - _EARLY_SNAPSHOT_NS, SNAPSHOT_NS
            slot.snapshot_due_ns = now_ns + waits_ns[min(slot.snapshots, 2)]
            slot.snapshots += 1
            state = slot.controller.snapshot()
            messages.append((camera, Snapshot(t_ns=now_ns, next_step=slot.steps, state=state)))
        items, slot.queued = slot.queued, []
        number, request = slot.submitted.pop(0) if slot.submitted else (0, None)
        if request:
            items.append(inputs.Shutdown() if number == _LAST_STOP else inputs.OperatorRequest(request))
        output = slot.controller.step(now_ns, items)
        slot.steps += 1
        step_ns = ACTIVE_STEP_NS if slot.controller.active else IDLE_STEP_NS
        slot.step_due_ns = now_ns + (RESTING_STEP_NS if output.resting else step_ns)
        slot.needs_frames, slot.resting = output.needs_frames, output.resting
        if request and output.refusal and number != _LAST_STOP:
            self._answers.append(RequestResult(number, output.refusal))
        elif request:
            slot.pending.open(now_ns, number, request)
        if output.pose:
            messages.append((camera, output.pose))
        for decision in output.decisions:
            motion = slot.controller.position_map.to_driver(decision.motion)
            self._link.send(camera, motion, slot.pending.ticket_for(decision.motion))
            messages.append((camera, decision.message(now_ns)))
        messages.append((camera, Step(t_ns=now_ns, inputs=inputs.encode(items))))
        for event in output.events:
            messages.append((camera, event))
        return bool(output.decisions)

    def _poll(self, now_ns: int) -> list[tuple[str, Message]]:
        messages: list[tuple[str, Message]] = []
        for report in self._link.poll(now_ns):
            if isinstance(report, Ready):
                self.connected.add(report.camera)
            if not (slot := self._slots.get(report.camera)):
                continue
            if isinstance(report, Exchange):
                wire = Wire(
                    t_ns=report.t_ns, direction=report.direction, data=report.data, protocol=report.protocol
                )
                messages.append((report.camera, wire))
            elif isinstance(report, Receipt) and report.ticket < 0:
                self.other_receipts.append(report)
            elif isinstance(report, Receipt):
                slot.pending.receive(report)
            else:
                if isinstance(report, Ready):
                    slot.pending.outage = ""
                elif isinstance(report, LinkError) and report.down:
                    slot.pending.outage = report.reason
                self.enqueue(report.camera, report)
        for camera, slot in self._slots.items():
            self._collect(now_ns, camera, slot)
        return messages

    def _collect(self, now_ns: int, camera: str, slot: _CameraSlot) -> None:
        if not slot.pending:
            return
        answers, failure = slot.pending.collect(now_ns)
        for answer in answers:
            if answer.number != _LAST_STOP:
                self._answers.append(answer)
            elif answer.error is None:
                slot.stopping = False
        if failure:  # Or the driver's retries could carry out, later, what was answered as failed.
            self.enqueue(camera, inputs.Unconfirmed(failure))
