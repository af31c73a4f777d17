import subprocess
import sys
from typing import get_args

import pytest

from foveate import create_tracker
from foveate.errors import UsageError
from foveate.tools.evaluation.registry import PUBLISHED
from foveate.tracking.detection_scheduler import DetectionScheduler
from foveate.tracking.pipeline import Pipeline
from foveate.video.frame import Frame
from foveate.vision.detectors import create_detector
from foveate.vision.methods import METHODS
from foveate.vision.settings import Method, TrackingSettings
from support.papers import walk


def test_the_config_offers_the_methods_of_the_table():
    assert get_args(Method) == tuple(METHODS)


@pytest.mark.parametrize("method", PUBLISHED)
def test_a_published_methods_measures_reach_the_tracks(method):
    images, boxes = walk(12, step=(1, 0), noise=3)
    detector = create_detector("colour")
    pipeline, searcher = (
        Pipeline(TrackingSettings(method=method, kalman=True), detector),
        DetectionScheduler(detector),
    )
    for number, frame in enumerate(map(Frame.from_bgr, images)):
        for found in searcher.search(frame, number, t_ns := number * 33_000_000):
            pipeline.add_detections(found, frame)
        tracks, _ = pipeline.step(frame, number, t_ns)
        pipeline.learn(frame)
    (track,) = tracks.tracks
    assert track.box.iou(boxes[-1]) > 0.4
    assert track.iterations >= 1
    if method == "comaniciu-ramesh":
        assert track.gamma == pytest.approx((track.rho + track.phi) / 2)
    else:
        assert -90 <= track.angle_deg <= 90


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"method": "meanshift"}, "choose from face, object, comaniciu-ramesh"),
        ({"failure_threshold": 30}, "between 0 and 1"),
        ({"detection_threshold": float("nan")}, "between 0 and 1"),
    ],
)
def test_a_wrong_argument_is_a_value_error_that_says_what_is_right(arguments, words):
    with pytest.raises(ValueError, match=words):
        create_tracker(**arguments)


@pytest.mark.parametrize("method", ["face", "comaniciu-ramesh"])
def test_the_face_model_is_handed_on(method):
    with pytest.raises(UsageError, match="foveate model learn"):
        create_tracker(method, detector="colour", face_model="nobody")


def test_the_table_loads_no_numerical_library():
    code = "import sys, foveate.vision.methods; print({'numpy', 'cv2', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
