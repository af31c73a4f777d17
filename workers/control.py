"""The control worker: the only process that talks to the heads on one link."""

import select
import time
from contextlib import ExitStack, closing

import msgspec

from foveate import calibration
from foveate.bus.codec import topic
from foveate.bus.demand import Demand
from foveate.bus.messages import Event, Message, Step, Tracks, Wire
from foveate.bus.requests import STOP_UNCONFIRMED, ControlRequest, HeadRequest
from foveate.calibration.store import store_identity_in_background
from foveate.control import inputs
from foveate.control.controller import Controller
from foveate.control.eptz.loop import EptzLoop
from foveate.control.loop import ControlLoop
from foveate.errors import FoveateError
from foveate.ptz.connect import open_link
from foveate.ptz.drivers.digital.driver import DigitalLink
from foveate.ptz.link import Link
from foveate.workers.control_setup import ControlSetup
from foveate.workers.head_requests import HeadRequests
from foveate.workers.runtime import Worker
from foveate.workers.settings import ControlConfig
from foveate.workers.supervisor_link import ForwardedRequest, Reconfigured

_LAST_STOP_S = 1.0
"""How long the head may take to confirm the last Stop."""
_HOURS_NS = 500_000_000
"""How often the schedules are held against the wall clock."""
_UNSENT_NS = 100_000_000
"""How long `step` and `wire` messages may wait for one of another kind, as each wakening of the bus costs."""


class _Runner:
    """Runs the control loop in real time, and passes on its messages, its state and its answers."""

    def __init__(self, worker: Worker[ControlConfig], link: Link) -> None:
        self._worker, self._link = worker, link
        self._loop = _create_loop(worker, link)
        self._settings = worker.config.control
        self.pose_demands: dict[str, Demand] = {}
        """Only subscribers outside the daemon declare one. Workers interpolate, and need few poses."""
        self._unbound = {
            name: controller
            for name, controller in self._loop.controllers.items()
            if controller.calibration and not controller.calibration.profile.identity
        }
        self._requests: dict[int, ForwardedRequest] = {}
        self._reported_stopped: set[str] = set()
        self._unsent: list[tuple[str, Message]] = []
        self._flushed_ns = 0
        self._persisted: dict[str, tuple[object, ...]] = {}
        self._setup = ControlSetup(worker, self._loop)
        self._head_requests = HeadRequests(worker, self._loop, link)
        self._hours = dict.fromkeys(self._settings, inputs.Hours())
        self._hours_due_ns = 0
        for name in self._loop.controllers:
            worker.subscribe("track", name)
            if hold := worker.restore("hold", name):
                self._loop.enqueue(name, inputs.OperatorRequest(msgspec.convert(hold, ControlRequest)))

    def serve(self) -> None:
        worker, loop = self._worker, self._loop
        while worker.running:
            items = worker.wait((loop.wake_ns() - time.monotonic_ns()) / 1e9, self._link.filenos())
            for item in items:
                if isinstance(item, Tracks) and item.sender in loop.controllers:
                    loop.enqueue(item.sender, inputs.Observation.of(item))
                elif isinstance(item, Tracks):
                    self._setup.on_tracks(item)
                elif isinstance(item, ForwardedRequest) and isinstance(item.request, ControlRequest):
                    self._requests[item.number] = item
                    loop.submit(item.request.camera, item.number, item.request)
                elif isinstance(item, ForwardedRequest) and isinstance(item.request, HeadRequest):
                    self._head_requests.on_request(item, item.request)
                elif isinstance(item, ForwardedRequest):
                    self._setup.on_request(item)
                elif isinstance(item, Reconfigured):
                    self._reconfigure()
            self._setup.poll()
            self._check_hours()
            # If the link needs a tick as well, the next wait ends at once.
            if not items or loop.step_due(time.monotonic_ns()) or not isinstance(items[-1], Tracks):
                self._tick()

    def stop_heads(self) -> list[str]:
        """Returns the cameras whose heads have not confirmed it, each of which gets a fault."""
        link, loop = self._link, self._loop
        loop.end()
        deadline_ns = time.monotonic_ns() + round(_LAST_STOP_S * 1e9)
        with self._worker.extended_deadline(_LAST_STOP_S), ExitStack() as stack:
            stack.callback(self._flush)  # Even if a step raises: the black box needs those that led to it.
            self._tick()
            while loop.unstopped() or not link.stopped():
                if (now_ns := time.monotonic_ns()) >= deadline_ns:
                    break
                select.select(link.filenos(), [], [], max(min(link.wake_ns(), deadline_ns) - now_ns, 0) / 1e9)
                self._tick()
        for forwarded in self._requests.values():
            self._worker.refuse(forwarded, "control ended before the head had confirmed it.")
        for camera in loop.unstopped():
            self._worker.publish(camera, Event(event="fault", reason=STOP_UNCONFIRMED, cause="head"))
        return loop.unstopped()

    def _reconfigure(self) -> None:
        before, self._settings = self._settings, self._worker.config.control
        for name, settings in self._settings.items():
            if settings != before[name]:
                self._loop.enqueue(name, inputs.SettingsChanged(settings))
        self._hours_due_ns = 0
        self._setup.load_cues()

    def _check_hours(self) -> None:
        if (now_ns := time.monotonic_ns()) < self._hours_due_ns:
            return
        self._hours_due_ns = now_ns + _HOURS_NS
        for name, settings in self._settings.items():
            if (hours := inputs.Hours.at(settings, time.time())) != self._hours[name]:
                self._hours[name] = hours
                self._loop.enqueue(name, hours)

    def _tick(self) -> None:
        worker, now_ns = self._worker, time.monotonic_ns()
        steps, urgent = 0, False
        for camera, message in self._loop.tick(now_ns):
            self._unsent.append((camera, message))
            if isinstance(message, Step):
                steps += 1
            elif not isinstance(message, Wire):
                urgent = True
        for camera in self._loop.connected - self._reported_stopped:
            self._reported_stopped.add(camera)
            worker.report_head_stopped(camera)
        if steps:
            worker.record_work(time.monotonic_ns() - now_ns, steps)
            if urgent or now_ns >= self._flushed_ns + _UNSENT_NS:
                self._flushed_ns = now_ns
                self._flush()
            for name, controller in self._loop.controllers.items():
                if urgent and (demand := self.pose_demands.get(name)):
                    controller.every_pose = demand.taken()
                self._persist(name, controller)  # Before a pause is answered.
                worker.take_frames(name, self._loop.needs_frames(name))
            worker.set_idle(self._loop.resting)
            if self._unbound:
                _bind_calibrations(self._unbound)
        self._head_requests.poll()
        for number, error in self._loop.answers():
            if error:
                worker.refuse(self._requests.pop(number), error)
            else:
                worker.answer(self._requests.pop(number))

    def _persist(self, name: str, controller: Controller) -> None:
        values = controller.hold, controller.engaged, controller.patrol_place, controller.activity
        if values != self._persisted.get(name):
            self._persisted[name] = values
            for key, value in zip(("hold", "engaged", "patrol_place", "activity"), values, strict=True):
                self._worker.persist(key, msgspec.to_builtins(value), name, lasting=key != "activity")

    def _flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        for camera, message in unsent:
            self._worker.publish(camera, message)


