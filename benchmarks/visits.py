"""The store with a million visits. With `--crowds`, labelled footage; with `--live`, also over RTSP."""

import asyncio
import json
import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from random import Random
from statistics import median
from unittest import mock

import av
from aiohttp.test_utils import TestClient, TestServer

from foveate import paths
from foveate.bus.messages import PathPoint, Tracks
from foveate.console.auth import Auth
from foveate.console.server import create_app
from foveate.console.settings import ConsoleSettings
from foveate.visits.ids import start_ms_of
from foveate.visits.search import VisitFilter, VisitSearch
from foveate.visits.store import VisitStore
from support.daemon import Daemon, foveate, fresh_places
from support.streams import RtspServer, Sender
from support.track_command import timed_images
from support.visits import visit

COUNT, DAYS = 1_000_000, 89
EVERY = VisitFilter()
LABELLED = (6, 19), (23, 44), (51, 69), (75, 86), (93, 119), (124, 136)
CROWDS = {"PETS09-S2L1": 19, "TUD-Stadtmitte": 10, "ETH-Sunnyday": 30, "MOT16-09": 25}
LIVE = {"clips/one-by-one-person-detection.mp4": (10, 1394), "crowds/PETS09-S2L1/video.mp4": (7, 795)}
"""Frames a second, and frames."""


def timed(name, action):
    times = []
    for _ in range(3):
        start_s = time.perf_counter()
        found = action()
        times.append(time.perf_counter() - start_s)
    print(f"{name:58}{1000 * median(times):6.0f} ms, {found} visits", flush=True)


def fill(first_s, numbers):
    chance, path = Random(0), [PathPoint(n / 2, 0.123, 0.456) for n in range(20)]
    with closing(VisitStore(paths.state_dir(), "door")) as store:
        for first in numbers[::10_000]:
            batch = [
                visit(first_s + n * DAYS * 86_400 / COUNT, chance.uniform(2, 60), f"cam{n % 8}", n, porch=3.5)
                for n in range(first, first + 10_000)
            ]
            for each in batch:
                each.path = path
            store.write(batch)


def get(address):
    async def fetch():
        app = create_app(Auth(ConsoleSettings(), None), mock.MagicMock(), mock.MagicMock())
        async with TestClient(TestServer(app)) as client:
            return len(await (await client.get(address)).json())

    return asyncio.run(fetch())


def store():
    first_s, search = time.time() - DAYS * 86_400, VisitSearch(paths.state_dir())
    fill(first_s, range(10_000))
    timed("/api/visits, first page of 10,000", lambda: get("/api/visits"))
    fill(first_s, range(10_000, COUNT))
    print(f"{COUNT:,} visits take {sum(f.stat().st_size for f in paths.state_dir().rglob('*')) / 1e6:.0f} MB")
    since_s = round(first_s + 80 * 86_400)
    hours = VisitFilter(since_s * 1000, (since_s + 7200) * 1000)
    typed = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(since_s))
    timed("two hours", lambda: len([*search.all(hours)]))
    timed(
        "two hours, /api/visits",
        lambda: get(f"/api/visits?since={since_s}&until={since_s + 7200}&limit=1000"),
    )
    timed(
        "two hours, `foveate visits --json` with its start-up",
        lambda: len(json.loads(foveate("visits", "--json", "--since", typed, "--until", "+2h").stdout)),
    )
    timed("the first page of all, and their count", lambda: search.page(EVERY, 100) and search.count(EVERY))
    timed("/api/visits, first page", lambda: get("/api/visits"))
    timed("a zone that nobody entered", lambda: len(search.page(VisitFilter(zone="attic"), 100)))
    with closing(VisitStore(paths.state_dir(), "door")) as writer:
        writer.write([visit(first_s, 85 * 86_400)])
    timed("two hours, with one visit of 85 days stored", lambda: len([*search.all(hours)]))


class FileSender(Sender):
    """It holds the first picture until `play` is set."""

    def __init__(self, url, path, fps, frames):
        with av.open(path) as file:
            super().__init__(url, size=(file.streams.video[0].width, file.streams.video[0].height))
        self._images, self._fps = timed_images(path, range(frames)), fps
        self.play, self.started_s = False, None

    def _pictures(self):
        image, _ = next(self._images)
        start_s, count = time.monotonic(), 0
        while image is not None and not self._stopping.wait(start_s + count / self._fps - time.monotonic()):
            yield round(count * 30 / self._fps), image
            count += 1
            if self.play:
                self.started_s = self.started_s or time.time()
                image, _ = next(self._images, (None, 0))


def live(name, fps, frames):
    with tempfile.TemporaryDirectory() as folder, RtspServer(Path(folder)) as server:
        sender = FileSender(server.url("cam"), Path(os.environ["FOVEATE_FOOTAGE"], name), fps, frames)
        with sender, Daemon("run", "--source", server.url("cam")) as daemon:
            daemon.wait(Tracks)
            sender.play = True
            sender.join()
    found = VisitSearch(paths.state_dir()).all(VisitFilter())
    starts = ((start_ms_of(each.id) / 1000 - sender.started_s, each.seconds) for each in found)
    spans = [(round(start_s, 1), round(start_s + seconds, 1)) for start_s, seconds in starts]
    print(f"{name}: {len(spans)} visits, {spans}")
    if "one-by-one" in name and len(spans) == len(LABELLED):
        errors = (
            abs(a - b) for pair in zip(spans, LABELLED, strict=True) for a, b in zip(*pair, strict=True)
        )
        print(f"  the worst end is {max(errors):.1f} s from its label")


def crowds():
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "visits.csv")
        for name, labelled in CROWDS.items():
            video = Path(os.environ["FOVEATE_FOOTAGE"], "crowds", name, "video.mp4")
            foveate("track", video, "--visits", table).check_returncode()
            found = len(table.read_text().splitlines()) - 1
            print(f"{name}: {found} visits of {labelled} labelled, {found / labelled - 1:+.0%}", flush=True)


if __name__ == "__main__":
    if "--crowds" in sys.argv:
        crowds()
    elif "--live" in sys.argv:
        for name, (fps, frames) in LIVE.items():
            with fresh_places():
                live(name, fps, frames)
    else:
        with fresh_places():
            store()
