import numpy as np
import pytest

from foveate import create_tracker
from foveate.geometry.box import Box
from foveate.tools.evaluation.registry import PUBLISHED
from foveate.vision.tracker import CameraMotion, Result, Tracker
from foveate.vision.trackers.meanshift.kalman import ACCELERATION_NOISE, KalmanTracker
from support.papers import scene


class Scripted(Tracker):
    """Reports given places, and notes where each search was told to start."""

    def __init__(self, places, lost=()):
        self.places, self.lost, self.starts = places, lost, []

    def _start(self, frame, box):
        self.centre = box.centre

    def _step(self, frame, camera):
        number = len(self.starts)
        self.starts.append(np.add(self.centre, camera[:2]))
        self.centre = self.places[number]
        return Result(Box.around(*self.centre, 10, 10), 1.0, number in self.lost)


def starts(places, *, lost=(), camera=(0, 0)):
    tracker = KalmanTracker(inner := Scripted(places, lost))
    tracker.init(image := scene(), Box.around(20, 30, 10, 10))
    for _ in places:
        tracker.update(image, CameraMotion(*camera))
    return np.array(inner.starts)


def test_searches_start_where_the_textbook_filter_predicts():
    places = np.random.default_rng(0).normal(2, 3, (30, 2)).cumsum(0) + np.array([20, 30])
    f, h, g = np.array([[1, 1], [0, 1]]), np.array([[1, 0]]), np.array([[0.5], [1]])
    x, p, wanted = np.array([[20.0, 30], [0, 0]]), np.eye(2), []
    for place in places:
        x, p = f @ x, f @ p @ f.T + g @ g.T * ACCELERATION_NOISE
        wanted.append(x[0])
        k = p @ h.T / (h @ p @ h.T + 1)
        x, p = x + k @ (place - h @ x), (np.eye(2) - k @ h) @ p
    assert np.allclose(starts(places), wanted)


def test_the_cameras_motion_is_not_taken_for_the_targets():
    places = [(20 + 7 * number, 30) for number in range(1, 9)]
    assert np.allclose(starts(places, camera=(7, 0)), places)


def test_a_lost_target_is_awaited_where_it_was():
    places = [(25, 30), (30, 30), (35, 30), (35, 30), (35, 30)]
    assert starts(places, lost={3})[3:].tolist() == [[pytest.approx(40, abs=2), 30], [35, 30]]


@pytest.mark.parametrize("method", PUBLISHED)
def test_prediction_keeps_up_with_a_face_that_outruns_the_window(method):
    boxes = [Box(10 + 1.25 * number**2, 10, 21, 27) for number in range(22)]
    images = [scene(box, size=(620, 50), noise=1, seed=seed) for seed, box in enumerate(boxes)]
    for kalman in False, True:
        tracker = create_tracker(method, kalman=kalman, roam=False)
        tracker.init(images[0], boxes[0])
        assert (list(map(tracker.update, images[1:]))[-1].box.iou(boxes[-1]) > 0.5) == kalman
