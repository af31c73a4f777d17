"""A digital crop of another shape than its source, under the real controller."""

import math

import numpy as np
import pytest

from foveate.bus.messages import Track, Tracks
from foveate.control.eptz.cropper import Cropper
from foveate.control.settings import ControlSettings
from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.video.picture_size import SizeOptions
from support.live_crop import Reframer

FPS = 15
MEDIUM = ControlSettings(shot="medium")


def crops_of(faces, size, aspect, pixel_aspect=1.0):
    reframer = Reframer(MEDIUM, 64, SizeOptions.parse(None, aspect))
    frame = Frame((np.zeros((size[1], size[0], 3), np.uint8),), *size, "bgr", (0, 0), pixel_aspect)
    for number, face in enumerate(faces):
        seen = {"target": 1, "tracks": [Track(1, "tracked", face, 1.0)]}
        t_ns = round(number / FPS * 1e9)
        reframer(frame, Tracks(t_ns=t_ns, frame=number, ready_ns=0, width=size[0], height=size[1], **seen))
        yield reframer.crop


@pytest.mark.parametrize(
    ("size", "aspect", "pixel_aspect"),
    [((320, 180), "9:16", 1), ((240, 180), "9:16", 1), ((240, 180), "1:1", 4 / 3), ((180, 320), "16:9", 1)],
)
@pytest.mark.parametrize("row", [0.15, 0.39, 0.65])
def test_a_medium_shot_has_the_shape_and_the_same_headroom_in_any_source(size, aspect, pixel_aspect, row):
    face = Box.around(0.68 * size[0], row * size[1], 12, 14)
    *_, crop = crops_of([face] * 10 * FPS, size, aspect, pixel_aspect)
    assert crop.w * pixel_aspect / crop.h == pytest.approx(SizeOptions.parse(None, aspect).aspect)
    assert (face.centre[0] - crop.x) / crop.w == pytest.approx(0.5, abs=0.1)
    assert face.h / crop.h == pytest.approx(0.2, abs=0.04)
    assert (face.y - crop.y) / crop.h == pytest.approx(0.19, abs=0.03)


def test_an_upright_crop_keeps_a_walker_and_reaches_both_edges():
    faces = [Box.around(160 + 146 * math.sin(n / FPS / 5), 60, 20, 24) for n in range(28 * FPS)]
    crops = list(crops_of(faces, (320, 180), "9:16"))
    assert all(crop.shared_area(face) > 0.99 * face.area for crop, face in zip(crops, faces, strict=True))
    assert min(crop.x for crop in crops) == pytest.approx(0, abs=1)
    assert max(crop.x + crop.w for crop in crops) == pytest.approx(320, abs=1)


@pytest.mark.parametrize(
    ("size", "aspect", "most", "expected"),
    [
        (None, None, 640, (640, 360)),
        (None, "9:16", 1280, (608, 1080)),
        (None, "9:16", 360, (360, 640)),
        ("720x1280", None, 360, (720, 1280)),
    ],
)
def test_the_picture_has_its_size_and_is_not_squeezed_even_without_a_pose(size, aspect, most, expected):
    frame = Frame.from_bgr(np.zeros((1080, 1920, 3), np.uint8))
    picture, crop = Cropper(most, SizeOptions.parse(size, aspect)).crop(frame, 0)
    assert picture.size == (*expected, 1)
    assert crop.w / crop.h == pytest.approx(expected[0] / expected[1], rel=0.01)
