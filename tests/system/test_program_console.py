"""The program picture from the console of a real daemon, and what it costs while nobody takes it."""

import http.client
from contextlib import closing
from itertools import islice, pairwise

import av
import psutil
import pytest

import foveate
from foveate.bus import requests
from foveate.bus.client import ask
from foveate.bus.messages import Health, Tracks
from foveate.video.frame import Frame
from support.console import Console
from support.daemon import Daemon, fresh_places
from support.video import card, colour_error, number_in, write_clip
from support.waiting import wait_for

TOKEN = "a-token-of-enough-characters"
CONFIG = """
[console]
token = "{token}"
[cameras.program]
source = "cards.mp4"
loop = true
ptz = "digital?width=160"
[cameras.fixed]
source = "cards.mp4"
loop = true
program = {{ {fixed} }}
"""


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    write_clip(folder / "cards.mp4", [card(n, 320, 180) for n in range(100)], fps=10, colours="bt709")
    (config := folder / "foveate.toml").write_text(CONFIG.format(token=TOKEN, fixed=""))
    arguments = "run", config, "--console-port", 0
    with fresh_places(), Daemon(*arguments, topics=[b"track/", b"health/"]) as daemon:
        console = Console(daemon, TOKEN)
        console.config = config
        daemon.wait(Tracks)
        yield console
        assert daemon.interrupt() == 0 and "Traceback" not in daemon.output and not daemon.leftovers()


def player(console, camera):
    link = console.get(f"/api/cameras/{camera}/program").json["url"]
    return av.open(
        f"http://{console.host}{link}", options={"probesize": "32", "analyzeduration": "1"}, timeout=60
    )


def rests(console):
    return console.daemon.next(
        Health, lambda health: health.sender == "reframe/program" and not health.rate_hz
    )


def test_nothing_is_cropped_for_the_black_box_and_other_subscribers(console):
    rests(console)
    workers = console.daemon.workers()
    assert workers["recorder"]["state"] == "running" and "program/program" not in workers
    assert not any(
        "cv2" in each.path for each in psutil.Process(workers["reframe/program"]["pid"]).memory_maps()
    )


def test_a_subscriber_takes_the_crop_and_gets_frame_after_frame_until_it_leaves(console):
    with closing(foveate.subscribe("reframed", camera="program", timeout_s=60)) as notices:

        def unbroken():
            return {later.frame - earlier.frame for earlier, later in pairwise(islice(notices, 8))} == {1}

        wait_for(unbroken, "frames without a gap", 60)
    rests(console)


@pytest.mark.parametrize(("camera", "size"), [("program", (160, 90)), ("fixed", (320, 180))])
def test_ffmpeg_plays_the_program_in_its_own_colours(console, camera, size):
    with player(console, camera) as stream:
        images = (picture.to_ndarray(format="bgr24") for picture in stream.decode(video=0))

        def unbroken():
            numbers = [number_in(Frame.from_bgr(image)) for image in islice(images, 6)]
            return {later - earlier for earlier, later in pairwise(numbers)} == {1}

        wait_for(unbroken, "frames without a gap", 60)
        image = next(images)
    assert image.shape[1::-1] == size and colour_error(image) <= 10
    rests(console)


def test_it_needs_the_token_or_its_own_link(console):
    key = console.get("/api/cameras/fixed/program").json["url"].partition("?")[2]
    for path in (
        "fixed/program.mjpg",
        "fixed/program",
        f"program/program.mjpg?{key}",
        f"fixed/picture.jpg?{key}",
    ):
        assert console.get(f"/api/cameras/{path}", Authorization=None).status == 401
    assert console.get("/api/cameras/nobody/program.mjpg").status == 404
    assert console.call("HEAD", "/api/cameras/fixed/program.mjpg").status == 200


def test_a_viewer_gets_a_reloaded_shape_while_another_reads_nothing(console):
    with closing(http.client.HTTPConnection(console.host)) as idle, player(console, "fixed") as stream:
        idle.request("GET", "/api/cameras/fixed/program.mjpg", headers=console.headers)
        console.config.write_text(CONFIG.format(token=TOKEN, fixed='aspect = "9:16"'))
        ask(requests.Reload(), timeout_s=60)
        sizes = ((picture.width, picture.height) for picture in stream.decode(video=0))
        assert (102, 180) in islice(sizes, 600)