def main(worker: Worker[ControlConfig]) -> None:
    with closing(open_link(worker.config.heads | worker.config.to_stop)) as link, ExitStack() as stack:
        runner = _Runner(worker, link)
        for name in () if isinstance(link, DigitalLink) else worker.config.control:
            demand = Demand(worker.runtime_dir, topic("pose", name))
            runner.pose_demands[name] = stack.enter_context(closing(demand))
        worker.set_state("running")
        try:
            runner.serve()
        finally:
            unstopped = runner.stop_heads()
    if unstopped:
        raise FoveateError(f"camera {', '.join(unstopped)}: {STOP_UNCONFIRMED}.")


def _create_loop(worker: Worker[ControlConfig], link: Link) -> ControlLoop:
    control = worker.config.control
    if isinstance(link, DigitalLink):
        (name,) = control
        return EptzLoop(link, name, control[name], worker.config.crop_aspect)
    controllers = {
        name: Controller(
            settings,
            calibration.load(name),
            engaged=bool(worker.restore("engaged", name)),
            patrol_place=worker.restore("patrol_place", name) or 0,
        )
        for name, settings in control.items()
    }
    return ControlLoop(link, controllers)


def _bind_calibrations(unbound: dict[str, Controller]) -> None:
    """A calibration that names no head gets that of its first use written into its file."""
    for name, controller in list(unbound.items()):
        if controller.calibration and (identity := controller.calibration.profile.identity):
            store_identity_in_background(name, identity)
            del unbound[name]
