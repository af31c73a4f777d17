"""A real daemon pushes two cameras' programs to mediamtx, which dies and returns."""

from contextlib import ExitStack, suppress
from itertools import islice, pairwise
from types import SimpleNamespace

import psutil
import pytest
from av.video.reformatter import ColorRange

from foveate.bus.messages import Event, FrameNotice, Health, Tracks
from foveate.video.frame import Frame
from support.daemon import Daemon, fresh_places
from support.program import StreamingServer, playing
from support.video import card, colour_error, number_in, write_clip
from support.waiting import wait_for

FPS, KEY = 10, "open-sesame"
CONFIG = """
[cameras.crop]
source = "cards.mp4"
loop = true
ptz = "digital?width=160"
program = {{ url = "{rtsp}", stream_key = "{key}" }}
[cameras.fixed]
source = "full-range.mp4"
loop = true
program = {{ url = "{rtmp}/{key}", size = "480x270", bit_rate_kbps = 800 }}
"""


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("push")
    cards = [card(number, 320, 180) for number in range(100)]
    write_clip(folder / "cards.mp4", cards, fps=FPS, colours="bt709")
    write_clip(folder / "full-range.mp4", cards, fps=FPS, colours="bt601-full")
    server = StreamingServer(folder)
    config = CONFIG.format(rtsp=server.url("crop"), rtmp=server.url("fixed", "rtmp"), key=KEY)
    (folder / "foveate.toml").write_text(config)
    topics = [b"frame/", b"track/", b"event/", b"health/"]
    with fresh_places(), ExitStack() as serving:
        serving.enter_context(server)
        with Daemon("run", folder / "foveate.toml", topics=topics) as daemon:
            yield SimpleNamespace(daemon=daemon, server=server, serving=serving)
            assert daemon.interrupt() == 0 and "Traceback" not in daemon.output and KEY not in daemon.output


def number_of(picture):
    return number_in(Frame.from_bgr(picture.to_ndarray(format="bgr24")))


def unbroken_run(pictures, count):
    """A loaded machine may lose frames, so this waits for a run that has lost none."""

    def run():
        found = list(islice(pictures, count))
        return {b - a for a, b in pairwise(map(number_of, found))} == {1} and found

    return wait_for(run, "frames without a gap", 120)


@pytest.mark.parametrize(("camera", "scheme", "size"), [("crop", "rtsp", 160), ("fixed", "rtmp", 480)])
def test_ffmpeg_plays_every_frame_at_its_time_and_in_its_colours(rig, camera, scheme, size):
    with playing(rig.server.url(f"{camera}/{KEY}", scheme)) as pictures:
        next(pictures)  # FFmpeg gives an RTSP stream's first picture no time.
        run = unbroken_run(pictures, 16)
    assert run[-1].time - run[0].time == pytest.approx(15 / FPS, rel=0.2)
    assert all(earlier.pts < later.pts for earlier, later in pairwise(run))
    assert sum(picture.key_frame for picture in run) in (1, 2)
    assert (run[0].width, run[0].format.name) == (size, "yuv420p") and run[0].color_range != ColorRange.JPEG
    assert colour_error(run[-1].to_ndarray(format="bgr24")) <= 8


def test_a_source_that_stalls_is_bridged_with_its_last_picture(rig):
    def repeats():
        with suppress(psutil.NoSuchProcess):
            psutil.Process(rig.daemon.running("reframe/crop")["pid"]).suspend()  # Its watchdog ends that.
        return any(earlier == later for earlier, later in pairwise(map(number_of, islice(pictures, 50))))

    with playing(rig.server.url(f"crop/{KEY}")) as pictures:
        unbroken_run(pictures, 3)
        wait_for(repeats, "a repeated picture", 120)
        unbroken_run(pictures, 3)


def test_a_dead_server_is_one_fault_and_one_recovery_while_tracking_goes_on(rig):
    daemon = rig.daemon

    def events(camera):
        return [e.event for e in daemon.seen(Event, lambda e: (e.cause, e.sender) == ("program", camera))]

    def both_last(event):
        return all(events(camera)[-1:] == [event] for camera in ("crop", "fixed"))

    rig.serving.close()
    wait_for(lambda: both_last("fault"), "both faults", 120)
    daemon.next(Health, lambda health: health.sender == "reframe/crop" and not health.rate_hz)

    def every_frame_is_tracked():
        start = len(daemon.messages)
        first = daemon.wait(FrameNotice, lambda notice: notice.sender == "crop", start).frame
        daemon.wait(Tracks, lambda tracks: tracks.sender == "crop" and tracks.frame >= first + 15, start)
        tracked = [
            tracks.frame for tracks in daemon.seen(Tracks, lambda tracks: tracks.sender == "crop", start)
        ]
        return [frame for frame in tracked if first <= frame <= first + 15] == list(range(first, first + 16))

    wait_for(every_frame_is_tracked, "tracking that spans an attempt to connect", 120)
    status = daemon.status()
    rig.serving.enter_context(rig.server)
    for camera in ("crop", "fixed"):
        with playing(rig.server.url(f"{camera}/{KEY}")) as pictures:
            assert next(pictures).key_frame
    wait_for(lambda: both_last("recovered"), "both recoveries", 120)
    for camera in ("crop", "fixed"):
        assert all(earlier != later for earlier, later in pairwise(events(camera)))
        assert daemon.workers()[f"program/{camera}"]["restarts"] == 0

    assert f"does not reach {rig.server.url('***')}" in str(status["troubles"])
    assert KEY not in repr((status, daemon.messages, [each.cmdline() for each in daemon.descendants()]))
