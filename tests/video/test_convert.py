import av
import cv2
import numpy as np
import pytest

from foveate.video.convert import to_bgr, to_grey
from foveate.video.frame import Frame, TornFrameError
from support.video import card, colour_error


def padded_frame(image, colours):
    """FFmpeg's conversion to YUV, with rubbish in the padding."""
    picture = av.VideoFrame.from_ndarray(image, format="bgr24").reformat(
        format="yuv420p",
        dst_colorspace="ITU" + colours[2:5],
        dst_color_range="JPEG" if colours.endswith("full") else "MPEG",
    )
    views = [np.frombuffer(p, np.uint8).reshape(p.height, -1)[:, : p.width] for p in picture.planes]
    planes = tuple(np.pad(view, ((0, 3), (0, 9)), constant_values=7) for view in views)
    return Frame(planes, picture.width, picture.height, colours)


@pytest.mark.parametrize("colours", ["bt601", "bt601-full", "bt709", "bt709-full"])
@pytest.mark.parametrize("width", [None, 30, 100, 400])
def test_colours_come_back_at_any_size(colours, width):
    image = to_bgr(padded_frame(card(0, 193, 145), colours), width)
    assert colour_error(image) <= 2
    assert np.abs(image[0, -1].astype(int) - 235).max() <= 2, "padding leaked in"


@pytest.mark.parametrize("colours", ["bt601", "bt601-full", "bgr"])
def test_grey_spans_the_full_range(colours):
    image = card(5)
    frame = Frame.from_bgr(image) if colours == "bgr" else padded_frame(image, colours)
    assert np.abs(to_grey(frame).astype(int) - cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)).max() <= 1


@pytest.mark.parametrize(
    ("asked", "shape"), [((), (144, 192)), ((96,), (72, 96)), ((None, 36), (36, 48)), ((10, 50), (50, 10))]
)
def test_a_missing_side_keeps_the_proportions(asked, shape):
    assert to_bgr(Frame.from_bgr(card(0)), *asked).shape == (*shape, 3)


@pytest.mark.parametrize("width", [200, 120, 50])
def test_shrinking_averages_noise_away(width):
    noise = np.random.default_rng(0).integers(0, 256, (600, 600), np.uint8)
    assert to_grey(Frame.from_bgr(noise), width).std() < 0.45 * noise.std()


@pytest.mark.parametrize("convert", [to_bgr, to_grey])
def test_the_result_is_a_copy_and_a_torn_frame_is_refused(convert):
    image = card(0)
    assert not np.shares_memory(convert(Frame.from_bgr(image)), image)
    with pytest.raises(TornFrameError):
        convert(Frame((image,), 192, 144, "bgr", intact=lambda: False))
