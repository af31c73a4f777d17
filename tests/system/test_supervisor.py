"""One daemon whose config, files and workers are changed under it."""

import os
import shutil
import signal
import sys
import time
from contextlib import closing

import psutil
import pytest
import zmq

from foveate.bus import requests
from foveate.bus.client import ask
from foveate.bus.messages import Event, Tracks
from foveate.bus.sockets import OUTBOX, Publisher, address, open_socket
from foveate.errors import FoveateError
from support.console import Console
from support.daemon import Daemon, fresh_places
from support.room import connected, kill, recorded_config, room_with
from support.waiting import wait_for

RAISES, BLOCKS = 0.123, 0.321
WITH_FAULTY_CHECK = f"""
import os, time
from foveate.daemon import preflight, process
from foveate.tools import cli

def prepare(config, prepare=preflight.prepare):
    if config.detection.threshold == {RAISES}:
        raise KeyError("unforeseen")
    while config.detection.threshold == {BLOCKS} and not os.path.exists("unblocked"):
        time.sleep(0.01)
    prepare(config)

def spawn(*arguments, spawn=process._spawn):
    while os.path.exists("no-starts"):
        time.sleep(0.01)
    return spawn(*arguments)

preflight.prepare, process._spawn = prepare, spawn
cli.main()
"""


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    with fresh_places(), room_with(tmp_path_factory.mktemp("room"), "a") as room:
        yield room


@pytest.fixture(scope="module")
def started(room):
    python = [sys.executable, "-c", WITH_FAULTY_CHECK]
    with Daemon("run", room.config, "--loop", "--console-port", 0, command=python, cwd=room.folder) as daemon:
        daemon.wait(Event, lambda event: event.event == "started")
        yield daemon


@pytest.fixture
def daemon(started, room):
    room.write(room.table("a"))
    ask(requests.Reload())
    wait_for(lambda: "workers running" in started.status()["summary"], "all to be well")
    return started


def pids(daemon):
    return {name: row["pid"] for name, row in daemon.workers().items()}


def test_control_settings_apply_with_no_restart_and_are_recorded(daemon, room):
    before = pids(daemon)
    connected(daemon, "a")
    room.write(room.table("a", "control = {coast_s = 1.5, pan_limits = [-20, 20]}"))
    changed = ask(requests.Reload())
    assert set(changed) == {"control/a", "recorder"}
    with pytest.raises(FoveateError, match="outside the limits"):
        ask(requests.Goto(pan=30))
    wait_for(lambda: (c := recorded_config()) and c["cameras"]["a"]["control"]["coast_s"] == 1.5, "a record")
    assert pids(daemon) == before


def test_the_last_of_many_adjustments_reaches_a_worker_that_was_held_up(daemon, room):
    zones = [{"name": f"{n:080}", "kind": "exclude", "pan": [n, n + 1]} for n in range(100)]
    ask(requests.Adjust(settings={"cameras.a.zones": zones}))
    (no_starts := room.folder / "no-starts").touch()
    try:
        os.kill(daemon.running("recorder")["pid"], signal.SIGKILL)
        wait_for(lambda: daemon.workers()["recorder"]["state"] == "starting", "a successor")
        for faces in range(1, 33):
            ask(requests.Adjust(settings={"cameras.a.tracking.max_faces": faces}))
    finally:
        no_starts.unlink()
    wait_for(
        lambda: (config := recorded_config()) and config["cameras"]["a"]["tracking"]["max_faces"] == 32,
        "the last value",
        20,
    )
    ask(requests.Adjust(settings={"cameras.a.zones": None}))


def test_a_change_that_is_answered_as_too_slow_never_comes_into_force(daemon, room):
    with pytest.raises(FoveateError, match="within 3 s"):
        ask(requests.Adjust(settings={"detection.threshold": BLOCKS}))
    (room.folder / "unblocked").touch()
    assert "detection.threshold" not in ask(requests.Adjust(settings={"cameras.a.tracking.max_faces": 5}))


