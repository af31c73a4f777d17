from dataclasses import replace

import cv2
import pytest

from foveate.errors import FoveateError, UsageError
from foveate.video.files.reader import VideoFile
from foveate.video.frame import Frame
from foveate.video.output import VideoWriter
from support.video import card, colour_error, number_in


@pytest.mark.parametrize("name", ["out.mp4", "out.MKV", "12:30.avi"])
def test_another_program_reads_what_is_written(tmp_path, name):
    with VideoWriter(tmp_path / name, 29.97) as writer:
        for number in range(6):
            writer.write(Frame.from_bgr(card(number, 191, 143)), number / 29.97)
    player = cv2.VideoCapture(str(tmp_path / name))
    images = [player.read()[1] for _ in range(7)]
    assert images.pop() is None
    assert player.get(cv2.CAP_PROP_FPS) == pytest.approx(29.97, abs=0.01)
    assert {image.shape for image in images} == {(144, 192, 3)}
    assert max(map(colour_error, images)) <= 6


def test_later_sizes_are_scaled_and_the_pixel_shape_is_kept(tmp_path):
    with VideoWriter(tmp_path / "out.mp4", 25) as writer:
        writer.write(replace(Frame.from_bgr(card(1)), pixel_aspect=12 / 11), 0)
        writer.write(Frame.from_bgr(card(2, 320, 180)), 0.04)
    with VideoFile(tmp_path / "out.mp4") as video:
        assert [(number_in(f), f.width, f.pixel_aspect) for f, _ in video] == [
            (1, 192, 12 / 11),
            (2, 192, 12 / 11),
        ]


def test_failures_name_the_file(tmp_path):
    with pytest.raises(UsageError, match=r"out\.csv: end its name in \.mp4"):
        VideoWriter(tmp_path / "out.csv", 25)
    (tmp_path / "full.mp4").symlink_to("/dev/full")
    for name, words in {"missing/out.mp4": "No such file", "full.mp4": "No space left"}.items():
        with (
            pytest.raises(FoveateError, match=f"{name}: {words}"),
            VideoWriter(tmp_path / name, 25) as writer,
        ):
            writer.write(Frame.from_bgr(card(0)), 0)
