import numpy as np
import pytest

from foveate.video.convert import to_bgr
from foveate.video.frame import Frame
from support.streams import send_mjpeg, serving, watching
from support.video import colour_error, number_in


@pytest.mark.parametrize("rotate", [90, 180, 270])
def test_a_live_picture_is_turned_clockwise_also_after_its_size_has_changed(rotate):
    with serving(send_mjpeg) as port, watching(f"http://127.0.0.1:{port}/video", rotate=rotate) as watcher:
        watcher.until(lambda: len({each.frame.size for each in watcher.captured}) == 2)
    images = [np.rot90(to_bgr(each.frame), rotate // 90).copy() for each in watcher.captured]
    numbers = [number_in(Frame.from_bgr(image)) for image in images]
    assert numbers == sorted(set(numbers)) and all(colour_error(image) <= 10 for image in images)
