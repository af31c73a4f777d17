"""Idling, through a file played in virtual time. Every frame must equal that of plain decoding."""

import numpy as np
import pytest

from foveate.video.files.playback import Playback
from foveate.video.files.reader import VideoFile
from foveate.video.settings import VideoSettings
from support.video import still_scene, write_clip

FPS, S = 20, 1_000_000_000
_X264 = {"preset": "veryfast", "tune": "psnr", "g": "20", "sc_threshold": "0", "bf": "0"}
_X265 = "log-level=none:pools=none:keyint=20:min-keyint=20:scenecut=0"
CODINGS = {
    "h264.mp4": ("libx264", _X264),
    "b-frames.mp4": ("libx264", _X264 | {"bf": "3", "b_strategy": "0"}),
    "open-gop.mkv": ("libx264", _X264 | {"bf": "2", "b_strategy": "0", "x264-params": "open-gop=1"}),
    "b-frames.ts": ("libx264", _X264 | {"bf": "2", "b_strategy": "0"}),
    "bare.h264": ("libx264", _X264),
    "h265.mp4": ("libx265", {"x265-params": _X265}),
    "open-gop-h265.mp4": ("libx265", {"tune": "psnr", "x265-params": f"{_X265}:bframes=2:b-adapt=0"}),
    "mpeg4.avi": ("mpeg4", {"g": "20", "qmin": "3", "qmax": "3"}),
    "mjpeg.avi": ("mjpeg", {"qmin": "3", "qmax": "3"}),
    "raw.nut": ("rawvideo", {}),
}


class Player:
    def __init__(self, path, loop=False, phase=0.0):
        self.now_ns, self.path, self.captured, self.shown_ns = 0, path, [], []
        self.feed = Playback(str(path), VideoSettings(), loop=loop, now_ns=lambda: self.now_ns, phase=phase)
        self.feed.allow_idle(True)

    def play(self, until_s):
        """The frames that come until then."""
        first, until_ns = len(self.captured), round(until_s * S)
        while self.feed.state != "ended" and (wake_ns := self.now_ns + self.feed.sleep_s() * S) < until_ns:
            self.now_ns = round(wake_ns)
            if captured := self.feed.read():
                self.captured.append(captured)
                self.shown_ns.append(self.now_ns)
        self.now_ns = until_ns
        return self.captured[first:]

    def assert_right(self):
        """Each frame is the one that plain decoding gives for its time, and comes when it was promised."""
        with VideoFile(self.path, threads=1) as video:
            plain = [frame.visible_planes()[0].copy() for frame, _ in video]
        for each in self.captured:
            number = round(each.t_ns * FPS / S)
            assert np.array_equal(each.frame.visible_planes()[0], plain[number % len(plain)]), number
            assert 0 <= number - each.number <= 6  # An open group's first pictures cannot all be counted.
        for each, next_ns in zip(self.captured, self.shown_ns[1:], strict=False):
            assert each.t_ns < next_ns <= each.t_ns + (each.idle_s * S or 0.25 * S)
        assert not self.feed.drops


def clip(folder, name, images, **options):
    codec, usual = CODINGS[name]
    return write_clip(folder / name, images, codec, fps=FPS, **usual | options)


def rate(frames, seconds):
    return len(frames) / seconds


@pytest.mark.parametrize("name", CODINGS)
def test_a_still_video_idles_and_catches_up_as_soon_as_its_frames_are_wanted(tmp_path, name):
    player = Player(clip(tmp_path, name, still_scene(8 * FPS)))
    player.play(3.5)
    idle = player.play(6.5)
    assert rate(idle, 3) == pytest.approx(4 if name in ("mjpeg.avi", "raw.nut") else 1, abs=0.4)
    assert all(each.idle_s for each in idle)
    player.feed.allow_idle(False)
    awake = player.play(7.5)
    assert len(awake) >= FPS - 1
    assert not any(each.idle_s for each in awake)
    assert awake[0].t_ns >= 6.3 * S
    player.assert_right()


@pytest.mark.parametrize("changed", [False, True])
def test_once_its_frames_are_not_wanted_it_idles_at_the_next_keyframe_unless_that_differs(tmp_path, changed):
    images = still_scene(8 * FPS)
    for image in images[132:] if changed else ():
        image[:40, :40] = 255
    player = Player(clip(tmp_path, "h264.mp4", images))
    player.play(3.5)
    player.feed.allow_idle(False)
    player.play(6.5)
    player.feed.allow_idle(True)
    player.play(7.2)
    assert player.feed.idle != changed
    player.assert_right()


