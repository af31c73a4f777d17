"""What all five methods do, with and without the Kalman filter."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate import create_tracker
from foveate.geometry.box import Box
from foveate.tools.evaluation.registry import PUBLISHED
from foveate.video.frame import Frame, TornFrameError
from foveate.vision.tracker import CameraMotion
from foveate.vision.trackers.meanshift import sampling_grid
from support.papers import scene, walk

FACE = Box(60, 40, 29, 37)

each_method = pytest.mark.parametrize("method", PUBLISHED)
with_and_without_kalman = pytest.mark.parametrize("kalman", [False, True])


def started(method, image, box, **options):
    tracker = create_tracker(method, **options)
    tracker.init(image, box)
    return tracker


def assert_sound(result):
    numbers = [*result.box, result.score, result.rho, result.phi, result.gamma, result.angle_deg]
    assert all(type(n) in (int, float) and math.isfinite(n) for n in numbers if n is not None)
    assert result.box.w > 0 and result.box.h > 0
    assert 0 <= result.score <= 1
    assert type(result.lost) is bool


def as_yuv(image):
    """4:2:0, with the padding of a decoder."""
    y, v, u = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb))
    planes = tuple(np.pad(plane, ((0, 2), (0, 7))) for plane in (y, u[::2, ::2], v[::2, ::2]))
    return Frame(planes, image.shape[1], image.shape[0], "bt601-full")


@each_method
@with_and_without_kalman
@pytest.mark.parametrize("convert", [np.asarray, as_yuv])
def test_a_moving_face_is_followed(method, kalman, convert):
    images, boxes = walk(20, noise=1)
    tracker = started(method, convert(images[0]), boxes[0], kalman=kalman)
    results = [tracker.update(convert(image)) for image in images[1:]]
    assert not any(result.lost for result in results)
    assert results[-1].box.iou(boxes[-1]) > 0.6


@each_method
def test_yuv_is_read_as_the_colours_that_it_stands_for(method):
    def as_bgr(frame):
        y, u, v = frame.visible_planes()
        u, v = (plane.repeat(2, 0).repeat(2, 1) - 128.0 for plane in (u, v))
        bgr = np.dstack([y + 1.772 * u, y - 0.344136 * u - 0.714136 * v, y + 1.402 * v])
        return bgr.round().clip(0, 255).astype(np.uint8)

    images, boxes = walk(2)
    first, second = map(as_yuv, images)
    wanted = started(method, as_bgr(first), boxes[0]).update(as_bgr(second))
    assert started(method, first, boxes[0]).update(second).box == pytest.approx(tuple(wanted.box), abs=0.01)


@each_method
def test_results_carry_the_measures_of_their_method(method):
    result = started(method, scene(FACE), FACE).update(scene(FACE, seed=1))
    fields = ("rho", "phi", "gamma", "angle_deg", "axes_px", "iterations")
    ellipse = {"angle_deg", "axes_px", "iterations"}
    wanted = {"comaniciu-ramesh": {"rho", "phi", "gamma", "iterations"}, "candidate": ellipse | {"rho"}}
    assert {field for field in fields if getattr(result, field) is not None} == wanted.get(method, ellipse)


@each_method
def test_a_face_that_comes_nearer_gets_a_larger_box(method):
    tracker = started(method, scene(FACE, noise=1), FACE)
    for number in range(1, 80):
        face = FACE.scaled(1 + min(number, 40) / 50)
        result = tracker.update(scene(face, noise=1, seed=number))
    assert result.box.w > 1.25 * FACE.w
    assert result.box.iou(face) > 0.5


@each_method
@with_and_without_kalman
def test_the_search_moves_with_the_camera(method, kalman):
    later = FACE.shifted(-45, 20).scaled(1.3)
    tracker = started(method, scene(FACE, noise=1), FACE, kalman=kalman, roam=False)
    result = tracker.update(scene(later, noise=1, seed=1), CameraMotion(-45, 20, 1.3))
    assert result.box.iou(later) > 0.75


@each_method
def test_a_large_face_is_read_more_thinly_and_still_followed(method, monkeypatch):
    read, pick = [], sampling_grid._pick
    monkeypatch.setattr(sampling_grid, "_pick", lambda *args: (read.append(args[-1][0].size), pick(*args)))
    images, boxes = walk(3, noise=1)
    large = [cv2.resize(image, None, fx=12, fy=12, interpolation=cv2.INTER_NEAREST) for image in images]
    boxes = [Box(*(12 * side for side in box)) for box in boxes]
    tracker = started(method, large[0], boxes[0])
    read.clear()
    results = [tracker.update(image) for image in large[1:]]
    assert results[-1].box.iou(boxes[-1]) > 0.6
    assert max(read) < 4 * sampling_grid.MAX_SAMPLES < boxes[0].area / 6


@each_method
@with_and_without_kalman
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_loses_the_face_until_it_is_back(method, kalman, level):
    tracker = started(method, scene(FACE, noise=1), FACE, kalman=kalman)
    for _ in range(12):
        result = tracker.update(np.full((120, 160, 3), level, np.uint8))
        assert_sound(result)
        assert result.lost
    result = tracker.update(scene(FACE, noise=1, seed=1))
    assert not result.lost
    assert result.box.iou(FACE) > 0.6


_PICTURES = [
    scene(FACE),
    np.zeros((120, 160, 3), np.uint8),
    np.full((120, 160, 3), 255, np.uint8),
    np.full((120, 160, 3), (0, 0, 255), np.uint8),
    cv2.cvtColor(scene(FACE), cv2.COLOR_BGR2GRAY),
    np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8),
    as_yuv(scene(FACE, size=(161, 121))),
]
_OTHER_SIZES = [np.ones((1, 1, 3), np.uint8), scene(size=(300, 2)), scene(FACE, size=(97, 333))]
_side = st.one_of(st.floats(0.01, 200), st.sampled_from([1.0, 5000.0]))
_share = st.floats(0.01, 0.99)
_jump = st.one_of(st.just(0.0), st.floats(-3000, 3000))


@given(
    st.sampled_from(PUBLISHED),
    st.booleans(),
    st.sampled_from(_PICTURES),
    st.tuples(_share, _share, _side, _side),
    st.lists(
        st.tuples(st.sampled_from(_PICTURES + _OTHER_SIZES), _jump, _jump, st.floats(0.1, 10)),
        min_size=3,
        max_size=8,
    ),
)
def test_no_picture_box_or_camera_motion_gives_an_unsound_result(method, kalman, first, place, later):
    across, down, w, h = place
    box = Box(across * (160 + w) - w, down * (120 + h) - h, w, h)
    tracker = started(method, first, box, kalman=kalman)
    for image, *motion in later:
        assert_sound(tracker.update(image, CameraMotion(*motion)))


@each_method
@pytest.mark.parametrize(
    "box", [(10, 10, 0, 20), (10, 10, 20, -5), (160, 10, 20, 20), (-30, -30, 30, 30), (math.nan, 0, 9, 9)]
)
def test_a_box_that_holds_no_pixel_is_refused(method, box):
    with pytest.raises(ValueError, match="box"):
        started(method, scene(), box)


@each_method
@with_and_without_kalman
@pytest.mark.parametrize("good_reads", [0, 1])
def test_a_torn_frame_changes_nothing(method, kalman, good_reads):
    images, boxes = walk(6, noise=1)
    calm, upset = (started(method, images[0], boxes[0], kalman=kalman) for _ in range(2))
    verdicts = iter([True] * good_reads)
    # The face is far enough away for each search to need a second read.
    torn = replace(
        Frame.from_bgr(scene(boxes[0].shifted(19, 0), noise=1)), intact=lambda: next(verdicts, False)
    )
    with pytest.raises(TornFrameError):
        upset.update(torn)
    assert list(map(upset.update, images[1:])) == list(map(calm.update, images[1:]))


@each_method
def test_a_tracker_can_start_again_and_leaves_the_pictures_alone(method):
    images, boxes = walk(6)
    copies = [image.copy() for image in images]
    tracker = started(method, images[0], boxes[0], kalman=True)
    results = list(map(tracker.update, images[1:]))
    tracker.init(images[0], boxes[0])
    assert list(map(tracker.update, images[1:])) == results
    assert np.array_equal(images, copies)
    assert all(image.flags.writeable for image in images)


@each_method
def test_the_failure_threshold_decides_what_is_lost(method):
    def outcome(threshold):
        tracker = started(method, scene(FACE), FACE, failure_threshold=threshold, roam=False)
        return tracker.update(scene(FACE, seed=1))

    score = outcome(0).score
    assert [outcome(threshold).lost for threshold in (0.99 * score, min(1.01 * score, 1))] == [False, True]


def test_ratio_ignores_a_colour_that_the_surround_shares():
    loose = FACE.scaled(1.6)
    first, later = (scene(face, noise=0) for face in (FACE, FACE.shifted(6, 0)))
    first[12, 74] = (0, 255, 0)  # The rarest colour of the surround sets how far the others are played down.
    weighted, ratio = (started(method, first, loose).update(later) for method in ("weighted", "ratio"))
    assert ratio.axes_px == pytest.approx((FACE.h, FACE.w), rel=0.08)
    assert weighted.axes_px[1] > 1.4 * FACE.w


def test_only_candidate_adapts_to_a_light_that_fades():
    images, boxes = walk(40, step=(2, 0), noise=4)
    dimmed = [(image * (1 - number / 200)).astype(np.uint8) for number, image in enumerate(images)]

    def overlap(method):
        return list(map(started(method, dimmed[0], boxes[0]).update, dimmed[1:]))[-1].box.iou(boxes[-1])

    assert overlap("candidate") > 0.5 > 0.1 > overlap("weighted")


def test_comaniciu_ramesh_finds_a_lost_face_anywhere_unless_told_not_to_roam():
    first, back = Box(20, 20, 40, 52), Box(230, 150, 40, 52)
    for roam in True, False:
        tracker = started("comaniciu-ramesh", scene(first, size=(320, 240)), first, roam=roam)
        results = [tracker.update(scene(back, size=(320, 240), seed=seed)) for seed in range(1, 6)]
        assert (not results[-1].lost and results[-1].box.iou(back) > 0.6) == roam


def test_comaniciu_ramesh_with_a_face_model_finds_the_face_again_in_another_light():
    cool, warm = (scene(FACE, colour=skin, noise=2) for skin in ((150, 165, 195), (70, 115, 185)))
    tracker = started("comaniciu-ramesh", cool, FACE, face_model="skin")
    *_, result = (tracker.update(warm) for _ in range(6))
    assert not result.lost and result.box.iou(FACE) > 0.6


def test_comaniciu_ramesh_needs_more_to_find_a_face_than_to_keep_it():
    def lost_at_last(*between):
        thresholds = {"failure_threshold": 0.3, "detection_threshold": 0.99}
        tracker = started("comaniciu-ramesh", scene(FACE), FACE, **thresholds)
        return list(map(tracker.update, [*between, scene(FACE, seed=1)]))[-1].lost

    assert not lost_at_last(scene(FACE, seed=2))
    assert lost_at_last(scene(seed=2))


@pytest.mark.parametrize("method", ["weighted", "ratio", "candidate"])
def test_the_window_does_not_collapse_on_a_face_of_many_colours(method):
    images, boxes = walk(30, step=(3, 0), noise=14)
    for image, box in zip(images, boxes, strict=True):
        x, y = map(int, box.centre)
        image[y - 3 : y + 3, x - 3 : x + 3] = (120, 150, 205)  # One flat spot, whose colour is the commonest.
    result = list(map(started(method, images[0], boxes[0]).update, images[1:]))[-1]
    assert result.box.iou(boxes[-1]) > 0.6
    assert result.axes_px[0] > 0.4 * boxes[0].h
