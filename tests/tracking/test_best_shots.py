import os
import time

import cv2
import numpy as np
import pytest

from foveate.bus.messages import Track, Tracks
from foveate.geometry.box import Box
from foveate.tracking import best_shots as module
from foveate.tracking.best_shots import BestShotWriter
from foveate.video.frame import Frame
from foveate.vision.settings import BestPictureSettings
from support.waiting import wait_for

SHARP = np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8)
BLURRED = cv2.blur(SHARP, (9, 9))


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(module, "_WRITE_S", 0.01)
    monkeypatch.setattr(module, "_CLOSE_S", 60)


def show(writer, image, target=1, facing=True, box=(100, 60, 48, 48)):
    tracks = [Track(number, "tracked", Box(*box), 0.9) for number in (1, 2, 3)]
    message = Tracks(frame=0, ready_ns=0, width=300, height=200, target=target, tracks=tracks)
    writer.consider(Frame.from_bgr(image), message, facing)


def test_nothing_is_stored_unless_asked_for(tmp_path):
    show(writer := BestShotWriter(tmp_path / "faces", BestPictureSettings()), SHARP)
    writer.close()
    assert not list(tmp_path.iterdir())


def test_each_followed_face_gets_one_private_file_with_its_sharpest_picture(tmp_path):
    writer = BestShotWriter(tmp_path, BestPictureSettings(save=True))
    for image in BLURRED, SHARP, BLURRED:
        show(writer, image)
    show(writer, SHARP, target=2, box=(-24, 0, 48, 48))
    show(writer, SHARP, target=3, facing=False)
    writer.close()
    first, at_the_edge = sorted(tmp_path.iterdir())
    assert first.name.endswith("-1.jpg") and first.stat().st_mode & 0o777 == 0o600
    assert cv2.imread(first).std() > 3 * BLURRED.std()
    assert cv2.imread(at_the_edge).shape == (72, 48, 3)


@pytest.mark.parametrize(("caps", "kept"), [({"max_mb": 0.25}, 2), ({"max_age_days": 1.5}, 1)])
def test_the_oldest_pictures_go_and_other_files_stay(tmp_path, caps, kept):
    files = [tmp_path / f"20200101-00000{days}-1.jpg" for days in (1, 2, 3)] + [tmp_path / "mine.jpg"]
    for days, file in enumerate(files, 1):
        file.write_bytes(bytes(100_000))
        os.utime(file, (time.time() - days * 86_400,) * 2)
    show(writer := BestShotWriter(tmp_path, BestPictureSettings(save=True, **caps)), SHARP, target=None)
    writer.close()
    assert sorted(tmp_path.iterdir()) == files[:kept] + files[-1:]


def test_a_disk_that_fails_is_reported_and_gets_the_waiting_pictures_when_it_is_back(tmp_path):
    (folder := tmp_path / "faces").touch()
    show(writer := BestShotWriter(folder, BestPictureSettings(save=True)), SHARP)
    assert "being lost" in wait_for(writer.poll).reason
    folder.unlink()
    show(writer, SHARP, target=2)
    assert wait_for(writer.poll).event == "recovered"
    writer.close()
    assert len(list(folder.iterdir())) == 2 and not writer.poll()