def test_files_with_different_phases_decode_their_keyframes_at_different_moments(tmp_path):
    path = clip(tmp_path, "h264.mp4", still_scene(5 * FPS))
    players = [Player(path, phase=phase) for phase in (0, 0.4, 0.8)]
    assert [player.play(4.5)[-1].t_ns for player in players] == [4 * S] * 3
    assert [player.shown_ns[-1] / S for player in players] == [4, 4.1, 4.2]


def test_a_feed_that_is_not_allowed_to_idle_gives_every_frame(tmp_path):
    player = Player(clip(tmp_path, "h264.mp4", still_scene(5 * FPS)))
    player.feed.allow_idle(False)
    assert [each.number for each in player.play(9)] == list(range(5 * FPS))


@pytest.mark.parametrize("name", ["h264.mp4", "b-frames.mp4", "open-gop-h265.mp4", "mjpeg.avi"])
def test_motion_between_keyframes_wakes_it_and_it_idles_again_afterwards(tmp_path, name):
    player = Player(clip(tmp_path, name, still_scene(11 * FPS, moving=range(106, 120))))
    player.play(5.1)
    assert player.feed.idle
    player.play(5.8)
    assert not player.feed.idle
    assert len(player.play(7.2)) == pytest.approx(1.4 * FPS, abs=1)
    player.play(10.5)
    assert player.feed.idle
    player.assert_right()


def test_a_change_that_the_packets_hide_wakes_it_at_the_next_keyframe(tmp_path):
    padded = {"b": "2M", "maxrate": "2M", "bufsize": "100k", "x264-params": "nal-hrd=cbr"}
    player = Player(clip(tmp_path, "b-frames.ts", still_scene(7 * FPS, moving=range(104, 140)), **padded))
    player.play(5.9)
    assert player.feed.idle
    assert len(player.play(6.6)) >= 0.5 * FPS
    player.assert_right()


def test_a_clock_in_the_picture_is_learnt_and_keeps_nothing_awake(tmp_path):
    images = still_scene(14 * FPS)
    for number, image in enumerate(images):
        image[4:16, 4:28] = 255 * (number // FPS % 2)
    player = Player(clip(tmp_path, "h264.mp4", images))
    player.play(10.5)
    assert len(player.play(13.5)) == 3


@pytest.mark.parametrize("name", ["h264.mp4", "b-frames.mp4", "bare.h264"])
def test_a_looping_file_stays_idle_and_keeps_its_pace_and_count(tmp_path, name):
    player = Player(clip(tmp_path, name, still_scene(2 * FPS)), loop=True)
    player.play(3.5)
    assert [each.number for each in player.play(9.5)] == list(range(4 * FPS, 10 * FPS, FPS))
    player.feed.allow_idle(False)
    player.play(11)
    player.assert_right()


@pytest.mark.parametrize("options", [{"intra-refresh": "1"}, {"g": "120"}, {"g": "9999"}])
def test_without_frequent_keyframes_that_decode_alone_every_frame_is_decoded(tmp_path, options):
    player = Player(clip(tmp_path, "h264.mp4", still_scene(13 * FPS), **options))
    assert len(player.play(14)) == 13 * FPS


def test_when_the_keyframes_stop_it_wakes_in_the_time_that_it_promised(tmp_path):
    zones = {"g": "9999", "forced-idr": "1"}
    player = Player(clip(tmp_path, "h264.mp4", still_scene(8 * FPS), keyframes=range(0, 81, FPS), **zones))
    player.play(4.5)
    assert player.feed.idle
    player.play(6)
    assert len(player.play(7)) == FPS
    player.assert_right()


def test_a_file_that_ends_while_idle_ends_on_time_and_clips_have_all_its_packets(tmp_path):
    player = Player(clip(tmp_path, "h264.mp4", still_scene(110)))
    player.feed.packets.keep(60)
    player.play(5.3)
    assert (player.feed.idle, player.feed.state) == (True, "running")
    player.play(5.7)
    assert player.feed.state == "ended"
    assert [packet.arrival_ns for packet in player.feed.packets.read(0)] == [n * S // FPS for n in range(110)]
