"""The control worker's own part in schedules and cues, in this process and with no supervisor."""

import time
from datetime import datetime
from unittest import mock

import msgspec
import pytest
from msgspec.structs import replace

from foveate.bus.messages import Event, Pose, Step, Tracks
from foveate.bus.requests import Pair, PointPair
from foveate.control.cueing import pairing
from foveate.control.settings import ControlSettings, CueSettings
from foveate.ptz.drivers.digital.driver import DigitalLink
from foveate.ptz.position_map import PositionMap
from foveate.workers import control
from foveate.workers.control_setup import ControlSetup
from support.two_cameras import Site, paired_by_clicks
from support.waiting import wait_for

pytestmark = pytest.mark.usefixtures("runtime")

FIXED = "wide", "yard"


@pytest.fixture(scope="module")
def made():
    return paired_by_clicks(Site.random(1))


def worker_with(**settings):
    worker = mock.MagicMock(running=True)
    worker.restore.return_value = None
    worker.config = mock.Mock(
        control={"main": ControlSettings(**settings)},
        crop_aspect=None,
        fixed_zones=dict.fromkeys(FIXED, ()),
        head_zones={"main": ()},
    )
    return worker


def published(worker, kind):
    return [call.args[1] for call in worker.publish.call_args_list if isinstance(call.args[1], kind)]


def tracks(camera, height=360):
    return Tracks(
        sender=camera, frame=0, ready_ns=0, arrived_ns=0, width=640, height=height, target=None, tracks=[]
    )


def set_up(worker, scale=(1.0, 1.0)):
    controller = mock.Mock(position_map=PositionMap(scale), flipped=(False, False))
    return ControlSetup(worker, mock.Mock(controllers={"main": controller}))


def test_following_opens_and_closes_as_the_clock_jumps_forward_and_back(monkeypatch):
    worker = worker_with(follow_hours="mon 18:00-07:00")
    jumps = [datetime(2026, 6, day, hour).timestamp() for day, hour in ((1, 12), (2, 3), (1, 17), (8, 23))]
    deadline_s = time.monotonic() + 60

    def changes():
        return [each.event for each in published(worker, Event) if each.event.endswith("_schedule")]

    def wait(*_):
        """The clock jumps as soon as the last jump has had its event."""
        worker.running = len(changes()) < len(jumps) and time.monotonic() < deadline_s
        time.sleep(0.005)
        return []

    worker.wait = wait
    monkeypatch.setattr(control, "_HOURS_NS", 10_000_000)
    monkeypatch.setattr(control, "time", mock.Mock(wraps=time, time=lambda: jumps[min(len(changes()), 3)]))
    control._Runner(worker, DigitalLink("main")).serve()
    assert changes() == ["off_schedule", "on_schedule"] * 2
    assert any("until Mon 18:00" in pose.reason for pose in published(worker, Pose))


def test_the_steps_before_a_crash_of_the_controller_are_still_published(monkeypatch):
    worker = worker_with()
    runner, real_step = control._Runner(worker, DigitalLink("main")), control.Controller.step
    taken, crashes = [], []

    def step(controller, now_ns, items):
        if crashes or len(taken) > len(published(worker, Step)):
            crashes.append(now_ns)
            raise ZeroDivisionError
        taken.append(now_ns)
        return real_step(controller, now_ns, items)

    worker.wait = lambda *_: time.sleep(0.005) or []
    monkeypatch.setattr(control, "_UNSENT_NS", 10**18)
    monkeypatch.setattr(control.Controller, "step", step)
    monkeypatch.setattr("foveate.control.loop.IDLE_STEP_NS", 1)
    for run in runner.serve, runner.stop_heads:
        with pytest.raises(ZeroDivisionError):
            run()
    assert [each.t_ns for each in published(worker, Step)] == taken


def test_a_pairing_is_stored_with_the_scale_of_the_degrees_that_it_was_made_in(made):
    setup = set_up(worker := worker_with(), (1.2, -0.9))
    setup.on_request(mock.Mock(request=Pair(camera="main", fixed="wide", pairing=msgspec.to_builtins(made))))
    wait_for(lambda: setup.poll() or worker.answer.called)
    assert pairing.load("main", "wide") == replace(made, position_scale=(1.2, -0.9))


@pytest.mark.parametrize("spot", [(0, 0), (0.5, 0.5)])
def test_six_clicks_on_one_spot_are_refused(spot):
    setup, points = set_up(worker := worker_with()), (PointPair(spot, direction=(0, -90)),) * 6
    setup.on_request(mock.Mock(request=Pair(camera="main", fixed="wide", points=points)))
    setup.on_tracks(tracks("wide"))
    wait_for(lambda: setup.poll() or worker.refuse.called)
    assert worker.refuse.call_args.kwargs == {"usage": True}


def test_cameras_whose_pictures_change_shape_are_reported_only_as_that_changes(made):
    for fixed in FIXED:
        pairing.save("main", fixed, made)
    setup = set_up(worker := worker_with(cues=tuple(map(CueSettings, FIXED))))
    wait_for(lambda: setup.poll() or worker.subscribe.called)
    for height in 480, 360:
        for fixed in FIXED * 10:
            setup.on_tracks(tracks(fixed, height))
    assert [each.event for each in published(worker, Event)] == ["fault"] * 3 + ["recovered"]


def test_a_reload_that_removes_the_fixed_camera_ends_its_cues_with_a_fault(made):
    pairing.save("main", "wide", made)
    setup = set_up(worker := worker_with(cues=(CueSettings("wide"),)))
    wait_for(lambda: setup.poll() or worker.subscribe.called)
    worker.config.fixed_zones = {}
    setup.load_cues()
    (fault,) = wait_for(lambda: setup.poll() or published(worker, Event))
    assert "no fixed camera" in fault.reason and worker.unsubscribe.call_args.args == ("track", "wide")
