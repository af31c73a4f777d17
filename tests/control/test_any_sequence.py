"""Whatever the order of requests, new settings, restarts and link faults, in virtual time:

- each request is answered once, within 2 s, and an "ok" means that the thing happened;
- no motion of ours crosses a limit;
- a pause ends only by `resume`.
"""

import os
from concurrent.futures import Future
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)
from msgspec.structs import replace

from foveate.bus.messages import Command, Event
from foveate.bus.requests import Goto, Home, Move, Pause, Preset, Resume, Stop
from foveate.control.inputs import SettingsChanged
from foveate.ptz.software_head import presets_path
from support.virtual_control import VirtualControl

KINDS = ["visca", "visca+udp", "visca+udp?framing=raw", "visca+tcp", "pelco-d", "onvif", "uvc"]
EXAMPLES = int(os.environ.get("FOVEATE_TEST_EXAMPLES", 12))
S = 1_000_000_000
SLACK_DEG = 0.5
"""A reading's resolution, and the error of its time at the head's top speed."""
ENDS = ("arrived", "unverified", "cancelled")

_shares = st.sampled_from([-1.0, -0.3, 0.0, 0.1, 1.0])
_waits = st.sampled_from([0.0, 0.03, 0.3, 1.0, 2.5])
_requests = st.one_of(
    st.sampled_from([Stop(), Pause(), Resume(), Home()]),
    st.builds(Move, pan=_shares, tilt=_shares, seconds=st.sampled_from([0.05, 0.5, 4])),
    st.builds(
        Goto, pan=st.sampled_from([-115, -95, -18, 0, 28, 95, 115]), tilt=st.sampled_from([None, -8, 9])
    ),
    st.builds(Preset, number=st.sampled_from([1, 2, 7]), store=st.booleans()),
)
_settings = st.fixed_dictionaries(
    {
        "pan_limits": st.sampled_from([(-120, 120), (-20, 30), (10, 100), None]),
        "tilt_limits": st.sampled_from([(-10, 10), None]),
        "resume_after_s": st.sampled_from([1, 0]),
        "home_after_s": st.sampled_from([1, 0]),
        "shot": st.sampled_from([None, "close"]),
        "home": st.sampled_from([None, (20, 5, 2)]),
    }
)


class AtOnce:
    """An executor, since virtual time would not wait for a thread that writes presets."""

    def __init__(self, *_):
        pass

    def close(self):
        pass

    def submit(self, job):
        (future := Future()).set_result(job())
        return future


@dataclass
class Asked:
    request: object
    t_ns: int
    earlier_presets: list


