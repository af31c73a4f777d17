"""Clips of a file that is played as a camera, in virtual time. Card n is due at n tenths of a second."""

import threading
from contextlib import closing, contextmanager

import av
import numpy as np
import pytest

from foveate.bus.messages import Visit
from foveate.clips import encoder, mp4, recorder
from foveate.clips.files import parts_in
from foveate.clips.header import plays_in_browsers
from foveate.clips.recorder import ClipRecorder
from foveate.clips.settings import ClipSettings
from foveate.video.files.playback import Playback
from foveate.video.settings import VideoSettings
from support.clips import FPS, S, numbers, visit_id
from support.video import card, write_clip

A = visit_id(1)
B_FRAMES = {"preset": "medium", "tune": "psnr", "bf": "3"}


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(recorder, "_CLOSE_S", 60)
    monkeypatch.setattr(encoder, "_WAITING_FRAMES", 1000)


class Capture:
    def __init__(self, path, video, settings):
        self.now_ns, self.frames, self.events, self.folder = 0, 0, [], path.parent / "clips" / "door"
        self.feed = Playback(str(path), video, loop=True, now_ns=lambda: self.now_ns)
        self.recorder = ClipRecorder(self.folder, self.feed, settings, lambda: self.now_ns)

    def run_to(self, second, patient=True):
        """A `patient` run lets the other threads keep up, as they would in real time."""
        while self.now_ns < second * S:
            self.now_ns += round(self.feed.sleep_s() * S)
            if captured := self.feed.read():
                self.frames += 1
                self.recorder.on_frame(captured)
            self.events += filter(None, [self.recorder.poll()])
            for thread in (self.recorder._encoder._thread, self.recorder._thread) if patient else ():
                thread.submit(lambda: None).result(60)

    def announce(self, phase, start_s, end_s):
        times = {"start_ns": start_s * S, "end_ns": end_s * S, "start_wall_ns": 0, "end_wall_ns": 0}
        self.recorder.on_visit(Visit(id=A, phase=phase, track=1, **times))


@contextmanager
def capturing(path, video=None, **settings):
    capture = Capture(
        path, video or VideoSettings(), ClipSettings(save=True, before_s=2, after_s=1, **settings)
    )
    with closing(capture.feed), closing(capture.recorder):
        yield capture


def film(path, codec="libx264", turns=0, count=100, **options):
    cards = [np.ascontiguousarray(np.rot90(card(number, 96, 48), turns)) for number in range(count)]
    return write_clip(path, cards, codec, fps=FPS, **options)


def one_visit(path, video=None):
    with capturing(path, video) as capture:
        capture.run_to(6)
        capture.announce("started", 5, 6)
        capture.run_to(7)
        capture.announce("ended", 5, 7)
        capture.run_to(9)
    (clip,) = parts_in(capture.folder, A)
    assert not capture.events
    return clip


@pytest.mark.parametrize(
    ("name", "codec", "options", "stored"),
    [
        ("b.mp4", "libx264", B_FRAMES, "h264"),
        ("b.ts", "libx264", B_FRAMES, "h264"),
        ("b.mkv", "libx265", {}, "hevc"),
        ("b.avi", "libx264", B_FRAMES, "h264"),
        ("bare.h264", "libx264", {}, "h264"),
        ("old.avi", "mpeg4", {}, "mpeg4"),
        ("raw.nut", "rawvideo", {"pix_fmt": "yuyv422"}, "h264"),
    ],
)
def test_any_source_gives_a_clip_from_before_the_visit_to_after_it(tmp_path, name, codec, options, stored):
    clip = one_visit(film(tmp_path / name, codec, g="10", **options))
    cards = numbers(clip)
    assert (
        cards[0] <= 33 and cards[-1] in range(79, 90) and cards[:45] == list(range(cards[0], cards[0] + 45))
    )
    with av.open(clip) as container:
        assert container.streams.video[0].codec_context.name == stored
    assert plays_in_browsers(clip) == (stored == "h264")


@pytest.mark.parametrize("codec", ["libx264", "rawvideo"])
def test_a_camera_on_its_side_gives_an_upright_clip(tmp_path, codec):
    clip = one_visit(film(tmp_path / "side.nut", codec, turns=1, g="10"), VideoSettings(rotate=90))
    assert set(numbers(clip)) >= set(range(30, 80))


def test_narrow_pixels_keep_their_shape(tmp_path):
    with av.open(one_visit(film(tmp_path / "a.mp4", g="10"), VideoSettings(pixel_aspect=2))) as container:
        assert container.streams.video[0].sample_aspect_ratio == 2


def test_a_visit_whose_end_is_never_announced_is_cut_at_the_limit_across_a_looping_file(tmp_path):
    with capturing(film(tmp_path / "short.mp4", count=20, **B_FRAMES), max_minutes=0.1) as capture:
        capture.announce("started", 0, 0)
        capture.run_to(9)
        (clip,) = parts_in(capture.folder, A)
        assert numbers(clip)[:55] == ([*range(20)] * 3)[:55] and len(numbers(clip)) < 66
        assert not capture.recorder.visits


def test_after_a_restart_an_open_visit_goes_on_in_its_next_part(tmp_path):
    with capturing(source := film(tmp_path / "a.mp4", g="10")) as killed:
        killed.announce("started", 0, 0)
        killed.run_to(2)
    with capturing(source) as capture:
        capture.recorder.resume(killed.recorder.visits)
        capture.run_to(2)
        capture.announce("ended", 0, 2)
        capture.run_to(5)
    assert [len(numbers(part)) // FPS for part in parts_in(capture.folder, A)] == [2, 3]


def test_a_stalled_disk_holds_up_no_frame_and_is_reported_until_it_is_back(tmp_path, monkeypatch):
    stalled, back, pwrite = threading.Event(), threading.Event(), mp4.os.pwrite

    def stall(*arguments):
        stalled.set()
        back.wait(60)
        return pwrite(*arguments)

    monkeypatch.setattr(mp4.os, "pwrite", stall)
    with capturing(film(tmp_path / "a.mp4", g="10")) as capture:
        capture.run_to(2)
        capture.announce("started", 2, 2)
        capture.run_to(3, patient=False)
        assert stalled.wait(60)
        capture.run_to(9, patient=False)
        assert capture.frames >= 90 and "the disk has stalled" in capture.events[0].reason
        back.set()
        capture.run_to(9.8)
        assert [event.event for event in capture.events] == ["fault", "recovered"]
    assert numbers(parts_in(capture.folder, A)[0])[:95] == list(range(95))


def test_someone_who_kept_still_for_longer_than_the_limit_gets_a_clip_once_they_move(tmp_path):
    with capturing(film(tmp_path / "a.mp4", count=20, g="10"), max_minutes=0.2) as capture:
        capture.run_to(30)
        capture.announce("started", 0, 30)
        capture.run_to(33)
    assert not capture.events and len(numbers(*parts_in(capture.folder, A))) > 10 * FPS
