"""The control worker: the only process that talks to the heads on one link."""

import select
import time
from contextlib import closing

import msgspec

from foveate.bus.messages import Message, Step, Tracks
from foveate.bus.requests import ControlRequest
from foveate.control import calibration, inputs
from foveate.control.calibration.store import store_identity_in_background
from foveate.control.controller import Controller
from foveate.control.digital.station import DigitalStation
from foveate.control.station import Station
from foveate.ptz.digital import DigitalLink
from foveate.ptz.drivers import open_link
from foveate.ptz.link import Link
from foveate.workers.channel import Asked, Reconfigured
from foveate.workers.runtime import Worker
from foveate.workers.settings import ControlConfig

_LAST_STOP_S = 1.0
"""How long the head may take to confirm the last Stop."""


class _Turner:
    """Turns a station. Wire messages wait for the next step, as each wakening of the bus has its cost."""

    def __init__(self, worker: Worker[ControlConfig], station: Station) -> None:
        self._worker, self.station = worker, station
        self._unsent: list[tuple[str, Message]] = []

    def turn(self) -> bool:
        """Returns whether a controller took a step."""
        now_ns = time.monotonic_ns()
        messages = self.station.turn(now_ns)
        self._unsent += messages
        if steps := sum(isinstance(message, Step) for _, message in messages):
            self._worker.did(time.monotonic_ns() - now_ns, steps)
            self.flush()
        return steps > 0

    def flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        for camera, message in unsent:
            self._worker.publish(camera, message)


def main(worker: Worker[ControlConfig]) -> None:
    with closing(open_link(worker.config.heads)) as link:
        station, controllers = _station_for(worker, link)
        for name in controllers:
            worker.subscribe("track", name)
            if hold := worker.recall("hold", name):
                station.give(name, inputs.Order(msgspec.convert(hold, ControlRequest)))
        turner = _Turner(worker, station)
        worker.enter("running")
        try:
            _serve(worker, link, turner, controllers)
        finally:
            _stop_heads(worker, link, turner, list(controllers))


def _station_for(worker: Worker[ControlConfig], link: Link) -> tuple[Station, dict[str, Controller]]:
    control = worker.config.control
    if isinstance(link, DigitalLink):
        (name,) = control
        digital = DigitalStation(link, name, control[name])
        return digital, {name: digital.controller}
    controllers = {
        name: Controller(settings, calibration.load(name), engaged=bool(worker.recall("engaged", name)))
        for name, settings in control.items()
    }
    return Station(link, controllers), controllers


def _serve(
    worker: Worker[ControlConfig], link: Link, turner: _Turner, controllers: dict[str, Controller]
) -> None:
    station = turner.station
    unbound = {
        name: c for name, c in controllers.items() if c.calibration and not c.calibration.profile.identity
    }
    while worker.running:
        for item in worker.wait((station.wake_ns() - time.monotonic_ns()) / 1e9, link.filenos()):
            if isinstance(item, Tracks):
                station.give(item.sender, inputs.Sight.of(item))
            elif isinstance(item, Asked) and isinstance(item.request, ControlRequest):
                if reason := controllers[item.request.camera].refusal(item.request):
                    worker.refuse(item, reason)
                else:
                    station.give(item.request.camera, inputs.Order(item.request))
                    turner.turn()
                    _remember(worker, controllers)
                    worker.answer(item)
            elif isinstance(item, Reconfigured):
                for name, controller in controllers.items():
                    if (settings := worker.config.control[name]) != controller.settings:
                        station.give(name, inputs.Retuned(settings))
        if turner.turn():
            _remember(worker, controllers)
            _bind_calibrations(unbound)


def _bind_calibrations(unbound: dict[str, Controller]) -> None:
    """A calibration that names no head gets that of its first use written into its file."""
    for name, controller in list(unbound.items()):
        if controller.calibration and (identity := controller.calibration.profile.identity):
            store_identity_in_background(name, identity)
            del unbound[name]


def _remember(worker: Worker[ControlConfig], controllers: dict[str, Controller]) -> None:
    for name, controller in controllers.items():
        worker.remember("hold", msgspec.to_builtins(controller.hold), name)
        worker.remember("engaged", controller.engaged, name)


def _stop_heads(worker: Worker[ControlConfig], link: Link, turner: _Turner, cameras: list[str]) -> None:
    for camera in cameras:
        turner.station.give(camera, inputs.Ending())
    deadline_ns = time.monotonic_ns() + round(_LAST_STOP_S * 1e9)
    with worker.busy(_LAST_STOP_S):
        turner.turn()
        while not link.stopped() and (now_ns := time.monotonic_ns()) < deadline_ns:
            select.select(link.filenos(), [], [], max(min(link.wake_ns(), deadline_ns) - now_ns, 0) / 1e9)
            turner.turn()
    turner.flush()