class ControlMachine(RuleBasedStateMachine):
    def __init__(self, kind):
        super().__init__()
        self.kind, self.control = kind, None
        self.waiting, self.newest = {}, None
        self.paused = False
        self.going = None
        """The newest request, from its "ok" until the event that ends its move."""
        self.read = 0
        self.unbound_until_ns = 0
        """Limits cannot bind a head that does not hear us, recalls its own preset, or must brake first."""
        self.beyond_deg = [0.0, 0.0]
        self.walk_dps = 0.0

    @initialize(chosen=_settings, seed=st.integers(0, 99))
    def start(self, chosen, seed):
        presets_path("main", "uvc").unlink(missing_ok=True)
        self.control = VirtualControl(self.kind, seed, **chosen)
        self.unbind(0)
        self.run(1)

    @rule(request=_requests, wait_s=_waits)
    def ask(self, request, wait_s):
        control = self.control
        refused = control.controller.refusal(request)
        earlier = list(control.head.presets.values())
        number = control.submit(request)
        self.waiting[number] = Asked(request, control.now_ns, earlier)
        if not refused:
            self.newest = number
        if isinstance(request, Pause | Resume):
            self.paused = isinstance(request, Pause)
        if isinstance(request, Preset) and not request.store:
            self.unbind(6)
        self.run(wait_s)

    @rule(request=st.sampled_from([Pause(), Pause(), Resume()]), wait_s=_waits)
    def pause_or_resume(self, request, wait_s):
        self.ask(request, wait_s)

    @precondition(lambda self: self.control and self.control.settings.pan_limits)
    @rule(wait_s=_waits)
    def go_from_limit_to_limit(self, wait_s):
        low, high = self.control.settings.pan_limits
        self.ask(Goto(pan=low + 2), 2)
        self.ask(Goto(pan=high - 2), wait_s)

    @rule(chosen=_settings, wait_s=_waits)
    def change_settings(self, chosen, wait_s):
        control = self.control
        before, control.settings = control.settings, replace(control.settings, **chosen)
        control.loop.enqueue("main", SettingsChanged(control.settings))
        if (before.pan_limits, before.tilt_limits) != (chosen["pan_limits"], chosen["tilt_limits"]):
            self.newest = None
            self.unbind(1)
        self.run(wait_s)

    @rule(crash=st.booleans(), wait_s=_waits)
    def restart(self, crash, wait_s):
        control = self.control
        self.newest = None
        if crash:
            self.unbind(1)
        else:
            control.loop.end()
            self.run(1)
            if not control.loop.unstopped() and not self.faulty and control.now_ns > self.unbound_until_ns:
                assert not control.head.moving(control.now_ns + S)
        self.waiting, self.going = {}, None
        control.start()
        self.run(wait_s)

    @precondition(lambda self: not self.faulty)
    @rule(fault=st.sampled_from(["cut", "unplug", "loss"]), wait_s=_waits)
    def break_the_link(self, fault, wait_s):
        bench = self.control.bench
        if fault == "unplug":
            bench.port.plugged = False
        elif fault == "loss" and "udp" in self.kind:
            bench.faults.loss, bench.faults.jitter_s = 0.1, 0.02
        else:
            bench.faults.cut = True
        self.broken_ns = self.control.now_ns
        self.run(wait_s)

    @precondition(lambda self: self.faulty)
    @rule(wait_s=_waits)
    def mend_the_link(self, wait_s):
        control = self.control
        if self.kind == "pelco-d":  # It cannot show a gap that is shorter than the time between two queries.
            self.run(max(0.5 - (control.now_ns - self.broken_ns) / S, 0))
        faults, control.bench.port.plugged = control.bench.faults, True
        faults.cut, faults.loss, faults.jitter_s = False, 0.0, 0.0
        self.run(wait_s)

    @rule(walk_dps=st.sampled_from([-25.0, 0.0, 25.0, None]), wait_s=_waits)
    def someone_comes_or_goes(self, walk_dps, wait_s):
        control = self.control
        pan_deg, tilt_deg, _ = control.head.pose(control.now_ns)
        control.person = None if walk_dps is None else control.person or (pan_deg + 5, tilt_deg + 4)
        self.walk_dps = walk_dps
        self.run(wait_s)

    @property
    def faulty(self):
        bench = self.control and self.control.bench
        return bench and (bench.faults.cut or bench.faults.loss or not bench.port.plugged)

    def unbind(self, seconds):
        self.unbound_until_ns = max(self.unbound_until_ns, self.control.now_ns + round(seconds * S))

    def run(self, seconds):
        self.last_ns = self.control.now_ns
        self.control.run(seconds, self.check)

    def check(self):
        control = self.control
        if control.person:
            walked_deg = self.walk_dps * (control.now_ns - self.last_ns) / S
            control.person = control.person[0] + walked_deg, control.person[1]
        self.last_ns = control.now_ns
        messages, self.read = control.messages[self.read :], len(control.messages)
        self.check_events([message for message in messages if isinstance(message, Event)])
        self.check_answers()
        self.check_limits()
        if self.paused:
            assert control.controller.mode == "paused"
            assert {m.mode for m in messages if isinstance(m, Command)} <= {"paused", "manual", "idle"}

    def check_answers(self):
        control = self.control
        for number, asked in list(self.waiting.items()):
            if number not in control.answers:
                assert control.now_ns < asked.t_ns + 2 * S
                continue
            del self.waiting[number]
            if control.answers[number] is None:
                self.check_done(asked, number == self.newest)

    def check_done(self, asked, newest):
        control, request = self.control, asked.request
        head, now_ns = control.head, control.now_ns
        if self.kind == "pelco-d" and not control.reports_position:
            return  # A head that has answered no query since the restart counts as wired one way.
        if isinstance(request, Preset) and request.store and self.kind == "uvc":
            assert f'"{request.number}":' in presets_path("main", "uvc").read_text()
        elif isinstance(request, Preset) and request.store:
            assert set(map(id, head.presets.values())) - set(map(id, asked.earlier_presets))
        if not newest or control.controller.mode not in ("manual", "paused"):
            return
        if isinstance(request, Stop | Pause):
            assert not head.moving(now_ns + S * 6 // 10)
        elif isinstance(request, Move) and self.kind != "uvc" and now_ns < asked.t_ns + request.seconds * S:
            drive = control.controller.snapshot()["arbiter"]["output"]["drive"]
            for code, speed in zip(
                (drive["pan"], drive["tilt"]), head.velocity(now_ns + S // 2), strict=False
            ):
                assert code * speed >= 0 and (speed or not code or head.moving(now_ns))
        elif isinstance(request, Goto | Home):
            self.going = asked
            if isinstance(request, Goto) and self.kind != "uvc":
                assert head.moving(now_ns) or head.pose(now_ns).pan_deg == pytest.approx(request.pan, abs=1)

    def check_events(self, events):
        control = self.control
        for event in events:
            if self.going and (event.event in ENDS or (event.event == "fault" and event.cause == "head")):
                request, self.going = self.going.request, None
                if event.event == "arrived" and isinstance(request, Goto):
                    assert control.head.pose(control.now_ns).pan_deg == pytest.approx(request.pan, abs=1.1)
        assert not self.going or control.now_ns < self.going.t_ns + 20 * S

    def check_limits(self):
        control = self.control
        if self.faulty:
            self.unbind(3)
        pose, limits = (
            control.head.pose(control.now_ns),
            (control.settings.pan_limits, control.settings.tilt_limits),
        )
        for axis, limit in enumerate(limits):
            beyond_deg = max(limit[0] - pose[axis], pose[axis] - limit[1], 0) if limit else 0
            if control.now_ns <= self.unbound_until_ns:
                self.beyond_deg[axis] = beyond_deg
            assert beyond_deg <= self.beyond_deg[axis] + SLACK_DEG
            self.beyond_deg[axis] = min(self.beyond_deg[axis], beyond_deg)

    def teardown(self):
        if self.control and (self.waiting or self.going):
            self.control.run(21, lambda: self.check() or not (self.waiting or self.going))


@pytest.mark.parametrize("kind", KINDS)
def test_answers_are_true_limits_hold_and_a_pause_lasts(kind, runtime, monkeypatch):
    monkeypatch.setattr("foveate.ptz.software_head.BackgroundWriter", AtOnce)
    budget = settings(
        max_examples=EXAMPLES,
        stateful_step_count=25,
        phases=[Phase.generate],  # Shrinking takes minutes. The steps of a failure are printed as they are.
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: ControlMachine(kind), settings=budget)
