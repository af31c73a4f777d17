"""The digital crop under the real controller, with a made-up face that is easy to find in the picture."""

import math

import numpy as np
import pytest

from foveate.bus.messages import Track, Tracks
from foveate.control.eptz.cropper import Cropper
from foveate.control.settings import ControlSettings
from foveate.geometry.box import Box
from foveate.video.frame import Frame, TornFrameError
from support.live_crop import Reframer

FPS = 30


def film(face_at, seconds, size=(320, 180), settings=None):
    """The face and the crop of each frame, in pixels, and the last picture."""
    reframer, faces, crops = Reframer(settings), [], []
    original = reframer.cropper.crop

    def noting(*arguments):
        picture, crop = original(*arguments)
        crops.append(crop)
        return picture, crop

    reframer.cropper.crop = noting
    for number in range(round(seconds * FPS)):
        image, face = np.zeros((size[1], size[0], 3), np.uint8), face_at(number / FPS)
        if face:
            x, y, w, h = map(round, face)
            image[y : y + h, x : x + w] = 255
        tracks = Tracks(
            t_ns=round(number / FPS * 1e9),
            frame=number,
            ready_ns=0,
            width=size[0],
            height=size[1],
            target=1 if face else None,
            tracks=[Track(1, "tracked", face, 1.0)] if face else [],
        )
        picture = reframer(Frame.from_bgr(image), tracks)
        faces.append(face)
    return faces, np.array(crops), picture


@pytest.mark.parametrize(
    ("size", "centre"), [((320, 180), (220, 70)), ((180, 320), (80, 240))], ids=["wide", "upright"]
)
def test_a_standing_face_is_framed_and_then_nothing_moves(size, centre):
    side = size[1] / 10
    _, crops, picture = film(lambda t_s: Box.around(*centre, side, side), 10, size)
    rows, columns = np.nonzero(picture[:, :, 0] > 128)
    assert columns.mean() / size[0] == pytest.approx(0.5, abs=0.08)
    assert rows.mean() / size[1] == pytest.approx(0.41, abs=0.08)
    assert np.ptp(rows) / size[1] == pytest.approx(0.22, abs=0.05)
    assert np.ptp(crops[-FPS:], axis=0).max() < 0.01


def test_a_walker_stays_in_a_crop_that_moves_smoothly_and_never_leaves_the_picture():
    jitter = np.random.default_rng(0)
    faces, crops, _ = film(
        lambda t_s: Box.around(160 + 140 * math.sin(t_s / 3) + jitter.normal(0, 0.2), 70, 16, 16),
        20,
        settings=ControlSettings(fixed_zoom=2.5),
    )
    assert crops[-1, 2] == pytest.approx(320 / 2.5, rel=0.1)
    assert all(
        Box(*crop).shared_area(face) > 0.99 * face.area for crop, face in zip(crops, faces, strict=True)
    )
    assert crops[:, :2].min() >= 0 and (crops[:, :2] + crops[:, 2:] <= (320.001, 180.001)).all()
    assert np.abs(np.diff(crops[:, 0], 2)).max() < 0.35


@pytest.mark.parametrize("centre", [(160, 45), (40, 30), (250, 150)])
def test_with_pan_only_the_crop_zooms_no_further_than_keeps_the_head_in(centre):
    faces, crops, _ = film(
        lambda t_s: Box.around(*centre, 12, 14), 8, settings=ControlSettings(pan_only=True)
    )
    head = faces[0].scaled(1.5)
    assert all(Box(*crop).shared_area(head) > 0.999 * head.area for crop in crops)


def test_a_walker_who_bobs_along_one_row_does_not_lift_the_crop():
    def face_at(t_s):
        walked_s = max(t_s - 6, 0)
        return Box.around(160 + 90 * math.sin(walked_s / 2), 50 + 1.2 * math.sin(11 * walked_s), 16, 16)

    _, crops, _ = film(face_at, 18, settings=ControlSettings(fixed_zoom=2.5))
    assert np.ptp(crops[6 * FPS :, 0]) > 150 and np.ptp(crops[6 * FPS :, 1]) < 0.1


def test_the_whole_picture_returns_when_nobody_is_there():
    _, crops, _ = film(lambda t_s: Box(200, 60, 16, 16) if t_s < 6 else None, 13)
    assert crops[6 * FPS, 2] < 170 and crops[-1] == pytest.approx((0, 0, 320, 180), abs=8)


@pytest.mark.parametrize(("width", "height", "most"), [(321, 181, 1280), (1920, 1080, 320)])
def test_luma_and_chroma_are_cut_at_the_same_place(width, height, most):
    chroma = (height + 1) // 2, (width + 1) // 2
    planes = [
        np.zeros((rows + 3, columns + 9), np.uint8) for rows, columns in ((height, width), chroma, chroma)
    ]
    for plane, edge in zip(planes, (200, 100, 100), strict=True):
        plane[:, edge:] = 200
    cropper = Cropper(most)
    cropper.aim = Box(0.05, 0.1, 0.8, 0.8)
    frame, crop = cropper.crop(Frame(tuple(planes), width, height, "bt709"), 0)
    assert (frame.width, frame.colours) == (320, "bt709") and frame.height % 2 == 0
    for plane in frame.planes:
        assert 1 - plane.mean() / 200 == pytest.approx((200 - crop.x) / crop.w, abs=0.003)


def test_a_torn_frame_is_not_passed_on():
    with pytest.raises(TornFrameError):
        Cropper(64).crop(Frame((np.zeros((8, 8, 3), np.uint8),), 8, 8, "bgr", intact=lambda: False), 0)
