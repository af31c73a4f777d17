"""YuNet and the cascades, against the truth of simulated scenes and against OpenCV's own versions."""

import dataclasses
import subprocess
import sys

import cv2
import numpy as np
import pytest

from foveate.geometry.box import Box
from foveate.video.convert import to_bgr, to_grey
from foveate.video.frame import Frame, TornFrameError
from foveate.vision.detectors import create_detector, haar
from foveate.vision.detectors.model_files import FACE
from support.portraits import sitting


@pytest.fixture(params=["yunet", "cascade"])
def detector(request):
    if request.param == "yunet":
        request.getfixturevalue("yunet")
    return create_detector(request.param)


def portrait(face_px=60, seed=0):
    (frame,), (box,) = sitting(face_px, seed=seed)
    return frame, box


def only_on(faces, box):
    return len(faces) == 1 and faces[0].box.iou(box) > 0.55


@pytest.mark.parametrize(("face_px", "seed"), [(34, 0), (45, 1), (60, 2), (90, 3), (130, 4)])
def test_a_face_is_found_once_by_a_search_and_by_a_local_detection(detector, face_px, seed):
    frame, box = portrait(face_px, seed)
    assert only_on(detector.search(frame), box)
    assert only_on(detector.near(frame, box.shifted(0.2 * box.w, 0).scaled(1.1)), box)


def test_a_face_in_dim_light_is_found(detector):
    frame, box = portrait()
    assert only_on(detector.search(Frame.from_bgr(to_bgr(frame) // 5)), box)


def test_a_region_is_searched_alone_and_answered_in_the_frames_pixels(detector):
    frame, box = portrait()
    assert only_on(detector.search(frame, box.scaled(2.5).shifted(7, 3)), box)
    assert detector.search(frame, Box(0, 0, 200, 360)) == []


def test_oblong_pixels_are_made_square(detector):
    frame, box = portrait()
    squeezed = dataclasses.replace(Frame.from_bgr(to_bgr(frame, 320, 360)), pixel_aspect=2.0)
    box = box._replace(x=box.x / 2, w=box.w / 2)
    assert only_on(detector.search(squeezed), box)
    assert only_on(detector.near(squeezed, box), box)


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 2), (240, 320)])
@pytest.mark.parametrize("top", [1, 256])
def test_blank_and_noisy_pictures_of_any_shape_hold_no_face(detector, shape, top):
    frame = Frame.from_bgr(np.random.default_rng(0).integers(0, top, shape, np.uint8))
    assert detector.search(frame) == detector.search(frame, Box(-50, 1e6, 3, 3)) == []
    assert not [face for face in detector.near(frame, Box(0, 0, 30, 30)) if face.score > 0.6]


def test_a_torn_frame_is_refused(detector):
    frame, box = portrait()
    torn = dataclasses.replace(frame, intact=lambda: False)
    for look in lambda: detector.search(torn), lambda: detector.near(torn, box):
        with pytest.raises(TornFrameError):
            look()


@pytest.mark.parametrize(("threshold", "found"), [(0.0, True), (1.0, False)])
def test_the_threshold_may_be_at_either_end(detector, threshold, found):
    frame, box = portrait()
    faces = create_detector(detector.name, threshold).search(frame)
    assert any(face.box.iou(box) > 0.5 for face in faces) == found


def test_the_rebuilt_yunet_sees_what_opencvs_does(yunet):
    frame, _ = portrait()
    _, (theirs,) = cv2.FaceDetectorYN.create(str(FACE.path), "", (640, 360), 0.7).detect(to_bgr(frame))
    (ours,) = create_detector("yunet").search(frame)
    assert ours.score == pytest.approx(theirs[-1], abs=0.005)
    assert ours.box.iou(Box(*theirs[:4])) > 0.9


def test_tracking_with_yunet_loads_no_opencv(yunet):
    """That keeps each camera's tracking worker small."""
    code = (
        "import sys; from foveate.workers.tracking import Pipeline; from foveate.vision import detectors;"
        "from foveate.vision.settings import TrackingSettings;"
        "Pipeline(TrackingSettings(), detectors.create_detector('yunet')).warm_up();"
        "sys.exit('cv2' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_searching_with_yunet_loads_no_compiler(yunet):
    """That keeps the detection worker small."""
    code = (
        "import sys, numpy; from foveate.video.frame import Frame; from foveate.vision import detectors;"
        "detectors.create_detector('yunet').search(Frame.from_bgr(numpy.zeros((9, 9), 'uint8')));"
        "sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("name", ["frontalface_alt", "frontalface_alt2", "frontalface_default"])
def test_the_cascade_kernel_passes_the_windows_that_opencv_passes(name):
    ours = haar.load(name)
    theirs = cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_{name}.xml")
    side, total = (ours.side_px,) * 2, 0
    for seed in range(6):
        frame, _ = portrait(60, seed)
        grey = to_grey(frame, ours.side_px * 12 + seed)
        windows = np.asarray(theirs.detectMultiScale(grey, 1.1, 0, 0, side, side)).tolist()
        assert haar.scan(ours, grey, 2) == sorted(((x, y) for x, y, _, _ in windows), key=lambda at: at[::-1])
        assert haar.scan(ours, grey, 2) == [
            (x, y) for x, y in haar.scan(ours, grey, 1) if x % 2 == y % 2 == 0
        ]
        total += len(windows)
    assert total >= 6
