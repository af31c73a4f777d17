"""`doctor --move`: a trial of a head's directions, Stop, position, zoom and presets, by its own readings."""

import math
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from foveate.geometry.view import wrap_deg
from foveate.ptz.emergency_stop import run_until
from foveate.ptz.kinematics import AXIS_NAMES, PAN, TILT, ZOOM, HeadPose
from foveate.ptz.link import Link, LinkError, Reading, Ready, Receipt, Report
from foveate.ptz.motion import Drive, Motion, StopAll, TurnTo, UsePreset, Zoom, ZoomTo
from foveate.tools.setup.checks.finding import Finding, State

Run = Callable[[Link, Callable[[list[Report]], object], float], bool]

SPEED_DPS, TURN_S, AWAY_DEG = 8.0, 0.8, 6.0
STILL_DEG, NEAR_DEG, STILL_ZOOM = 0.5, 1.0, 0.02
BRAKING_S, WATCH_S, ANSWER_S, TRAVEL_S, CONNECT_S = 0.7, 0.5, 5.0, 10.0, 20.0
_SLICE_S = 0.05
"""How often a wait looks for a signal."""
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)
_CALIBRATE = "`foveate calibrate` measures what it really does"


class _TrialError(Exception):
    """Its arguments are the check that failed, and why. Nothing more is tried."""


def _distance_deg(first: HeadPose, second: HeadPose) -> float:
    return math.hypot(wrap_deg(first.pan_deg - second.pan_deg), first.tilt_deg - second.tilt_deg)


