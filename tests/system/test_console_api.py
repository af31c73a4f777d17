"""The console's API, on a daemon with a token, a virtual camera with a head, and a file without one."""

import asyncio
import io
import json
import socket
import struct
import subprocess
import sys
from contextlib import AsyncExitStack

import aiohttp
import cv2
import numpy as np
import pytest
from mcap.reader import make_reader

from foveate import paths
from foveate.bus.messages import Command, Event, Pose, Tracks
from foveate.console.api import MAX_WATCHERS
from foveate.console.viewer import IN_FLIGHT
from foveate.sim.live import Setup, VirtualCamera
from support.console import Console, daemon_with_console
from support.daemon import Daemon
from support.video import write_clip
from support.waiting import wait_for

TOKEN = "correct-horse-battery"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec_WebSocket_Version": "13",
    "Sec_WebSocket_Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    write_clip(path := tmp_path_factory.mktemp("console") / "clip.mp4", fps=10)
    return path


@pytest.fixture(scope="module")
def camera():
    with VirtualCamera(Setup(scenario="still")) as camera:
        yield camera


@pytest.fixture(scope="module")
def console(clip, camera):
    (config := clip.with_name("config.toml")).write_text(
        f'[console]\ntoken = "{TOKEN}"\n'
        f'[cameras.main]\nsource = "{camera.source}"\nptz = "{camera.ptz}"\n'
        f'[cameras.door]\nsource = "{clip}"\nloop = true\n'
    )
    with daemon_with_console("run", config, token=TOKEN) as console:
        console.daemon.wait(Tracks, lambda tracks: tracks.target is not None)
        console.daemon.wait(Tracks, lambda tracks: tracks.sender == "door")
        yield console
        assert TOKEN not in console.daemon.output


def with_viewers(console, count, use, camera="main"):
    async def connected():
        async with aiohttp.ClientSession(headers=console.headers) as session, AsyncExitStack() as stack:
            url = f"{console.url}api/cameras/{camera}/live?width=300"
            return await use(
                *[await stack.enter_async_context(session.ws_connect(url)) for _ in range(count)]
            )

    return asyncio.run(asyncio.wait_for(connected(), 120))


async def next_picture(viewer):
    data = await viewer.receive_bytes()
    await viewer.send_json({"request": "shown", "width": 300})
    header, jpeg = struct.unpack_from("<II", data)
    return json.loads(data[8 : 8 + header]), data[8 + header : 8 + header + jpeg]


def encoded(console):
    wait_for(lambda: console.metrics()["foveate_console_viewers",] == 0, "the viewers to go")
    return console.metrics()["foveate_console_encoded_frames_total", "main"]


def test_without_a_viewer_nothing_is_encoded(console):
    before = encoded(console)
    frame = console.daemon.next(Tracks, lambda tracks: tracks.sender == "main").frame
    console.daemon.next(Tracks, lambda tracks: tracks.sender == "main" and tracks.frame > frame + 15)
    assert encoded(console) == before


@pytest.mark.parametrize("module", ["workers.console", "console.server"])
def test_libraries_are_loaded_only_for_the_first_caller_and_the_first_viewer(module):
    unwanted = {"numpy", "cv2", "av"} | ({"aiohttp"} if module == "workers.console" else set())
    code = f"import sys, foveate.{module}; print({unwanted} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_stalled_viewer_holds_up_neither_the_others_nor_tracking(console):
    async def watch(first, second, stalled):
        since, pictures = len(console.daemon.messages), 0

        def unbroken_second():
            frames = [t.frame for t in console.daemon.seen(Tracks, lambda t: t.sender == "main", since)]
            return any(later - frame == 30 for frame, later in zip(frames, frames[30:], strict=False))

        while pictures < 20 or not unbroken_second():
            (header, jpeg), _ = await next_picture(first), await next_picture(second)
            pictures += 1
        assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape[1] == 320
        assert header["overlay"]["width"] > 320
        for _ in range(IN_FLIGHT):
            await stalled.receive_bytes()
        with pytest.raises(TimeoutError):
            await stalled.receive(timeout=0.3)

    with_viewers(console, 3, watch)


