"""What `doctor` says of how long pictures and clips last."""

import time
from collections import namedtuple
from contextlib import closing
from pathlib import Path

import pytest

from foveate import paths
from foveate.bus.messages import Visit
from foveate.clips import files
from foveate.config import Camera
from foveate.tools.setup.checks import clips
from foveate.visits.ids import visit_id
from foveate.visits.store import VisitStore
from support.clips import S
from support.video import write_clip

GB = 10**9
BOTH = "clips.save = true\npictures.save = true\n"
Usage = namedtuple("Usage", "total used free")


@pytest.fixture
def check(doctor, monkeypatch):
    """The findings for a camera of 8 Mbit/s, with that much of a 100 GB disk free."""
    monkeypatch.setattr(clips, "_measured", lambda _: clips._BitRate(1e6))
    write_clip(Path("a.mp4"), 2)

    def run(settings, free_gb=90):
        monkeypatch.setattr(clips.shutil, "disk_usage", lambda _: Usage(100 * GB, 0, free_gb * GB))
        Path("foveate.toml").write_text(f"[cameras.door]\nsource = 'a.mp4'\n{settings}")
        return doctor()[1]

    return run


def store_visits(starts_ago_s, seconds):
    visits = []
    for track, ago_s in enumerate(starts_ago_s):
        start_ns = time.time_ns() - ago_s * S
        times = {"start_ns": 0, "end_ns": 0, "start_wall_ns": start_ns, "end_wall_ns": start_ns + seconds * S}
        visits.append(
            Visit(sender="door", id=visit_id(start_ns, "door", track), phase="ended", track=track, **times)
        )
    with closing(VisitStore(paths.state_dir(), "door")) as store:
        store.write(visits)


def test_nothing_is_said_of_what_is_off(check):
    assert not {"clips", "pictures"} & check("").keys()


def test_without_past_visits_it_says_how_much_video_the_cap_or_the_disk_holds(check):
    assert "ok: at 8 Mbit/s, `clips.max_mb` holds 6 hours of clips (20 GB)" in check(BOTH)["clips"]
    # 2 GB stay free, and the black box may take one.
    assert (
        "warning: at 8 Mbit/s, the disk holds 33 minutes of clips (2 GB)" in check(BOTH, free_gb=5)["clips"]
    )
    assert "the disk holds 0 minutes" in check(BOTH, free_gb=1)["clips"]


def test_past_visits_tell_the_days_and_people_who_came_together_count_once(check):
    store_visits([ago_s for half_hours in range(1, 97) for ago_s in [half_hours * 1800] * 2], seconds=67)
    found = check(BOTH + "pictures.max_mb = 10")
    assert "96 visits a day, or 60 minutes of clips, they last 6 days." in found["clips"]
    assert "holds about 400 pictures. At 96 visits a day they last 4 days." in found["pictures"]
    assert "2 days, which is `clips.max_age_days`" in check(BOTH + "clips.max_age_days = 2")["clips"]
    assert "Raise `clips.max_mb`" in check(BOTH + "clips.max_mb = 1000")["clips"]


@pytest.mark.parametrize("codec", ["libx264", "rawvideo"])
def test_the_bit_rate_is_that_of_the_clips_from_one_keyframe_to_another(monkeypatch, codec):
    path = write_clip(Path("a.nut").absolute(), 30, codec, g="10")
    monkeypatch.setattr(clips, "MIN_WATCH_S", 0.9)
    monkeypatch.setattr(clips, "MAX_WATCH_S", 60)
    rate, files_bytes_per_s = clips._measured(Camera(source=str(path))), path.stat().st_size
    low, high = (0.1, 1.3) if codec == "libx264" else (0.001, 0.3)  # A busy machine plays the file slower.
    assert rate.keyframes_seen and low < rate.bytes_per_s / files_bytes_per_s < high


def test_stored_clips_tell_the_bit_rate_of_a_camera_that_the_daemon_holds():
    assert clips._of_stored_clips("door") is None
    files.make_folder(folder := files.clips_folder(paths.state_dir(), "door"))
    clip = write_clip(files.part_path(folder, visit_id(0, "door", 1), 1), 60)
    assert clips._of_stored_clips("door").bytes_per_s == pytest.approx(clip.stat().st_size / 2)


def test_it_warns_that_clips_show_exclusion_zones(check):
    zone = "zones = [{name = 'street', kind = 'exclude', polygon = [[0, 0], [1, 0], [1, 1]]}]"
    assert "warning: clips show the whole picture" in check(BOTH + zone)["privacy"]
    assert "privacy" not in check(BOTH) and "privacy" not in check(zone)
