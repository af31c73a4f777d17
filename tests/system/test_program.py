"""One real daemon serves two cameras' programs from its console, and pushes them to a mediamtx that dies."""

import http.client
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import islice, pairwise

import av
import psutil
import pytest
from av.video.reformatter import ColorRange

import foveate
from foveate.bus import requests
from foveate.bus.client import ask
from foveate.bus.messages import Event, FrameNotice, Health, Tracks
from foveate.clips.links import program_url
from foveate.daemon.shared_memory import name_prefix
from foveate.video.frame import Frame
from support.console import Console
from support.daemon import Daemon, fresh_places
from support.program import StreamingServer, opened
from support.video import card, colour_error, number_in, write_clip
from support.waiting import wait_for

FPS, KEY, TOKEN = 10, "open-sesame", "a-token-of-enough-characters"
CAMERAS = "crop", "fixed"
CONFIG = """
[console]
token = "{token}"
[cameras.crop]
source = "cards.mp4"
loop = true
ptz = "digital?width=160"
program = {{ {crop} }}
[cameras.fixed]
source = "full-range.mp4"
loop = true
program = {{ {fixed} }}
"""


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    cards = [card(number, 320, 180) for number in range(100)]
    write_clip(folder / "cards.mp4", cards, fps=FPS, colours="bt709")
    write_clip(folder / "full-range.mp4", cards, fps=FPS, colours="bt601-full")
    (config := folder / "foveate.toml").write_text(CONFIG.format(token=TOKEN, crop="", fixed=""))
    topics = [b"frame/", b"track/", b"event/", b"health/"]
    with fresh_places(), Daemon("run", config, "--console-port", 0, topics=topics) as daemon:
        console = Console(daemon, TOKEN)
        console.config = config
        daemon.running("recorder")
        daemon.wait(Tracks)
        rests(daemon)
        console.rings_before_use = rings_of_cropper(daemon)
        yield console
        assert daemon.interrupt() == 0 and not daemon.leftovers()
        assert not any(word in daemon.output for word in ("Traceback", KEY, "key="))


@contextmanager
def reloaded(console, **programs):
    def reload(crop="", fixed=""):
        console.config.write_text(CONFIG.format(token=TOKEN, crop=crop, fixed=fixed))
        ask(requests.Reload(), timeout_s=60)

    try:
        reload(**programs)
        yield
    finally:
        reload()


def rests(daemon):
    daemon.next(Health, lambda health: health.sender == "reframe/crop" and not health.rate_hz)


def rings_of_cropper(daemon):
    maps = psutil.Process(daemon.running("reframe/crop")["pid"]).memory_maps()
    return [each.path for each in maps if name_prefix(daemon.folder) in each.path]


def link_to(console, camera):
    return f"http://{console.host}{console.get(f'/api/cameras/{camera}/program').json['url']}"


def played(url):
    """Its pictures without end. Like OBS, this connects again when a busy box has broken the stream off."""
    while True:
        with opened(url) as container, suppress(av.FFmpegError):
            yield from islice(container.decode(video=0), 1, None)  # Over RTSP the first one has no time.


def run_of(pictures, count, condition):
    """The first `count` pictures in a row that meet the condition. A busy box loses and delays some."""
    run = list(islice(pictures, count))

    def advance():
        run[:] = *run[1:], next(pictures)
        return condition(run) and run

    return wait_for(advance, f"pictures that are {condition.__name__}", 120)


def steps(run):
    numbers = [number_in(Frame.from_bgr(picture.to_ndarray(format="bgr24"))) for picture in run]
    return {later - earlier for earlier, later in pairwise(numbers)}


def unbroken(run):
    return steps(run) == {1}


def test_nothing_is_cropped_for_the_black_box_and_other_subscribers(console):
    assert not console.rings_before_use


def test_a_subscriber_takes_the_crop_and_gets_frame_after_frame_until_it_leaves(console):
    def numbered_in_a_row(run):
        return {later.frame - earlier.frame for earlier, later in pairwise(run)} == {1}

    with closing(foveate.subscribe("reframed", camera="crop", timeout_s=60)) as notices:
        run_of(notices, 6, numbered_in_a_row)
        wait_for(lambda: rings_of_cropper(console.daemon), "the cropper's rings")
    rests(console.daemon)


@pytest.mark.parametrize(("camera", "size"), [("crop", (160, 90)), ("fixed", (320, 180))])
def test_ffmpeg_plays_the_consoles_program_in_its_own_colours(console, camera, size):
    with closing(played(link_to(console, camera))) as pictures:
        image = run_of(pictures, 5, unbroken)[-1].to_ndarray(format="bgr24")
    assert image.shape[1::-1] == size and colour_error(image) <= 10
    rests(console.daemon)