def test_a_viewer_that_leaves_in_mid_move_stops_the_head_at_once(console):
    async def move(viewer):
        await viewer.send_json({"request": "move", "pan": 0.02, "seconds": 10})
        await asyncio.to_thread(
            console.daemon.wait, Command, lambda c: c.reason == "the operator steers", since
        )

    since = len(console.daemon.messages)
    with_viewers(console, 1, move)
    console.daemon.wait(Command, lambda command: command.reason == "the operator asked for a stop", since)
    console.act("resume")


def test_viewers_are_limited(console):
    async def one_more(*_):
        return console.get("/api/cameras/door/picture.jpg").status

    encoded(console)
    assert with_viewers(console, MAX_WATCHERS, one_more, "door") == 429


def test_actions_reach_the_camera(console):
    daemon, since = console.daemon, len(console.daemon.messages)
    console.act("pause")
    console.act("goto", pan=-9, tilt=2)
    daemon.next(Pose, lambda pose: abs(pose.pan + 9) < 0.3 and abs(pose.tilt - 2) < 0.3)
    scene = console.get("/api/cameras/main").json
    assert (scene["pose"]["mode"], scene["pose"]["pan"]) == ("paused", pytest.approx(-9, abs=1))
    console.act("preset", number=2, store=True)
    daemon.wait(Command, lambda command: command.motion.get("number") == 2, since)
    console.act("home")
    console.act("resume")
    wait_for(lambda: "paused" in [event["event"] for event in console.get("/api/events").json])
    assert len(console.get("/api/events?last=1").json) == 1
    assert console.post("/api/reload").json == {"result": []}


def test_a_picture_of_each_camera(console):
    for camera, width in ("main", 320), ("door", 192):
        reply = console.get(f"/api/cameras/{camera}/picture.jpg?width=320")
        assert cv2.imdecode(np.frombuffer(reply.body, np.uint8), cv2.IMREAD_COLOR).shape[1] == width


def test_metrics_and_health(console, camera):
    wait_for(lambda: console.get("/healthz", Authorization=None).json == {"ok": True}, "health")
    error = ("foveate_camera_pointing_error_degrees", "main")
    metrics = wait_for(lambda: error in (found := console.metrics()) and found, "a pointing error")
    assert metrics["foveate_worker_up", "tracking/door"] == metrics["foveate_camera_head_up", "main"] == 1
    assert metrics["foveate_worker_resident_bytes", "tracking/main"] > 1e7
    assert metrics["foveate_events_total", "acquired", "main"] >= 1
    assert ("foveate_camera_head_up", "door") not in metrics

    camera.stage(port="unplugged")
    sick = wait_for(lambda: b"head" in (reply := console.get("/healthz")).body and reply, "the head's loss")
    assert sick.status == 503
    assert "the head of camera main is not connected" in sick.json["troubles"]
    camera.stage(port="plugged")
    wait_for(lambda: console.get("/healthz").status == 200, "the head's return")


def test_downloads(console):
    recording = console.get("/api/recording?minutes=1&camera=door")
    assert recording.status == 200, recording.body
    assert recording.headers.get_filename().endswith(".mcap")
    topics = {channel.topic for _, channel, _ in make_reader(io.BytesIO(recording.body)).iter_messages()}
    assert {topic.strip("/") for topic in topics if topic.startswith("track")} == {"track/door"}
    report = console.get("/api/report?minutes=1")
    assert report.status == 200, report.body
    assert report.body.lower().startswith(b"<!doctype html")


