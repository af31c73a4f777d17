import os
import time

import pytest

from foveate.clips import retention as module
from foveate.clips.files import CLIP_NAMES
from foveate.clips.retention import Retention
from foveate.clips.settings import ClipSettings
from support.clips import visit_id

MB = 10**6


def store(folder, hours_old, mb=10):
    folder.mkdir(exist_ok=True)
    with (path := folder / f"{visit_id(hours_old)}.mp4").open("wb") as file:
        file.truncate(mb * MB)
    os.utime(path, (time.time() - 3600 * hours_old,) * 2)
    return path


def ages(root):
    return sorted(int(path.stem.rpartition("-")[2]) for path in root.glob(f"*/{CLIP_NAMES}"))


@pytest.fixture
def disk(monkeypatch):
    """Of 1000 MB, so that 50 are to stay free."""
    disk = {"free": 900 * MB}
    monkeypatch.setattr(module.shutil, "disk_usage", lambda _: (1000 * MB, 0, disk["free"]))
    return disk


def enforce(folder, **caps):
    (retention := Retention(folder, CLIP_NAMES, 1.0, in_use_s=60)).enforce(ClipSettings(**caps))
    return retention


@pytest.mark.parametrize(
    ("caps", "kept"), [({"max_mb": 25}, [0, 10]), ({"max_age_days": 1}, [0, 10, 20]), ({"max_mb": 1}, [0])]
)
def test_the_oldest_go_but_not_one_in_use_nor_other_files(tmp_path, disk, caps, kept):
    for hours in 0, 10, 20, 30:
        store(tmp_path / "door", hours)
    store(tmp_path / "door", 99).rename(mine := tmp_path / "door" / "mine.mp4")
    enforce(tmp_path / "door", **caps)
    assert ages(tmp_path) == kept and mine.exists()


def test_a_shared_clip_counts_once(tmp_path, disk):
    (tmp_path / "door" / f"{visit_id(2)}.mp4").hardlink_to(store(tmp_path / "door", 1))
    enforce(tmp_path / "door", max_mb=11)
    assert ages(tmp_path) == [1, 2]


@pytest.mark.parametrize(("free_mb", "kept"), [(60, [1, 2, 3, 4]), (35, [1, 2]), (0, [1])])
def test_a_full_disk_loses_the_oldest_of_any_camera_but_never_all(tmp_path, disk, free_mb, kept):
    for hours, camera in enumerate(["door", "door", "yard", "yard"], 1):
        store(tmp_path / camera, hours)
    disk["free"] = free_mb * MB
    enforce(tmp_path / "door")
    assert ages(tmp_path) == kept


def test_the_cap_is_applied_as_soon_as_writing_passes_it(tmp_path, disk):
    store(tmp_path / "door", 2)
    retention = enforce(tmp_path / "door", max_mb=15)
    store(tmp_path / "door", 1)
    retention.wrote(10 * MB)
    retention.enforce(ClipSettings(max_mb=15))
    assert ages(tmp_path) == [1]


def test_a_quota_loses_the_oldest_only_for_as_long_as_that_helps(tmp_path, disk):
    for hours in range(1, 6):
        store(tmp_path / "door", hours)
    retention = enforce(tmp_path / "door")
    retention.wrote(1)
    for _ in range(3):
        retention.failed(no_space=True)
        retention.enforce(ClipSettings())
    assert ages(tmp_path) == [1, 2, 3, 4]
