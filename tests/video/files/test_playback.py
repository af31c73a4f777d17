import os

import pytest

from foveate.errors import FoveateError
from foveate.video.files.playback import Playback
from foveate.video.settings import VideoSettings
from support.video import number_in, write_clip

MS = 1_000_000


class Player:
    """Plays in virtual time, in which each frame that is handed out costs `work_ns`."""

    def __init__(self, path, loop=False):
        self.now_ns = 5000 * MS
        self.feed = Playback(str(path), VideoSettings(), loop=loop, now_ns=lambda: self.now_ns)
        self.captured, self.ages_ns = [], []

    def play(self, frames=1000, work_ns=0):
        while self.feed.state != "ended" and len(self.captured) < frames:
            self.now_ns += round(self.feed.sleep_s() * 1e9)
            if captured := self.feed.read():
                self.captured.append(captured)
                self.ages_ns.append(self.now_ns - captured.t_ns)
                self.now_ns += work_ns
        return self.captured


def test_a_file_plays_at_its_own_rate_from_the_first_read_and_ends(tmp_path):
    player = Player(write_clip(tmp_path / "a.mp4", 5, fps=25))
    player.now_ns = 9000 * MS
    assert [(number_in(c.frame), c.number, c.t_ns) for c in player.play()] == [
        (number, number, (9000 + 40 * number) * MS) for number in range(5)
    ]
    assert set(player.ages_ns) == {0}


def test_looping_keeps_the_pace_and_the_count(tmp_path):
    captured = Player(write_clip(tmp_path / "a.mp4", 3, fps=25), loop=True).play(8)
    assert [(number_in(c.frame), c.number, c.t_ns) for c in captured] == [
        (number % 3, number, (5000 + 40 * number) * MS) for number in range(8)
    ]


def test_overload_skips_frames_and_delay_does_not_build_up(tmp_path):
    player = Player(write_clip(tmp_path / "a.mp4", 90))
    captured = player.play(work_ns=80 * MS)
    assert len(captured) + player.feed.drops["overload"] == 90
    assert 35 <= len(captured) <= 42
    assert max(player.ages_ns) <= 100 * MS
    assert all(number_in(c.frame) == c.number for c in captured)


def test_a_cut_file_plays_what_it_has_even_when_looping(tmp_path):
    path = write_clip(tmp_path / "a.mkv", 30)
    os.truncate(path, path.stat().st_size // 2)
    player = Player(path, loop=True)
    with pytest.raises(FoveateError, match="cut off"):
        player.play()
    assert 12 <= len(player.captured) <= 16