@pytest.mark.parametrize(
    ("path", "body", "status", "complaint"),
    [
        ("cameras/main/move", {"pan": 2}, 400, "<= 1"),
        ("cameras/main/move", {"pann": 1}, 400, "pann"),
        ("cameras/main/move", "pan=1", 400, "JSON"),
        ("cameras/main/move", b'{"camera": "\xff"}', 400, "JSON"),
        ("cameras/main/stop", {"camera": "door"}, 400, "another camera"),
        ("cameras/main/follow", {"track": 2**70}, 400, "too large"),
        ("cameras/main/follow", {"tracks": [998, 999]}, 409, "no track 998"),
        ("cameras/main/follow", {"tracks": []}, 400, "tracks"),
        ("cameras/main/follow", {"track": 1, "tracks": [2]}, 400, "give tracks alone"),
        ("cameras/main/follow", {"track": 999}, 409, "no track 999"),
        ("cameras/door/home", {}, 409, "no head"),
        ("cameras/attic/home", {}, 404, "main, door"),
        ("adjust", {"settings": {"cameras.main.source": "x"}}, 400, "cannot be changed"),
        ("adjust", '{"settings": {"a": ' + "[" * 9000 + "]" * 9000 + "}}", 400, "JSON|deep"),
        ("report?minutes=61", None, 400, "1 to 60"),
        ("cameras/main/picture.jpg?width=wide", None, 400, "whole number"),
        ("cameras/main/pause", None, 405, "Not Allowed"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_request_is_told_why(console, path, body, status, complaint):
    reply = console.call("GET" if body is None else "POST", f"/api/{path}", body)
    assert reply.status == status
    assert any(words in reply.json["error"] for words in complaint.split("|"))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://other.example"}, 403),
        ({"Host": "other.example"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Authorization": None}, 401),
        ({"Authorization": f"Bearer {TOKEN[:-1]}"}, 401),
    ],
)
def test_strangers_can_neither_steer_nor_watch(console, headers, status):
    assert console.post("/api/cameras/main/pause", **headers).status == status
    assert console.get("/api/cameras/main/live", **UPGRADE, **headers).status == status
    for path in "/api/cameras/main/picture.jpg", "/api/status", "/api/events", "/api/recording", "/metrics":
        assert console.get(path, **headers).status == status


def test_an_oversized_body_is_refused_whether_or_not_it_is_announced(console):
    body = b" " * 65_537
    assert console.post("/api/reload", body).status == 413
    assert console.post("/api/reload", iter([body])).status == 413
    assert console.post("/api/reload", body[1:]).status == 200


def test_the_token_shows_neither_in_the_status_nor_in_the_log(console):
    assert TOKEN.encode() not in console.get("/api/status").body
    host, port = console.host.split(":")
    with socket.create_connection((host, int(port))) as line:
        line.sendall(f"GET / HTTP/1.1\r\nAuthorization : Bearer {TOKEN}\r\n\r\n".encode())
        assert b" 400 " in line.recv(100)
    assert TOKEN not in console.daemon.output


def test_a_busy_port_is_waited_for_and_changes_outlast_a_restart(clip, runtime):
    name = "cameras.main.tracking.choose"
    config = clip.with_name("busy.toml")
    config.write_text(f'[console]\ntoken_required = true\n[cameras.main]\nsource = "{clip}"\nloop = true\n')
    other = socket.create_server(("127.0.0.1", 0))
    arguments = ("run", config, "--console-port", other.getsockname()[1])
    with other, Daemon(*arguments) as daemon:
        daemon.wait(Event, lambda event: "already in use" in event.reason)
        daemon.next(Tracks, timeout_s=150)
        other.close()
        token = (paths.state_dir() / "console-token").read_text().strip()
        console = Console(daemon, token)
        assert console.get("/api/status", Authorization=None).status == 401
        assert console.post("/api/adjust", {"settings": {name: "first"}}).status == 200
        assert daemon.workers()["console"]["restarts"] == 0
        assert daemon.output.count("already in use") == 1
        wait_for(lambda: console.url in daemon.output, "the address in the log")
    with Daemon(*arguments) as daemon:
        assert Console(daemon, token).get("/api/status").json["overrides"] == {name: "first"}
