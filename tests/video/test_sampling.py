import dataclasses

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.geometry.box import Box
from foveate.video.frame import Frame, TornFrameError
from foveate.video.sampling import patch

NOISE = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)


def test_the_whole_frame_at_its_own_size_is_the_frame():
    assert np.array_equal(patch(Frame.from_bgr(NOISE), Box(0, 0, 80, 60), 80, 60), NOISE)


@given(st.floats(-50, 100), st.floats(-50, 100), st.floats(1, 40), st.floats(1, 30))
def test_enlarging_is_bilinear_with_repeated_edges(x, y, w, h):
    xs = np.clip(x + (np.arange(20) + 0.5) * w / 20 - 0.5, 0, 79)
    ys = np.clip(y + (np.arange(15) + 0.5) * h / 15 - 0.5, 0, 59)
    across = np.maximum(1 - abs(xs[:, None] - np.arange(80)), 0)
    down = np.maximum(1 - abs(ys[:, None] - np.arange(60)), 0)
    expected = np.einsum("jy,yxc,ix->jic", down, NOISE, across, optimize=True)
    assert abs(patch(Frame.from_bgr(NOISE), Box(x, y, w, h), 20, 15) - expected).max() < 1.6


def test_shrinking_halves_noise_and_shifts_nothing():
    noise = np.random.default_rng(1).integers(0, 256, (600, 600, 3), np.uint8)
    assert patch(Frame.from_bgr(noise), Box(0, 0, 600, 600), 60, 60).std() < 0.55 * noise.std()
    ramp = Frame.from_bgr(np.tile(np.arange(256, dtype=np.uint8), (100, 1)))
    found = patch(ramp, Box(10.3, 0, 230, 100), 20, 4)[0, :, 0]
    assert abs(found - (10.3 + (np.arange(20) + 0.5) * 11.5 - 0.5)).max() <= 0.55


@pytest.mark.parametrize("shift", [(0, 0), (1, 0), (1, 1), (2, 0)])
@pytest.mark.parametrize("colours", ["bt601", "bt601-full", "bt709", "bt709-full"])
def test_padded_read_only_yuv_gives_the_colours_that_it_encodes(colours, shift):
    image = cv2.resize(NOISE[:2, :2], (80, 60))
    red, blue = (0.299, 0.114) if "601" in colours else (0.2126, 0.0722)
    black, luma_range, chroma_range = (0, 255, 255) if "full" in colours else (16, 219, 224)
    b, g, r = image.transpose(2, 0, 1) / 255
    luma = red * r + (1 - red - blue) * g + blue * b
    small = (80 >> shift[0], 60 >> shift[1])
    chroma = [
        cv2.resize(128 + chroma_range * (part - luma) / (2 - 2 * share), small)
        for part, share in ((b, blue), (r, red))
    ]
    planes = [np.pad(p.round().astype(np.uint8), (0, 7)) for p in (black + luma_range * luma, *chroma)]
    planes[1].setflags(write=False)
    box = Box(-9, -9, 100, 80)
    found = patch(Frame(tuple(planes), 80, 60, colours, shift), box, 50, 40)
    assert abs(found - patch(Frame.from_bgr(image), box, 50, 40).astype(int)).max() <= 4


@given(st.floats(-50, 100), st.floats(-50, 100), st.floats(-200, 200), st.floats(-200, 200))
def test_a_grey_yuv_picture_gives_the_very_pixels_of_its_bgr_twin(x, y, w, h):
    grey, neutral, box = NOISE[:, :, 0].copy(), np.full((30, 40), 128, np.uint8), Box(x, y, w, h)
    found = patch(Frame((grey, neutral, neutral), 80, 60, "bt601-full"), box, 20, 15)
    assert np.array_equal(found, patch(Frame.from_bgr(grey), box, 20, 15))


@pytest.mark.parametrize("value", [float("nan"), float("inf"), -1e30, 1e30, 0, -5])
def test_no_box_reads_outside_the_picture(value):
    plane = np.pad(np.full((6, 8, 3), 9, np.uint8), ((0, 2), (0, 2), (0, 0)))
    yuv = plane[:, :, 0].copy(), *[np.pad(np.full((3, 4), 128, np.uint8), (0, 1))] * 2
    for box in (Box(value, value, 4, 4), Box(1, 1, value, value)):
        assert (patch(Frame(yuv, 8, 6, "bt601-full"), box, 5, 5) == 9).all()
        assert (patch(Frame((plane,), 8, 6, "bgr"), box, 5, 5) == 9).all()


def test_a_torn_frame_gives_no_patch():
    with pytest.raises(TornFrameError):
        patch(dataclasses.replace(Frame.from_bgr(NOISE), intact=lambda: False), Box(0, 0, 9, 9), 4, 4)
