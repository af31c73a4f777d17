"""The control worker's stored shots and pairings, and the requests that change them.

Files and fits are left to a thread, so the head never waits for either.
"""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from foveate.background import BackgroundWriter
from foveate.bus import requests
from foveate.bus.messages import Cause, Event, Tracks
from foveate.control import inputs, shot_store
from foveate.control.cueing import pairing
from foveate.control.cueing.geometry import shape_of
from foveate.control.cueing.pairing import Pairing
from foveate.control.cueing.source import CueSource, cueing_zones
from foveate.control.loop import ControlLoop
from foveate.control.shots import NamedShot, clean_name, find_shot
from foveate.errors import FoveateError, UsageError
from foveate.workers.runtime import Worker
from foveate.workers.settings import ControlConfig
from foveate.workers.supervisor_link import ForwardedRequest

_PICTURE_S = 1.5
"""The longest wait for a track message, which tells the shape of a fixed camera's picture."""
_RESHAPED = "the picture of camera {} has changed its shape. Pair it again."

_T = TypeVar("_T")


class ControlSetup:
    def __init__(self, worker: Worker[ControlConfig], loop: ControlLoop) -> None:
        self._worker, self._loop = worker, loop
        self._thread = BackgroundWriter("setup", capacity=64)
        self._jobs: deque[tuple[Future[Any], Callable[[Any], object], ForwardedRequest | None]] = deque()
        self._sources: dict[str, dict[str, CueSource]] = {camera: {} for camera in loop.controllers}
        """By the head's camera, and then by the fixed one."""
        self._cue_problems: dict[str, dict[str, str]] = {}
        """In the same way."""
        self._clicks: list[tuple[float, ForwardedRequest, requests.Pair]] = []
        """Requests that wait for the fixed camera's next track message, each with its deadline."""
        self._shots: dict[str, shot_store.Shots] = {}
        self._subscribed: set[str] = set()
        self._faults: dict[tuple[str, Cause], str] = {}
        for camera in loop.controllers:
            try:
                self._use_shots(camera, shot_store.load(camera))
            except FoveateError as error:
                self._set_fault(camera, "shots", str(error))
        self.load_cues()

    def load_cues(self) -> None:
        for camera, settings in self._worker.config.control.items():
            if settings.cues:
                self._submit(
                    partial(_cue_sources, self._worker.config, camera), partial(self._use_cues, camera)
                )
            elif self._jobs:  # Behind a job that may yet bring the old ones.
                self._submit(lambda: ({}, {}), partial(self._use_cues, camera))
            else:
                self._use_cues(camera, ({}, {}))

    def on_tracks(self, message: Tracks) -> None:
        """Those of a fixed camera."""
        for camera, sources in self._sources.items():
            if not (source := sources.get(message.sender)):
                continue
            problems, fits = self._cue_problems[camera], source.fits(message)
            if fits == (message.sender in problems):
                if fits:
                    del problems[message.sender]
                else:
                    problems[message.sender] = _RESHAPED.format(message.sender)
                self._set_fault(camera, "cues", " ".join(problems.values()) or None)
            if fits and (cues := source.update(message, self._loop.controllers[camera].position_map.scale)):
                self._loop.enqueue(camera, cues)
        for waiting in [each for each in self._clicks if each[2].fixed == message.sender]:
            self._clicks.remove(waiting)
            self._handle(waiting[1], partial(self._fit_clicks, waiting[1], waiting[2], shape_of(message)))
            self._subscribe()

    def on_request(self, asked: ForwardedRequest) -> None:
        begin = self._pair if isinstance(asked.request, requests.Pair) else self._change_shots
        self._handle(asked, partial(begin, asked))

    def poll(self) -> None:
        while self._jobs and self._jobs[0][0].done():
            future, use, asked = self._jobs.popleft()
            try:
                result = use(future.result())
            except FoveateError as error:
                if asked:
                    self._worker.refuse(asked, str(error), usage=isinstance(error, UsageError))
            else:
                if asked:
                    self._worker.answer(asked, result)
        while self._clicks and self._clicks[0][0] < time.monotonic():
            _, asked, request = self._clicks.pop(0)
            self._worker.refuse(asked, f"camera {request.fixed} gives no picture. See `foveate status`.")
            self._subscribe()

    def _handle(self, asked: ForwardedRequest, begin: Callable[[], None]) -> None:
        try:
            begin()
        except (FoveateError, ValueError) as error:
            usage = isinstance(error, UsageError | ValueError)
            self._worker.refuse(asked, f"{str(error).rstrip('.')}.", usage=usage)

    def _submit(
        self, job: Callable[[], _T], use: Callable[[_T], object], asked: ForwardedRequest | None = None
    ) -> None:
        """`use` takes the job's result in the worker's own thread, and returns the answer."""
        self._jobs.append((self._thread.submit(job), use, asked))

    # Shots

    def _change_shots(self, asked: ForwardedRequest) -> None:
        request = asked.request
        assert isinstance(request, requests.CameraRequest)
        camera = request.camera
        match request:
            case requests.StoreShot():
                job = partial(shot_store.store, camera, self._new_shot(request), overwrite=request.replace)
            case requests.RenameShot():
                job = partial(shot_store.rename, camera, request.name, clean_name(request.to))
            case requests.DeleteShot():
                job = partial(shot_store.delete, camera, request.name)
            case _:
                job = partial(shot_store.load, camera)
        self._submit(job, partial(self._use_shots, camera), asked)

    def _new_shot(self, request: requests.StoreShot) -> NamedShot:
        name, controller = clean_name(request.name), self._loop.controllers[request.camera]
        if request.preset is not None:
            return NamedShot(name=name, preset=request.preset)
        if (profile := controller.profile) and not (profile.can_goto and profile.reports_position):
            raise FoveateError(
                "this head cannot go to a position. Store a preset with `foveate ptz preset NUMBER --store`, "
                "and name it with `foveate shot store NAME --preset NUMBER`."
            )
        view, zoom_position = controller.present_view(time.monotonic_ns())
        pan, tilt = controller.position_map.scale
        return NamedShot(
            name=name, direction=(view.pan_deg / pan, view.tilt_deg / tilt), zoom_position=zoom_position
        )

    def _use_shots(self, camera: str, shots: shot_store.Shots) -> dict[str, object]:
        controller = self._loop.controllers[camera]
        if shots != self._shots.get(camera, ()):
            self._shots[camera] = shots
            self._loop.enqueue(camera, inputs.ShotsChanged(shots))
        self._set_fault(camera, "shots", None)
        stops = self._worker.config.control[camera].patrol_stops
        return {
            "camera": camera,
            "shots": [shot.described(controller.profile, controller.position_map) for shot in shots],
            "missing": [name for name, _ in stops if not find_shot(shots, name)],
        }

    # Cues

    def _use_cues(self, camera: str, loaded: tuple[dict[str, CueSource], dict[str, str]]) -> None:
        for fixed in self._sources[camera]:
            self._loop.enqueue(camera, inputs.Cues(fixed))
        self._sources[camera], self._cue_problems[camera] = loaded
        self._set_fault(camera, "cues", " ".join(self._cue_problems[camera].values()) or None)
        self._subscribe()

    def _pair(self, asked: ForwardedRequest) -> None:
        request = asked.request
        assert isinstance(request, requests.Pair)
        if request.pairing is not None:
            made = msgspec.convert(request.pairing, Pairing)
            self._store_pairing(asked, request, lambda: made)
        elif not request.points:
            self._submit(
                partial(pairing.load, request.camera, request.fixed), partial(_paired, request), asked
            )
        else:
            request = replace(
                request, points=tuple(self._directed(request.camera, p) for p in request.points)
            )
            if request.store:
                self._clicks.append((time.monotonic() + _PICTURE_S, asked, request))
                self._subscribe()
            else:
                self._worker.answer(asked, _paired(request, None))

    def _directed(self, camera: str, point: requests.PointPair) -> requests.PointPair:
        if point.head is None:
            return point
        view, _ = self._loop.controllers[camera].present_view(time.monotonic_ns())
        return requests.PointPair(point.fixed, direction=view.direction(*point.head))

    def _fit_clicks(self, asked: ForwardedRequest, request: requests.Pair, shape: float) -> None:
        inverted = self._loop.controllers[request.camera].flipped[1]

        def fit() -> Pairing:
            from foveate.control.cueing.fit import Correspondence, fit_clicks  # It loads NumPy.

            matches = [
                Correspondence(point.fixed, point.direction) for point in request.points if point.direction
            ]
            return fit_clicks(matches, shape, inverted=inverted)

        self._store_pairing(asked, request, fit)

    def _store_pairing(
        self, asked: ForwardedRequest, request: requests.Pair, make: Callable[[], Pairing]
    ) -> None:
        scale = self._loop.controllers[request.camera].position_map.scale

        def store() -> Pairing:
            pairing.save(request.camera, request.fixed, made := replace(make(), position_scale=scale))
            return made

        def use(made: Pairing) -> dict[str, object]:
            self.load_cues()
            return _paired(request, made)

        self._submit(store, use, asked)

    def _subscribe(self) -> None:
        wanted = {fixed for sources in self._sources.values() for fixed in sources}
        wanted |= {request.fixed for _, _, request in self._clicks}
        for camera in wanted - self._subscribed:
            self._worker.subscribe("track", camera)
        for camera in self._subscribed - wanted:
            self._worker.unsubscribe("track", camera)
        self._subscribed = wanted

    def _set_fault(self, camera: str, cause: Cause, reason: str | None) -> None:
        if reason == (before := self._faults.get((camera, cause))):
            return
        if reason:
            self._faults[camera, cause] = reason
            self._worker.publish(camera, Event(event="fault", reason=reason, cause=cause))
        else:
            del self._faults[camera, cause]
            self._worker.publish(
                camera, Event(event="recovered", reason=f"no longer so: {before}", cause=cause)
            )


def _cue_sources(config: ControlConfig, camera: str) -> tuple[dict[str, CueSource], dict[str, str]]:
    """Those that can be used, and what is wrong with the others."""
    sources, problems = {}, {}
    for cue in config.control[camera].cues:
        try:
            zones = cueing_zones(cue, config.fixed_zones)
            stored = pairing.load(camera, cue.camera)
            sources[cue.camera] = CueSource(cue.camera, stored, zones, config.head_zones[camera])
        except FoveateError as error:
            problems[cue.camera] = str(error)
    return sources, problems


def _paired(request: requests.Pair, stored: Pairing | None) -> dict[str, object]:
    points, quality = msgspec.to_builtins(request.points), stored and stored.quality()
    return {"camera": request.camera, "fixed": request.fixed, "points": points, "quality": quality}