def test_a_standing_fault_shows_and_outlasts_the_recovery_of_another(daemon, room):
    console, since = Console(daemon), len(daemon.messages)
    recorder = psutil.Process(daemon.running("recorder")["pid"])
    limits = recorder.rlimit(psutil.RLIMIT_FSIZE)
    recorder.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
    fault = daemon.wait(Event, lambda event: (event.event, event.sender) == ("fault", "recorder"), since)
    assert fault.reason in daemon.status()["summary"]
    room.lines["a"].unplug()
    lost = daemon.wait(Event, lambda event: (event.event, event.sender) == ("fault", "a"), since)
    assert "; a: " in f"; {daemon.status()['summary']}", lost
    room.lines["a"].plug()
    daemon.wait(Event, lambda event: (event.event, event.sender) == ("recovered", "a"), since)
    health = console.get("/healthz")
    assert health.status == 503 and any("recording is interrupted" in t for t in health.json["troubles"])
    recorder.rlimit(psutil.RLIMIT_FSIZE, limits)
    wait_for(lambda: console.get("/healthz").status == 200, "health")


def test_a_pause_stays_with_its_camera_when_another_joins_its_line(daemon, room):
    ask(requests.Pause())
    old = connected(daemon, "a").epoch
    room.write(room.table("a"), room.table("b", ptz=room.lines["a"].url + "?address=2"))
    ask(requests.Reload())
    assert connected(daemon, "a", lambda pose: pose.epoch != old).mode == "paused"
    assert connected(daemon, "b").mode != "paused"
    ask(requests.Resume(camera="a"))


def test_a_deleted_runtime_folder_is_made_again(daemon, room):
    shutil.rmtree(daemon.folder)
    wait_for((daemon.folder / "control.sock").exists, "the socket", 20)
    daemon.status()
    wait_for((daemon.folder / "heads.msgpack").exists, "the list of heads")
    assert daemon.folder.stat().st_mode & 0o777 == 0o700
    old = connected(daemon, "a").epoch
    kill(daemon, "control/a")
    connected(daemon, "a", lambda pose: pose.epoch != old)
    assert "were deleted" in daemon.output


def test_a_missing_file_is_a_fault_until_it_is_there_and_the_config_is_reloaded(daemon, room):
    room.write(room.table("a", source="late.mp4"))
    ask(requests.Reload())
    wait_for(lambda: daemon.workers().get("capture/a", {}).get("state") == "failed", "the failure")
    time.sleep(0.5)  # The end of the only camera's video would end the daemon by now.
    assert "late.mp4" in daemon.status()["summary"]
    shutil.copy(room.folder / "wall.mp4", room.folder / "late.mp4")
    assert ask(requests.Reload()) == ["capture/a"]
    daemon.next(Tracks)


def test_an_unforeseen_error_in_a_change_is_a_refusal(daemon, room):
    with pytest.raises(FoveateError, match="KeyError"):
        ask(requests.Adjust(settings={"detection.threshold": RAISES}))
    room.write(f"detection.threshold = {RAISES}\n", room.table("a"))
    with pytest.raises(FoveateError, match="the old config stays in force"):
        ask(requests.Reload())
    assert daemon.status()["config"]["detection"]["threshold"] is None
    daemon.next(Tracks)


def test_the_log_shows_each_event_even_if_it_reads_like_the_last(daemon):
    before = daemon.output.count("reloaded: changed: nothing")
    for _ in range(3):
        ask(requests.Reload())
    wait_for(lambda: daemon.output.count("reloaded: changed: nothing") >= before + 3, "three lines", 10)


def test_the_memory_that_a_stalled_subscriber_took_is_given_back(daemon):
    def memory_mb():
        return psutil.Process(daemon.process.pid).memory_info().rss / 1e6

    def queue_is_long():
        for _ in range(100):
            publisher.forward(b"big/", bytes(4000))
        return memory_mb() > before_mb + 25

    before_mb = memory_mb()
    with closing(Publisher(daemon.folder)) as publisher, open_socket(zmq.SUB) as stalled:
        stalled.hwm = 1
        stalled.subscribe(b"big/")
        stalled.connect(address(daemon.folder, OUTBOX))
        wait_for(queue_is_long, "a long queue")
        with open_socket(zmq.SUB) as later:  # What is allocated for it lies above the queue in the heap.
            later.subscribe(b"track/")
            later.connect(address(daemon.folder, OUTBOX))
            assert later.poll(60_000)
            stalled.close()
            wait_for(lambda: memory_mb() < before_mb + 8, "the memory", 30)


def test_a_pause_outlasts_a_clean_restart_until_it_is_resumed(daemon, room):
    ask(requests.Pause())
    assert daemon.interrupt() == 0
    with Daemon("run", room.config, "--loop") as successor:
        assert connected(successor, "a").mode == "paused"
        ask(requests.Resume())
    with Daemon("run", room.config, "--loop") as successor:
        assert connected(successor, "a").mode != "paused"
