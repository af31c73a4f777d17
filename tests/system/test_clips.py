"""Clips of real streams and of the whole daemon, played in FFmpeg and in Chromium."""

import base64
import json
import time
from contextlib import closing, suppress

import av
import cv2
import numpy as np
import psutil

from foveate import paths
from foveate.bus.client import ask
from foveate.bus.messages import Visit
from foveate.bus.requests import Reload
from foveate.clips.files import clips_of, parts_in, picture_of
from foveate.clips.settings import ClipSettings
from foveate.clips.writer import ClipWriter
from foveate.video.frame import Frame
from support.clips import numbers, shown, visit_id
from support.console import Console
from support.daemon import Daemon, alive, foveate
from support.streams import RtspServer, Sender, watching
from support.video import number_in
from support.waiting import wait_for

TOKEN = "correct-horse-battery"
_SHOW = """async ([address, times, within]) => {
    const video = document.body.appendChild(document.createElement("video"));
    const next = (event) => new Promise((done, fail) => {
        video.addEventListener(event, done, {once: true});
        video.onerror = () => fail(new Error(video.error.message));
    });
    const shown = () => {
        try {
            return new VideoFrame(video);
        } catch (error) {
            if (error.name !== "InvalidStateError") throw error;
        }
    };
    Object.assign(video, {muted: true, src: address});
    await next("loadeddata");
    const pictures = [];
    for (const time of times) {
        video.currentTime = time;
        await next("seeked");
        // The event can come before the picture does, while the element holds the last one, or none.
        let frame = shown(), tries = 0;
        while (!frame || Math.abs(time - frame.timestamp / 1e6) > within) {
            if (++tries > 2000) throw new Error(`at ${time} s it shows ${frame?.timestamp} µs`);
            frame?.close();
            await new Promise((done) => setTimeout(done, 10));
            frame = shown();
        }
        const canvas = Object.assign(document.createElement("canvas"), {width: 192, height: 108});
        canvas.getContext("2d").drawImage(frame, 0, 0, 192, 108);
        frame.close();
        pictures.push(canvas.toDataURL().split(",")[1]);
    }
    Object.assign(video, {currentTime: 0, playbackRate: 8});
    await Promise.all([next("ended"), video.play()]);
    return pictures;
}"""


def in_chromium(browser, page, address, times_s, within_s=0.5):
    """Seek to each time and take a picture from within `within_s` of it, then play the clip through."""
    with closing(browser.new_page()) as tab:
        tab.goto(page)
        pngs = tab.evaluate(_SHOW, [address, times_s, within_s])
    return [cv2.imdecode(np.frombuffer(base64.b64decode(png), np.uint8), cv2.IMREAD_COLOR) for png in pngs]


def as_data(clip):
    return f"data:video/mp4;base64,{base64.b64encode(clip).decode()}"


def test_a_stream_that_changes_size_and_reconnects_plays_while_open_and_when_finished(browser, tmp_path):
    options = {"preset": "medium", "tune": "psnr", "bf": "2", "rc-lookahead": "2"}  # With B-frames.
    folder, visit = tmp_path / "clips" / "door", visit_id(1)
    with RtspServer(tmp_path) as server, watching(server.url("door")) as watcher:
        watcher.stream.packets.keep(600)
        with Sender(server.url("door"), **options) as sender:
            watcher.frames(10)
            sender.size = (320, 240)
            watcher.until(lambda: watcher.captured[-1].frame.width == 320)
            watcher.frames(15)
        watcher.until(lambda: watcher.stream.state == "connecting")
        with Sender(server.url("door"), **options):
            watcher.frames(40)
        writer = ClipWriter(folder, watcher.stream.packets, ClipSettings(save=True))
        writer.record(visit, 0, now_ns := time.monotonic_ns())
        writer.write(now_ns)
    (clip,) = parts_in(folder, visit)
    unfinished = clip.read_bytes()
    writer.close(now_ns)
    assert set(numbers(clip)) >= {number_in(captured.frame) for captured in watcher.captured[:-5]}
    pictures = shown(clip)
    packets = watcher.stream.packets.read(0)
    rejoined = sum(packet.stream is not packets[-1].stream for packet in packets)
    probes = [pictures[n] for n in (2, rejoined - 2, rejoined + 3, rejoined + 12)]
    for stored in unfinished, clip.read_bytes():
        images = in_chromium(browser, "about:blank", as_data(stored), [t + 0.005 for t, _ in probes], 0.02)
        assert [number_in(Frame.from_bgr(image)) for image in images] == [card for _, card in probes]


def test_a_visit_gets_its_picture_and_a_clip_from_before_it_which_outlasts_a_kill(
    browser, runtime, footage, yunet, tmp_path
):
    source = footage / "clips/one-by-one-person-detection.mp4"
    (config := tmp_path / "foveate.toml").write_text(
        f"console.token = '{TOKEN}'\n[cameras.door]\nsource = '{source}'\n"
        "pictures.save = true\nclips.save = true"
    )
    with Daemon("run", config, "--console-port", "0") as daemon:
        capture = daemon.running("capture/door")["pid"]
        visit, console, state_dir = daemon.wait(Visit), Console(daemon, TOKEN), paths.state_dir()
        picture = wait_for(lambda: picture_of(state_dir, "door", visit.id))
        row = wait_for(lambda: [row for row in console.get("/api/visits?signed=1").json if row["clip"]])[-1]
        assert console.get(row["picture"], Authorization=None).body[:2] == b"\xff\xd8"
        (clip,) = clips_of(state_dir, "door", visit.id)
        config.write_text(f"{config.read_text()}\nclips.max_mb = 100")
        ask(Reload())
        wait_for(lambda: duration_s(clip) > 8.5)
        assert daemon.workers()["capture/door"]["pid"] == capture, "the reload restarted nothing"
        empty, entered = in_chromium(browser, console.url, row["clip"], [0.05, 8])
        processes = daemon.descendants()
        stored_s = duration_s(clip)
        for process in daemon.process, *processes:
            with suppress(psutil.NoSuchProcess):  # Most die with the supervisor.
                process.kill()
        wait_for(lambda: not alive(processes))
    with av.open(source) as film:
        room = next(film.decode(video=0)).to_ndarray(width=192, height=108, format="bgr24")
    assert changed_share(empty, room) < 0.002 and changed_share(entered, room) > 0.01
    with av.open(clip) as killed:
        assert max(picture.time for picture in killed.decode(video=0)) > stored_s - 1
    assert len(in_chromium(browser, "about:blank", as_data(clip.read_bytes()), [1])) == 1
    listed = json.loads(foveate("visits", "--json").stdout)[0]
    assert (listed["picture"], listed["clip"]) == (str(picture), str(clip))


def duration_s(clip):
    with av.open(clip) as container:
        return container.duration / av.time_base


def changed_share(image, before):
    return (cv2.absdiff(image, before).max(axis=2) > 50).mean()
