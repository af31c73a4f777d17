"""One daemon on a virtual camera, whose parts fail one after another."""

import os
import signal
import time
from contextlib import suppress

import pytest

from foveate.bus import requests
from foveate.bus.client import ask
from foveate.bus.messages import Command, Event, Tracks
from foveate.sim.live import Setup, VirtualCamera
from foveate.tracking.reacquire import MAX_UNSEEN_S
from support.daemon import Daemon, alive, fresh_places
from support.turning import set_turning, wait_for_stop
from support.waiting import wait_for


@pytest.fixture(scope="module")
def camera():
    with fresh_places(), VirtualCamera(Setup(scenario="still")) as camera:
        yield camera


def started(camera):
    return Daemon("run", "--source", camera.source, "--ptz", camera.ptz)


@pytest.fixture(scope="module")
def daemon(camera):
    with started(camera) as daemon:
        daemon.wait(Tracks, lambda message: message.target is not None)
        yield daemon


@pytest.mark.parametrize("fault", [{"reply_delay_s": 2.0}, {"port": "deaf"}, {"port": "unplugged"}], ids=str)
def test_tracks_advance_while_the_port_is_blocked(daemon, camera, fault):
    before = len(daemon.messages)
    camera.stage(**fault)
    daemon.wait(Event, lambda event: (event.event, event.worker) == ("fault", "control/main"), before)
    blocked = len(daemon.messages)
    first = daemon.next(Tracks)
    daemon.next(Tracks, lambda message: message.seq >= first.seq + 15)
    assert not daemon.seen(
        Event, lambda event: event.event == "recovered" and "control" in event.worker, blocked
    )
    camera.stage(reply_delay_s=0.0, port="plugged")
    daemon.wait(Event, lambda event: (event.event, event.worker) == ("recovered", "control/main"), blocked)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.parametrize("name", ["capture/main", "tracking/main", "detection", "recorder"])
def test_a_failed_worker_comes_back_and_subscribers_stay_connected(daemon, name, how):
    old, before = daemon.running(name), len(daemon.messages)
    highest_id = max(track.id for message in daemon.seen(Tracks) for track in message.tracks)
    epoch = daemon.next(Tracks, lambda message: message.target is not None).epoch
    failed_ns = time.monotonic_ns()
    os.kill(old["pid"], how)
    restart = daemon.wait(Event, lambda event: (event.event, event.worker) == ("restart", name), before)
    assert ("hung" if how == signal.SIGSTOP else "killed") in restart.reason
    new = daemon.running(name)
    assert new["pid"] != old["pid"] and new["restarts"] == old["restarts"] + 1
    if name == "tracking/main":
        fresh = daemon.wait(Tracks, lambda message: message.epoch != epoch and message.tracks, before)
        assert min(track.id for track in fresh.tracks) > highest_id
        taken = daemon.wait(
            Event, lambda event: event.event == "acquired" and event.t_ns > restart.t_ns, before
        )
        starved = taken.t_ns - failed_ns > (MAX_UNSEEN_S - 2) * 1e9  # The place is then rightly forgotten.
        assert "where the target was" in taken.reason or starved
    daemon.next(Tracks, lambda message: message.tracks)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_the_supervisor_stops_the_head_before_control_is_started_again(daemon, camera, how):
    daemon.running("control/main")
    since_ns, before = set_turning(camera), len(daemon.messages)
    os.kill(daemon.running("control/main")["pid"], how)
    restart = daemon.wait(
        Event, lambda event: (event.event, event.worker) == ("restart", "control/main"), before
    )
    assert wait_for_stop(camera, since_ns) < restart.t_ns


def test_a_crash_loop_shows_in_the_status(daemon):
    def crash():
        row = daemon.workers()["recorder"]
        if row["pid"]:
            with suppress(ProcessLookupError):
                os.kill(row["pid"], signal.SIGKILL)
        return row["state"] == "crash-loop"

    wait_for(crash, "a crash loop")
    assert "recorder is in a crash loop: it was killed" in daemon.status()["summary"]


def test_a_killed_supervisor_takes_its_workers_along_stops_the_head_and_keeps_a_pause(daemon, camera):
    daemon.running("control/main")
    ask(requests.Pause())
    since_ns, processes = set_turning(camera), daemon.descendants()
    os.kill(daemon.running("tracking/main")["pid"], signal.SIGSTOP)
    daemon.process.kill()
    wait_for_stop(camera, since_ns)
    wait_for(lambda: not alive(processes), "the workers to die")
    with started(camera) as successor:
        successor.wait(Command, lambda command: command.mode == "paused")
        assert successor.interrupt() == 0
        assert not successor.leftovers()
