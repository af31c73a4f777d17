"""What the daemon answers is what the head did: through the CLI, HTTP and MQTT, and when it exits."""

# ruff: noqa: F811

import json
import time
import urllib.error
import urllib.request
from types import SimpleNamespace

import numpy as np
import pytest

from foveate.bus import requests
from foveate.bus.client import ask
from foveate.bus.messages import Command, Event, Pose
from foveate.sim.head import VirtualHead
from foveate.sim.servers.channel_model import LineFaults
from foveate.sim.servers.serving import serve
from foveate.sim.servers.visca import ViscaCamera
from support.broker import Mosquitto
from support.commands import command  # noqa: F401
from support.daemon import Daemon, fresh_places
from support.video import write_clip
from support.waiting import wait_for


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    write_clip(folder / "wall.mp4", [np.full((90, 160, 3), 128, np.uint8)] * 10, fps=5)
    camera, faults = ViscaCamera(VirtualHead()), LineFaults()
    with fresh_places(), serve("visca", camera, faults) as server, Mosquitto(folder) as broker:
        (config := folder / "foveate.toml").write_text(
            f"recording.enabled = false\n[cameras.main]\nsource = 'wall.mp4'\nptz = '{server.url}'\n"
            f"[mqtt]\nbox = 'box'\nbroker = '{broker.url}'\npassword_file = '{broker.password_file}'\n"
            "commands = true"
        )
        with Daemon("run", config, "--loop", "--console-port", 0) as daemon:
            yield SimpleNamespace(daemon=daemon, head=camera.head, faults=faults, broker=broker)


@pytest.fixture
def box(running):
    running.faults.cut = False
    running.daemon.next(Pose, timeout_s=150)
    return running


def deafen_in_mid_move(box):
    ask(requests.Move(pan=0.01, seconds=10))
    wait_for(lambda: box.head.moving(time.monotonic_ns()))
    box.faults.cut = True


def test_a_preset_that_the_head_lacks_is_refused_and_one_that_is_answered_is_stored(box, command):
    refused = command("ptz", "preset", 7, "--store")
    assert refused.returncode == 1 and "presets 0 to 5" in refused.stderr
    assert command("ptz", "preset", 5, "--store").returncode == 0 and 5 in box.head.presets


def test_a_goto_that_resume_cuts_short_says_so(box):
    since = len(box.daemon.messages)
    ask(requests.Goto(pan=-99))
    ask(requests.Resume())
    box.daemon.wait(Event, lambda event: event.event == "resumed", since)
    (cancelled,) = box.daemon.seen(Event, lambda event: event.event == "cancelled", since)
    assert "pan -99°" in cancelled.reason and "resume" in cancelled.reason


def test_a_stop_that_does_not_reach_the_head_fails_by_every_way(box, command):
    box.daemon.running("mqtt")
    console = wait_for(lambda: box.daemon.status()["console"])
    deafen_in_mid_move(box)
    stop = command("ptz", "stop")
    assert stop.returncode == 1 and "has not confirmed the stop" in stop.stderr
    post = urllib.request.Request(
        f"{console.rstrip('/')}/api/cameras/main/stop", b"{}", {"Content-Type": "application/json"}
    )
    with pytest.raises(urllib.error.HTTPError) as refused:
        urllib.request.urlopen(post)
    with refused.value as response:
        assert b"has not confirmed the stop" in response.read()

    with box.broker.client("foveate/box/answer") as (client, heard):
        since = len(box.daemon.messages)
        for request in ("pause", "stop", "resume"):
            client.publish("foveate/box/command", json.dumps({"request": request}))
        pause, stop, resume = (json.loads(heard.get(timeout=60).payload) for _ in range(3))
    assert "paused, but the head has not confirmed" in pause["error"] and not stop["ok"] and resume["ok"]
    assert len(box.daemon.seen(Command, lambda command: command.motion["kind"] == "stop", since)) == 2
    assert box.head.moving(time.monotonic_ns())


def test_a_control_worker_whose_last_stop_is_unconfirmed_says_so_and_fails(box):
    deafen_in_mid_move(box)
    since = len(box.daemon.messages)
    worker = box.daemon.running("control/main")["pid"]
    next(child for child in box.daemon.descendants() if child.pid == worker).terminate()
    box.daemon.wait(Event, lambda event: event.event == "fault" and event.sender == "main", since, 20)
    wait_for(lambda: "camera main: the head has not confirmed the stop" in box.daemon.output, timeout_s=20)
