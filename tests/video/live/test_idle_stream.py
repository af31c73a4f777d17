"""Idling on a real RTSP server."""

import itertools

import pytest

from support.streams import FPS, Relay, RtspServer, Sender, serving, watching
from support.video import still_scene


class StillSender(Sender):
    def _pictures(self):
        images = itertools.cycle(still_scene(10, size=self.size))
        return ((number, next(images)) for number, _ in super()._pictures())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with RtspServer(tmp_path_factory.mktemp("rtsp")) as server:
        yield server


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr("foveate.video.idle._AWAKE_NS", 100_000_000)


def await_idle(watcher):
    """Three idle frames in a row."""
    first = len(watcher.captured)
    watcher.stream.allow_idle(True)
    watcher.until(lambda: len(watcher.captured) >= first + 3 and all(c.idle_s for c in watcher.captured[-3:]))


@pytest.mark.parametrize(
    ("codec", "settings"), [("libx265", {}), ("libx264", {"tune": "psnr", "bf": "2", "threads": "1"})]
)
def test_a_still_stream_gives_its_keyframes_and_every_frame_again_when_they_are_wanted(
    server, codec, settings
):
    with StillSender(server.url("cam"), codec, **settings), watching(server.url("cam")) as watcher:
        await_idle(watcher)
        before, last = watcher.captured[-2:]
        assert (last.number - before.number) % 10 == 0
        watcher.stream.allow_idle(False)
        watcher.until(lambda: watcher.captured[-1].number == watcher.captured[-2].number + 1)
    assert "damaged" not in watcher.stream.drops
    assert not watcher.captured[-1].idle_s
    times_ns = [each.t_ns for each in watcher.captured]
    assert times_ns == sorted(times_ns)


def test_long_waits_for_a_keyframe_are_no_stall_but_silence_is_and_a_new_connection_idles_again(server):
    relay = Relay(server.port)
    with (
        StillSender(server.url("cam"), g=str(FPS + 5)),
        serving(relay) as port,
        watching(f"rtsp://127.0.0.1:{port}/cam", timeout_s=2) as watcher,
    ):
        await_idle(watcher)
        assert not watcher.stream.events
        relay.open.clear()
        watcher.told("fault no video")
        watcher.until(lambda: watcher.stream.state == "connecting")
        assert not watcher.stream.idle
        relay.open.set()
        watcher.told("recovered")
        watcher.until(lambda: watcher.stream.idle)
