from itertools import islice

import cv2
import numpy as np
import pytest

from foveate.geometry.box import Box
from foveate.sim.art.appearance import SKINS
from foveate.tools.evaluation.sequences import find_sequences
from foveate.tracking.detection_scheduler import DetectionScheduler
from foveate.video.frame import Frame
from foveate.vision.detectors import create_detector
from foveate.vision.trackers.meanshift.face_search import start_ellipses
from support.papers import scene

FACE = Box(150, 80, 60, 80)


def picture(*faces, **options):
    return Frame.from_bgr(scene(*faces, size=(320, 240), wall=(90, 30, 10), **options))


def search(frame, *region, **options):
    return create_detector("colour", **options).search(frame, *region)


def test_the_five_ellipses_are_the_papers_and_grow_with_the_picture():
    small, large = (Frame.from_bgr(np.zeros((240 * n, 320 * n), np.uint8)) for n in (1, 3))
    assert {half for _, half in start_ellipses(small)} == {(37, 51)}
    assert len({centre for centre, _ in start_ellipses(small)}) == 5
    assert np.allclose(start_ellipses(large), 3 * np.array(start_ellipses(small)))


@pytest.mark.parametrize("x", [5, 70, 130, 255])
@pytest.mark.parametrize("y", [5, 80, 155])
def test_a_face_of_typical_size_is_found_anywhere_and_once(x, y):
    (found,) = search(picture(face := Box(x, y, 60, 80)))
    assert found.box.iou(face) > 0.55


def test_three_faces_are_three_peaks():
    faces = [Box(30, 20, 60, 80), Box(220, 30, 50, 70), Box(130, 110, 60, 80)]
    found = search(picture(*faces))
    assert [sum(one.box.iou(face) > 0.55 for one in found) for face in faces] == [1, 1, 1]
    assert [one.score for one in found] == sorted((one.score for one in found), reverse=True)


@pytest.mark.parametrize("skin", SKINS)
def test_the_embedded_model_spans_the_skin_tones(skin):
    (found,) = search(picture(FACE, colour=skin))
    assert found.box.iou(FACE) > 0.55


def test_a_large_picture_gives_the_same_face():
    image = cv2.resize(scene(FACE, size=(320, 240)), None, fx=6, fy=6, interpolation=cv2.INTER_NEAREST)
    (found,) = search(Frame.from_bgr(image))
    assert found.box.iou(Box(*(6 * side for side in FACE))) > 0.55


@pytest.mark.parametrize(
    "image",
    [
        scene(size=(320, 240)),
        scene(FACE, size=(320, 240), colour=(60, 200, 60)),
        cv2.cvtColor(scene(FACE, size=(320, 240)), cv2.COLOR_BGR2GRAY),
        np.zeros((240, 320, 3), np.uint8),
        np.full((1, 1, 3), 255, np.uint8),
    ],
)
def test_without_skin_colour_there_is_no_face(image):
    assert search(Frame.from_bgr(image)) == []


def test_the_threshold_is_the_least_score():
    (found,) = search(picture(FACE))
    assert search(picture(FACE), threshold=found.score - 0.01) == [found]
    assert search(picture(FACE), threshold=found.score + 0.01) == []


def test_a_region_limits_what_is_reported():
    assert len(search(picture(FACE), Box(160, 90, 30, 30))) == 1
    assert search(picture(FACE), Box(0, 0, 60, 60)) == []


def test_it_serves_the_search_for_change():
    searcher = DetectionScheduler(create_detector("colour"))
    assert searcher.search(picture(), 0, 0)[0].faces == []
    assert len(searcher.search(picture(FACE), 15, 500_000_000)[0].faces) == 1


def test_a_local_detection_finds_only_what_is_close():
    detector = create_detector("colour")
    (found,) = detector.near(picture(FACE), FACE.shifted(15, -10))
    assert found.box.iou(FACE) > 0.7
    assert detector.near(picture(FACE), FACE.shifted(-120, 0)) == []


@pytest.mark.parametrize(("threshold", "share"), [(None, 0.3), (0.3, 0.37)])
def test_the_embedded_model_finds_real_faces(footage, threshold, share):
    detector, found = create_detector("colour", threshold), []
    for sequence in find_sequences(footage / "faces"):
        for image, truth in islice(zip(sequence.images(), sequence.truth, strict=True), 0, None, 20):
            faces = detector.search(Frame.from_bgr(image))
            found.append(any(face.box.iou(Box(*truth)) > 0.3 for face in faces))
    assert np.mean(found) >= share