def test_a_link_opens_its_own_program_and_nothing_else(console):
    key = link_to(console, "fixed").partition("?")[2]
    for path in (
        "cameras/fixed/program.mjpg",
        f"cameras/crop/program.mjpg?{key}",
        f"cameras/fixed/program?{key}",
        f"cameras/fixed/picture.jpg?{key}",
        f"status?{key}",
    ):
        assert console.get(f"/api/{path}", Authorization=None).status == 401
    assert console.post(f"/api/cameras/fixed/program.mjpg?{key}", {}, Authorization=None).status >= 400
    assert console.call("HEAD", f"/api/cameras/fixed/program.mjpg?{key}", Authorization=None).status == 200
    removed = console.get(program_url("removed", TOKEN), Authorization=None)
    assert removed.status == 404 and b"fixed" not in removed.body


def test_a_viewer_gets_a_reloaded_shape_while_another_reads_nothing(console):
    def upright(run):
        return (run[0].width, run[0].height) == (102, 180)

    with closing(http.client.HTTPConnection(console.host)) as idle:
        idle.request("GET", "/api/cameras/fixed/program.mjpg", headers=console.headers)
        with opened(link_to(console, "fixed")) as container, reloaded(console, fixed='aspect = "9:16"'):
            run_of(container.decode(video=0), 1, upright)


class TestPush:
    @pytest.fixture(scope="class")
    @staticmethod
    def server(console, tmp_path_factory):
        server = StreamingServer(tmp_path_factory.mktemp("server"))
        crop = f'url = "{server.url("crop")}", stream_key = "{KEY}"'
        fixed = f'url = "{server.url("fixed", "rtmp")}/{KEY}", size = "480x270", bit_rate_kbps = 800'
        with ExitStack() as server.serving:
            server.serving.enter_context(server)
            with reloaded(console, crop=crop, fixed=fixed):
                yield server

    @pytest.mark.parametrize(("camera", "scheme", "width"), [("crop", "rtsp", 160), ("fixed", "rtmp", 480)])
    def test_ffmpeg_plays_every_frame_at_its_time_and_in_its_colours(self, server, camera, scheme, width):
        def unbroken_and_on_time(run):
            periods = [(later.time - earlier.time) * FPS for earlier, later in pairwise(run)]
            return run[0].key_frame and all(0.6 < period < 1.4 for period in periods) and unbroken(run)

        with closing(played(server.url(f"{camera}/{KEY}", scheme))) as pictures:
            first, second, *_ = run_of(pictures, 5, unbroken_and_on_time)
        assert not second.key_frame
        assert (first.width, first.format.name) == (width, "yuv420p") and first.color_range != ColorRange.JPEG
        assert colour_error(second.to_ndarray(format="bgr24")) <= 8

    def test_a_source_that_stalls_is_bridged_with_its_last_picture(self, console, server):
        def repeated(run):
            """The worker's watchdog replaces it, and then the next one is frozen."""
            if steps(run) == {0}:
                return True
            if unbroken(run):
                with suppress(psutil.NoSuchProcess):
                    psutil.Process(console.daemon.running("reframe/crop")["pid"]).suspend()
            return False

        with closing(played(server.url(f"crop/{KEY}"))) as pictures:
            run_of(pictures, 2, unbroken)
            run_of(pictures, 2, repeated)
            run_of(pictures, 2, unbroken)

    def test_a_dead_server_is_one_fault_and_one_recovery_while_tracking_goes_on(self, console, server):
        daemon = console.daemon

        def events(camera):
            return [e.event for e in daemon.seen(Event, lambda e: (e.cause, e.sender) == ("program", camera))]

        def both_last(event):
            return all(events(camera)[-1:] == [event] for camera in CAMERAS)

        def every_frame_is_tracked():
            start = len(daemon.messages)
            first = daemon.wait(FrameNotice, lambda notice: notice.sender == "crop", start).frame
            wanted = range(first, first + FPS + 2)
            daemon.wait(Tracks, lambda tracks: tracks.sender == "crop" and tracks.frame >= wanted[-1], start)
            tracked = daemon.seen(Tracks, lambda tracks: tracks.sender == "crop", start)
            return set(wanted) <= {tracks.frame for tracks in tracked}

        for camera in CAMERAS:
            daemon.running(f"program/{camera}")
        server.serving.close()
        wait_for(lambda: both_last("fault"), "both faults", 120)
        wait_for(every_frame_is_tracked, "tracking that spans an attempt to connect", 120)
        rests(daemon)
        status = daemon.status()
        server.serving.enter_context(server)
        for camera in CAMERAS:
            with closing(played(server.url(f"{camera}/{KEY}"))) as pictures:
                run_of(pictures, 2, unbroken)
        wait_for(lambda: both_last("recovered"), "both recoveries", 120)
        for camera in CAMERAS:
            assert all(earlier != later for earlier, later in pairwise(events(camera)))
            assert daemon.workers()[f"program/{camera}"]["restarts"] == 0

        assert f"does not reach {server.url('***')}" in str(status["troubles"])
        assert KEY not in repr((status, daemon.messages))
        for process in daemon.descendants():
            with suppress(psutil.NoSuchProcess):
                assert KEY not in repr(process.cmdline())
