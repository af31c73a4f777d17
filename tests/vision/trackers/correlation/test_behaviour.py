"""The default trackers on simulated scenes."""

import dataclasses
import itertools
import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foveate import create_tracker
from foveate.geometry.box import Box
from foveate.sim.optics import Aim
from foveate.sim.scenarios import scenario
from foveate.video.convert import to_bgr
from foveate.video.frame import Frame, TornFrameError
from foveate.vision.detectors import create_detector
from foveate.vision.tracker import CameraMotion
from foveate.vision.trackers.correlation import colour, features, mean_shift
from foveate.vision.trackers.correlation import correlation_filter as linear
from support.portraits import film, sitting


@pytest.fixture(params=["face:yunet", "face:cascade", "object"])
def new_tracker(request):
    method, _, name = request.param.partition(":")
    if name == "yunet":
        request.getfixturevalue("yunet")
    detector = create_detector(name) if name else "auto"
    return lambda **options: create_tracker(method, detector=detector, **options)


faces_only = pytest.mark.parametrize("new_tracker", ["face:yunet", "face:cascade"], indirect=True)


@pytest.fixture(scope="module")
def clip():
    frames, boxes = sitting(50, frames=60)
    return list(map(to_bgr, frames)), boxes


@pytest.fixture(scope="module")
def turning():
    return film(scenario("turning", 1), size=(426, 240), start_s=1.5)


@pytest.fixture(scope="module")
def approach():
    return film(scenario("approach", 0), size=(426, 240), start_s=3.5, frames=180, distortion=0)


def follow(tracker, images, box):
    tracker.init(images[0], box)
    return [tracker.update(image) for image in images]


def worst_iou(results, boxes):
    return min(0 if result.lost else result.box.iou(box) for result, box in zip(results, boxes, strict=True))


def test_a_moving_target_is_followed_closely_and_repeatably(new_tracker, clip):
    images, boxes = clip
    tracker = new_tracker()
    results = follow(tracker, images, boxes[0])
    assert worst_iou(results, boxes) > 0.85
    assert follow(tracker, images, boxes[0]) == results


@faces_only
def test_a_face_is_confirmed_several_times_a_second_and_keeps_the_users_framing(new_tracker, clip):
    images, boxes = clip
    framed = [box.scaled(1.3).shifted(0, -6) for box in boxes]
    results = follow(new_tracker(), images, framed[0])
    assert sum(result.confirmed for result in results) >= 7
    assert worst_iou(results, framed) > 0.8


@faces_only
def test_a_head_that_faces_away_for_ten_seconds_is_followed(new_tracker, turning):
    frames, truths = turning
    assert sum(abs(truth.yaw_deg) > 150 for truth in truths) > 270
    assert worst_iou(follow(new_tracker(roam=False), frames, truths[0].box), [t.box for t in truths]) > 0.5


def test_the_box_grows_with_the_target(new_tracker, approach):
    frames, truths = approach
    assert truths[-1].box.h > 3 * truths[0].box.h
    assert worst_iou(follow(new_tracker(), frames, truths[0].box), [t.box for t in truths]) > 0.6


