"""The program at 720p30 through the digital crop: rate, delay, cost, and the return of a killed server."""

import tempfile
import time
from contextlib import ExitStack, contextmanager
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np

from foveate.bus import requests
from foveate.bus.client import ask
from foveate.bus.messages import Event, FrameNotice, Health, Tracks
from foveate.video.frame import Frame
from support.console import Console
from support.daemon import Daemon, fresh_places
from support.program import StreamingServer, opened
from support.video import card, number_in, write_clip

FPS, CARDS, MEASURED = 30, 90, 120
CONFIG = '[cameras.main]\nsource = "cards.mp4"\nloop = true\nptz = "digital"\n[cameras.main.program]\n'


@contextmanager
def usage(daemon):
    since = len(daemon.messages)
    yield
    for name in ("reframe/main", "program/main", "console"):
        if rows := [each for each in daemon.seen(Health, since=since) if each.sender == name]:
            cpu, delay_ms = np.median([(each.cpu, each.latency_ms or 0) for each in rows], axis=0)
            left = f", frames leave {delay_ms:.0f} ms after arriving" if name == "program/main" else ""
            print(f"    {name}: {cpu:.1%} of a core, {rows[-1].memory_mb:.0f} MB resident{left}", flush=True)


def play(daemon, name, url):
    """Packets are timed as the player gets them, which is after they left, and decoded later."""
    with opened(url) as container:
        packets = container.demux(video=0)
        lead = list(islice(packets, FPS))
        with usage(daemon):
            timed = [(packet, time.monotonic_ns()) for packet in islice(packets, MEASURED)]
            for packet in lead:
                packet.decode()
            arrivals, delays_ms = daemon.seen(FrameNotice), []
            for packet, got_ns in timed:
                (picture,) = packet.decode()
                number = number_in(Frame.from_bgr(picture.to_ndarray(width=192, height=144, format="bgr24")))
                times_ns = (each.t_ns for each in arrivals if each.frame % CARDS == number)
                delays_ms.append((got_ns - max(t_ns for t_ns in times_ns if t_ns < got_ns)) / 1e6)
            fps = (MEASURED - 1) * 1e9 / (timed[-1][1] - timed[0][1])
            median, worst = np.percentile(delays_ms, (50, 99))
            print(f"{name}: {fps:.1f} fps, at the player after {median:.0f} ms (99%: {worst:.0f})")


def kill_and_return(daemon, serving, server, url):
    since = len(daemon.messages)
    serving.close()
    daemon.wait(Event, lambda event: (event.event, event.cause) == ("fault", "program"), since)
    time.sleep(1.1)  # Just after an attempt, which is the worst moment.
    started_s = time.monotonic()
    serving.enter_context(server)
    with opened(url) as container:
        next(container.decode(video=0))
    back_s, frames = time.monotonic() - started_s, [each.frame for each in daemon.seen(Tracks, since=since)]
    skipped = sum(later - earlier - 1 for earlier, later in pairwise(frames))
    print(f"    back {back_s:.1f} s after the server restarts; tracking skipped {skipped} of {len(frames)}")


def main(folder):
    images = [cv2.resize(card(number, 320, 180), (1280, 720)) for number in range(CARDS)]
    write_clip(folder / "cards.mp4", images, fps=FPS, colours="bt709", b="6M")
    (config := folder / "foveate.toml").write_text(CONFIG)
    server, topics = StreamingServer(folder), [b"frame/", b"track/", b"event/", b"health/"]
    with (
        fresh_places(),
        ExitStack() as serving,
        Daemon("run", config, "--console-port", 0, topics=topics) as daemon,
    ):
        serving.enter_context(server)
        daemon.wait(Tracks)
        print("nobody takes it")
        with usage(daemon):
            time.sleep(4)
        play(daemon, "mjpg", f"http://{Console(daemon).host}/api/cameras/main/program.mjpg")
        for scheme in ("rtsp", "rtmp"):
            url = server.url(f"talk/{scheme}", scheme)
            config.write_text(f'{CONFIG}url = "{url}"')
            ask(requests.Reload(), timeout_s=30)
            play(daemon, scheme, url)
            kill_and_return(daemon, serving, server, url)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