class HeadTrial:
    def __init__(self, link: Link, camera: str, spare_preset: int | None, run: Run = run_until) -> None:
        """No preset is stored but `spare_preset`, since few protocols can tell which ones are in use."""
        self._link, self._camera, self._spare_preset, self._run = link, camera, spare_preset, run
        self._reports: list[Report] = []
        self._findings: list[Finding] = []
        self._tickets = count()
        self._interrupted = False

    def findings(self) -> list[Finding]:
        """The head is stopped however this ends. A signal then ends it with KeyboardInterrupt."""
        with self._signals_deferred():
            try:
                self._try_all()
            except _TrialError as error:
                self._note(error.args[0], "failed", error.args[1])
            except KeyboardInterrupt:
                pass
            finally:
                self._link.send(self._camera, StopAll())
                stopped = self._run(self._link, lambda _: self._link.stopped(), ANSWER_S)
        if not stopped:
            self._note(
                "stop", "failed", "the head has not confirmed the last Stop. If it turns, cut its power"
            )
        elif self._interrupted:
            raise KeyboardInterrupt
        return self._findings

    @contextmanager
    def _signals_deferred(self) -> Iterator[None]:
        """An exception in the middle of a poll would leave the driver unable to send Stop."""

        def defer(*_: object) -> None:
            self._interrupted = True

        before = {number: signal.signal(number, defer) for number in _SIGNALS}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _note(self, check: str, state: State, message: str) -> None:
        self._findings.append(Finding(check, state, f"{message}."))

    def _try_all(self) -> None:
        if not self._wait(CONNECT_S, lambda: any(isinstance(each, Ready) for each in self._reports)):
            raise _TrialError("directions", "the head does not answer")
        self._profile = next(each.profile for each in self._reports if isinstance(each, Ready))
        if not self._profile.reports_position:
            self._try_without_position()
            return
        start = self._pose()
        turns = [self._try_axis(PAN, "right", "left"), self._try_axis(TILT, "up", "down")]
        if any(turns):
            self._note("stop", "ok", "it came to rest after each Stop")
        else:
            self._note("stop", "skipped", "its position cannot show whether it stopped")
        goes = all(turns) and self._try_position(start)
        self._try_zoom()
        self._try_presets(start, goes)
        if goes:
            self._travel(TurnTo(start.pan_deg, start.tilt_deg), ZoomTo(start.zoom_position))

    def _try_without_position(self) -> None:
        motions: list[Motion] = [self._drive(axis, way) for axis in (PAN, TILT) for way in (1, -1)]
        motions += [self._zoom(1), self._zoom(-1)] if self._profile.zoom_speeds else []
        for motion in motions:
            self._pulse("directions", motion)
        self._note(
            "directions",
            "warning",
            "it tells no position, so judge by eye: it was to go right, left, up, down, in and out, and to"
            " stop after each",
        )

    def _try_axis(self, axis: int, *ways: str) -> bool:
        """Whether the position changed. At an end stop it does so in one direction only."""
        name, changes_deg = AXIS_NAMES[axis], []
        for sign, way in zip((1, -1), ways, strict=True):
            before = self._pose()
            self._pulse("directions", self._drive(axis, sign))
            after = self._pose()
            self._wait(WATCH_S)
            if _distance_deg(after, self._pose()) > STILL_DEG:
                raise _TrialError(
                    "stop", f"it turns on after Stop from going {way}. Turn off its own tracking and patrols"
                )
            changes_deg.append(sign * wrap_deg(after[axis] - before[axis]))
        told = " and ".join(f"{deg:.1f}° {way}" for deg, way in zip(changes_deg, ways, strict=True))
        most_deg = max(changes_deg, key=abs)
        if abs(most_deg) < STILL_DEG:
            self._note(
                "directions",
                "warning",
                f"its {name} position did not change. If the head stayed still, close its on-screen menu."
                f" If it turned, its position is made up, and {_CALIBRATE}",
            )
        elif most_deg < 0:
            self._note("directions", "warning", f"its {name} position counts backwards. {_CALIBRATE}")
        elif not 0.4 < most_deg / (SPEED_DPS * TURN_S) < 2.5:
            expected = f"where about {SPEED_DPS * TURN_S:.0f}° were expected"
            self._note("directions", "warning", f"it says that it turned {told}, {expected}. {_CALIBRATE}")
        else:
            self._note("directions", "ok", f"it turned {told}")
        return abs(most_deg) >= STILL_DEG

    def _try_position(self, start: HeadPose) -> bool:
        if not self._profile.can_goto:
            self._note("position", "skipped", "it takes no moves to a position")
            return False
        goal = self._beside(start)
        refusal = self._travel(TurnTo(goal.pan_deg, goal.tilt_deg))
        if refusal or (missed_deg := _distance_deg(goal, self._pose())) > NEAR_DEG:
            why = refusal or f"it ended {missed_deg:.1f}° from the position that it was sent to"
            self._note("position", "warning", f"{why}. {_CALIBRATE}")
            return False
        self._note("position", "ok", f"it went to a position, to within {missed_deg:.2f}°")
        return True

    def _try_zoom(self) -> None:
        if not self._profile.zoom_speeds:
            self._note("zoom", "skipped", "it has none")
            return
        changes = []
        for sign in (1, -1):
            before = self._pose()
            self._pulse("zoom", self._zoom(sign))
            changes.append(sign * (self._pose()[ZOOM] - before[ZOOM]))
        if max(changes) > STILL_ZOOM:
            self._note(
                "zoom", "ok", f"it went in by {changes[0]:.0%} of its travel and out by {changes[1]:.0%}"
            )
        else:
            self._note("zoom", "warning", f"its position did not follow. {_CALIBRATE}")

    def _try_presets(self, start: HeadPose, goes: bool) -> None:
        if not goes:
            self._note(
                "presets", "skipped", "without moves to a position, the head could not be brought back"
            )
            return
        number, here = self._spare_preset, self._pose()
        if number is None:
            advice = "Nothing was stored: to try that, name one that may be lost with --spare-preset N"
            if self._travel(UsePreset(1)) or _distance_deg(here, self._pose()) < STILL_DEG:
                self._note("presets", "skipped", f"preset 1 seems to be empty. {advice}")
            else:
                self._note("presets", "ok", f"it went to preset 1. {advice}")
            return
        refusal = (
            self._send(UsePreset(number, store=True))
            or self._travel(TurnTo(start.pan_deg, start.tilt_deg))
            or self._travel(UsePreset(number))
        )
        if refusal or _distance_deg(here, self._pose()) > NEAR_DEG:
            self._note(
                "presets", "warning", refusal or f"it stored preset {number}, and did not return to it"
            )
        else:
            self._note("presets", "ok", f"it stored preset {number}, and returned to it")

    def _beside(self, pose: HeadPose) -> HeadPose:
        """Towards the middle of the travel, where there is room."""
        pan = self._profile.pan
        way = 1 if pose.pan_deg < (pan.min_deg + pan.max_deg) / 2 else -1
        return pose._replace(pan_deg=pose.pan_deg + way * AWAY_DEG)

    def _drive(self, axis: int, sign: int) -> Drive:
        speeds = (self._profile.pan, self._profile.tilt)[axis].speeds_dps
        code = sign * (1 + min(range(len(speeds)), key=lambda index: abs(speeds[index] - SPEED_DPS)))
        return Drive(code, 0) if axis == PAN else Drive(0, code)

    def _zoom(self, sign: int) -> Zoom:
        return Zoom(sign * math.ceil(len(self._profile.zoom_speeds) / 2))

    def _pulse(self, check: str, motion: Motion) -> None:
        if refusal := self._send(motion):
            raise _TrialError(check, refusal)
        self._wait(TURN_S)
        if refusal := self._send(StopAll()):
            raise _TrialError("stop", refusal)
        self._wait(BRAKING_S)

    def _travel(self, *motions: Motion) -> str:
        """Wait until the head rests again. Returns why it refused, if it did."""
        refusal = next(filter(None, map(self._send, motions)), "")
        for _ in range(round(TRAVEL_S / BRAKING_S)):
            before = self._pose()
            self._wait(BRAKING_S)
            after = self._pose()
            if _distance_deg(before, after) < STILL_DEG / 2 and abs(before[ZOOM] - after[ZOOM]) < STILL_ZOOM:
                break
        return refusal

    def _send(self, motion: Motion) -> str:
        """Why the head did not accept it, or nothing."""
        ticket = next(self._tickets)

        def errors() -> list[str]:
            return [
                each.error for each in self._reports if isinstance(each, Receipt) and each.ticket == ticket
            ]

        self._reports.clear()
        self._link.send(self._camera, motion, ticket)
        return errors()[0] if self._wait(ANSWER_S, errors) else "the head did not confirm it"

    def _pose(self) -> HeadPose:
        """The next reading."""
        self._reports.clear()
        if not self._wait(ANSWER_S, lambda: any(isinstance(each, Reading) for each in self._reports)):
            raise _TrialError("position", f"it has stopped telling its position. {_CALIBRATE}")
        return HeadPose(*next(each.pose for each in self._reports if isinstance(each, Reading)))

    def _wait(self, seconds: float, condition: Callable[[], object] = bool) -> bool:
        def done(reports: list[Report]) -> object:
            self._reports += reports
            if self._interrupted:
                raise KeyboardInterrupt
            if outages := [each.reason for each in reports if isinstance(each, LinkError) and each.down]:
                raise _TrialError("head", outages[0])
            return condition()

        return any(self._run(self._link, done, _SLICE_S) for _ in range(round(seconds / _SLICE_S)))