def night(image):
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) * 0.5
    return np.random.default_rng(int(grey.sum())).normal(grey, 4).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("spoil", [night, lambda image: image // 4, lambda image: cv2.blur(image, (13, 1))])
def test_a_change_to_night_dim_light_or_blur_is_outlasted(new_tracker, clip, spoil):
    images, boxes = clip
    results = follow(new_tracker(), images[:20] + list(map(spoil, images[20:])), boxes[0])
    assert worst_iou(results[-20:], boxes[-20:]) > 0.7


@pytest.mark.parametrize("level", [0, 128, 255])
def test_in_blank_frames_the_target_is_lost_and_afterwards_found_at_once(new_tracker, clip, level):
    images, boxes = clip
    results = follow(
        new_tracker(), images[:20] + [np.full_like(images[0], level)] * 200 + images[20:], boxes[0]
    )
    assert all(result.lost and not result.confirmed for result in results[20:220])
    assert worst_iou(results[230:], boxes[30:]) > 0.7


@faces_only
def test_a_face_that_turns_up_far_away_is_found_only_when_roaming(new_tracker, clip):
    images, boxes = clip
    cut = [*images[:20], np.zeros_like(images[0]), *(np.roll(image, 270, axis=1) for image in images[20:])]
    assert follow(new_tracker(), cut, boxes[0])[-1].box.iou(boxes[-1].shifted(270, 0)) > 0.7
    assert follow(new_tracker(roam=False), cut, boxes[0])[-1].lost


@faces_only
@pytest.mark.parametrize("seed", [0, 1, 3])
def test_a_face_that_another_crosses_is_kept(new_tracker, seed):
    scene = scenario("crossing", seed)
    frames, truths = film(
        scene, lambda t_s: Aim(scene.people[0].route.at(t_s - 0.3).pan_deg, 2), start_s=2, frames=90
    )
    assert follow(new_tracker(), frames, truths[0].box)[-1].box.iou(truths[-1].box) > 0.7


def test_known_camera_motion_carries_the_target_through_a_leap_and_a_zoom(new_tracker, clip):
    (image, *_), (box, *_) = clip
    leapt = cv2.warpAffine(image, np.array([[1.5, 0, -330], [0, 1.5, -60]]), image.shape[1::-1])
    there = Box(1.5 * box.x - 330, 1.5 * box.y - 60, 1.5 * box.w, 1.5 * box.h)
    tracker = new_tracker(roam=False)
    follow(tracker, [image] * 5, box)
    motion = CameraMotion(*np.subtract(there.centre, box.centre).tolist(), 1.5)
    assert worst_iou([tracker.update(leapt, motion), tracker.update(leapt)], [there] * 2) > 0.85


def test_the_failure_threshold_decides_what_is_lost(new_tracker, clip):
    images, boxes = clip
    spoilt = [images[0], *(cv2.blur(image, (21, 21)) for image in images[1:4]), np.zeros_like(images[0])]
    assert not any(result.lost for result in follow(new_tracker(failure_threshold=0), spoilt, boxes[0]))
    assert all(result.lost for result in follow(new_tracker(failure_threshold=1), spoilt, boxes[0])[1:])


def test_a_frame_that_tears_at_any_read_leaves_the_tracker_as_it_was(new_tracker, clip):
    images, boxes = clip
    frames = list(map(Frame.from_bgr, images[:10] + [images[0] // 255] * 6 + images[10:20]))
    calm, troubled = new_tracker(), new_tracker()
    expected = follow(calm, frames, boxes[0])
    troubled.init(frames[0], boxes[0])
    for frame, wanted in zip(frames, expected, strict=True):
        for whole_reads in itertools.count():
            answers = iter([True] * whole_reads + [False])
            try:
                result = troubled.update(dataclasses.replace(frame, intact=answers.__next__), defer=True)
                break
            except TornFrameError:
                continue
        troubled.settle(frame)
        assert whole_reads > 0
        assert result == wanted


SIDES = st.sampled_from([1e-9, 0.5, 3.0, 40.0, 1e3, 1e9])


@pytest.mark.parametrize("new_tracker", ["face:cascade", "object"], indirect=True)
def test_no_box_picture_or_camera_motion_gives_a_crash_or_a_nan(new_tracker, clip):
    pictures = [clip[0][0], np.zeros((360, 640), np.uint8), np.full((1, 1, 3), 255, np.uint8), clip[0][0][:3]]
    motions = st.builds(CameraMotion, st.floats(-1e12, 1e12), st.floats(-50, 50), st.floats(1e-9, 1e9))

    @settings(max_examples=60)
    @given(
        st.floats(0.01, 0.99),
        SIDES,
        SIDES,
        st.lists(st.tuples(st.integers(0, 3), motions), min_size=2, max_size=4),
    )
    def check(outside, w, h, steps):
        tracker = new_tracker()
        tracker.init(pictures[steps[0][0]], (-outside * w, -outside * h, w, h))
        for picture, motion in steps * 4:
            result = tracker.update(pictures[picture], motion)
            assert all(map(math.isfinite, result.box))
            assert result.box.area > 0
            assert 0 <= result.score <= 1

    check()


@pytest.mark.parametrize(
    "box", [(5, 5, 0, 9), (5, 5, 9, -1), (700, 5, 9, 9), (0, 0, math.inf, 9), (math.nan, 0, 9, 9), (1, 2)]
)
def test_a_box_that_is_none_is_refused(clip, box):
    with pytest.raises(ValueError, match="box"):
        create_tracker("object").init(clip[0][0], box)


def test_misuse_is_named(clip):
    tracker = create_tracker("object")
    with pytest.raises(RuntimeError, match="call init first"):
        tracker.update(clip[0][0])
    tracker.init(clip[0][0], clip[1][0])
    with pytest.raises(ValueError, match="motion must be finite"):
        tracker.update(clip[0][0], CameraMotion(math.nan))


def test_losing_and_finding_a_target_compiles_nothing_new(new_tracker, clip):
    """A compilation in the middle of a run would stall it for seconds."""
    images, boxes = clip
    kernels = [
        value
        for module in (colour, features, linear, mean_shift)
        for value in vars(module).values()
        if hasattr(value, "signatures")
    ]
    follow(new_tracker(roam=False), images[:2], boxes[0])
    before = [len(kernel.signatures) for kernel in kernels]
    follow(new_tracker(), images[:13] + [images[0] // 255] * 35 + images[13:30], tuple(map(round, boxes[0])))
    assert [len(kernel.signatures) for kernel in kernels] == before
