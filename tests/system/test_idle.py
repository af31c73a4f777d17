"""One daemon with `idle = "keyframes"`: an empty room with a digital crop, and a door that someone passes."""

import asyncio
import os
import signal
from contextlib import closing, suppress

import aiohttp
import pytest

from foveate import paths
from foveate.bus.client import ask
from foveate.bus.messages import Event, Tracks, Visit
from foveate.bus.requests import Move
from foveate.bus.sockets import Subscriber
from foveate.errors import FoveateError
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim
from foveate.sim.scenarios import scenario
from foveate.video.convert import to_bgr
from foveate.video.files.reader import VideoFile
from support.console import Console
from support.daemon import Daemon, foveate, fresh_places
from support.video import still_scene, write_clip
from support.waiting import wait_for

FPS = 15


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("idle")
    empty, walk = (SimulatedCamera(scenario(name, 1)) for name in ("empty", "walk"))
    nobody = [to_bgr(empty.shoot(0, Aim(view_deg=50)))] * 6 * FPS
    someone = [to_bgr(walk.shoot(2 + number / FPS, Aim(view_deg=50))) for number in range(4 * FPS)]
    door = write_clip(folder / "door.mp4", nobody + someone + nobody, fps=FPS, g=str(FPS))
    room = write_clip(folder / "room.mp4", still_scene(2 * FPS), fps=FPS, g=str(FPS // 2))
    (config := folder / "foveate.toml").write_text(
        f"""
        visits.hidden_s = 1
        [cameras.room]
        source = "{room}"
        ptz = "digital"
        loop = true
        video.idle = "keyframes"
        [cameras.door]
        source = "{door}"
        ptz = "none"
        loop = true
        video.idle = "keyframes"
        clips.save = true
        clips.before_s = 2
        clips.after_s = 0
        """
    )
    # To take `reframed`, as a subscriber to the whole bus does, would keep the room awake.
    topics = b"event/", b"health/", b"track/", b"visit/"
    with fresh_places(), Daemon("run", config, "--console-port", 0, topics=topics) as daemon:
        yield daemon


def await_frames(daemon, *, idle):
    daemon.next(Tracks, lambda tracks: tracks.sender == "room" and (tracks.idle_s > 0) == idle)


def test_idle_workers_are_no_trouble_and_the_console_still_has_a_picture(daemon):
    kinds = "capture", "tracking", "control"
    wait_for(
        lambda: all(daemon.workers().get(f"{kind}/room", {}).get("idle") for kind in kinds), "idling", 150
    )
    wait_for(lambda: daemon.status()["troubles"] == [], "the other workers to start", 150)
    assert ["capture/room", "idle"] in [line.split()[:3:2] for line in foveate("status").stdout.splitlines()]
    console = Console(daemon)
    assert console.get("/api/cameras/room/picture.jpg").status == 200
    assert console.get("/api/cameras/room").json["tracking"]


@pytest.mark.parametrize("topic", [b"frame/room/", b"reframed/"])
def test_a_subscriber_to_its_pictures_wakes_it(daemon, topic):
    await_frames(daemon, idle=True)
    with closing(Subscriber(daemon.folder, [topic])):
        await_frames(daemon, idle=False)


def test_a_viewer_of_the_live_picture_wakes_it(daemon):
    async def watch(url):
        async with aiohttp.ClientSession() as session, session.ws_connect(url):
            await asyncio.to_thread(await_frames, daemon, idle=False)

    await_frames(daemon, idle=True)
    asyncio.run(watch(f"{Console(daemon).url}api/cameras/room/live"))


def test_a_request_to_move_wakes_it(daemon):
    await_frames(daemon, idle=True)
    since = len(daemon.messages)
    ask(Move(camera="room", zoom=0.5))
    daemon.wait(Tracks, lambda tracks: tracks.sender == "room" and not tracks.idle_s, since, 60)


def test_someone_who_comes_makes_a_visit_whose_clip_begins_before_it(daemon):
    idle = daemon.wait(Tracks, lambda tracks: tracks.sender == "door" and tracks.idle_s)

    def visits():
        """A busy box may see only part of one, and the video then brings another."""
        return daemon.seen(Visit, lambda visit: visit.phase == "ended" and visit.start_ns > idle.t_ns)

    def frames(visit):
        with suppress(FoveateError), VideoFile(paths.state_dir() / f"clips/door/{visit.id}.mp4") as video:
            return sum(1 for _ in video)
        return 0

    wait_for(lambda: any(frames(each) >= 5 * FPS for each in visits()), "a clip longer than its visit", 150)


def test_nothing_has_counted_as_a_stall_but_a_frozen_worker_does(daemon):
    assert not daemon.seen(Event, lambda event: event.event in ("fault", "stall", "restart", "stopped"))
    await_frames(daemon, idle=True)
    os.kill(daemon.workers()["capture/room"]["pid"], signal.SIGSTOP)
    restart = daemon.wait(Event, lambda event: event.reason == "capture/room hung, and was killed")
    daemon.wait(Tracks, lambda tracks: tracks.sender == "room" and tracks.arrived_ns > restart.t_ns)
