"""The Python interface: `foveate.MultiTracker` and `foveate.track_video`."""

import math

import numpy as np
import pytest

import foveate
from foveate.errors import UsageError
from support.track_command import timed_images, track_rows

BLANK = np.zeros((90, 160, 3), np.uint8)


def test_a_video_gives_the_tracks_that_the_command_writes(footage, yunet):
    video = footage / "clips/intel_asl_again.mp4"
    found = [(tracks.frame, track) for tracks in foveate.track_video(video) for track in tracks]
    rows = track_rows(video)
    assert [(frame, track.id) for frame, track in found] == [(row.frame, row.id) for row in rows] != []
    for (_, track), row in zip(found, rows, strict=True):
        assert [*track.box, *track.body] == pytest.approx([*row.head, *row.body], abs=0.01)


@pytest.mark.parametrize("subjects", ["people", "faces"])
def test_pictures_from_opencv_give_a_track_at_once_and_again_when_time_starts_anew(footage, yunet, subjects):
    tracker = foveate.MultiTracker(subjects=subjects)
    images = list(timed_images(footage / "clips/intel_asl_again.mp4", range(10)))
    results = [tracker.update(*timed) for timed in images * 2]
    assert [[track.id for track in tracks] for tracks in results] == [[1]] * 10 + [[2]] * 10
    (track,) = results[9]
    assert results[9].target == 1 and track.face and bool(track.body) == (subjects == "people")


def test_a_new_sequence_gets_a_target_however_late_the_last_one_ended(footage, yunet):
    tracker = foveate.MultiTracker()
    ((image, _),) = timed_images(footage / "clips/intel_asl_again.mp4", [0])
    assert [tracker.update(image, time_s).target for time_s in (600, 0)] == [1, 2]


def test_it_works_without_any_model_and_says_what_is_missed(caplog):
    assert foveate.MultiTracker().update(BLANK, 0) == []
    assert all(word in caplog.text for word in ("YuNet", "YOLOX", "foveate model fetch"))


@pytest.mark.parametrize("settings", [{"subject": "faces"}, {"subjects": "cats"}, {"max_faces": 0}])
def test_a_wrong_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        foveate.MultiTracker(**settings)


@pytest.mark.parametrize(("image", "time_s"), [(None, 0), (BLANK, math.nan), (BLANK.astype(float), 0)])
def test_a_wrong_picture_or_time_is_refused(image, time_s):
    with pytest.raises(ValueError, match="must be"):
        foveate.MultiTracker().update(image, time_s)


@pytest.mark.parametrize("shape", [(1, 1), (2, 4000), (4000, 2), (33, 47)])
def test_a_picture_of_any_shape_is_taken(yunet, shape):
    tracker, noise = (
        foveate.MultiTracker(),
        np.random.default_rng(0).integers(0, 255, (3, *shape, 3), np.uint8),
    )
    assert [tracker.update(image, number) for number, image in enumerate(noise)] == [[]] * 3


def test_a_damaged_person_model_is_named(tmp_path):
    (model := tmp_path / "large.onnx").write_text("<html>Not found</html>")
    with pytest.raises(UsageError, match=r"large\.onnx is not a usable person model"):
        foveate.MultiTracker(person_model=model)
