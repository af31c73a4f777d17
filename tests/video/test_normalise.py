"""Files as cameras and phones make them all give the same upright, progressive picture."""

from fractions import Fraction

import numpy as np
import pytest

from foveate.video.convert import to_bgr, to_grey
from foveate.video.files.reader import VideoFile
from foveate.video.settings import VideoSettings
from support.video import card, colour_error, number_in, write_clip


def frames_of(path, **settings):
    with VideoFile(path, VideoSettings(**settings)) as video:
        return [frame for frame, _ in video]


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt", "colours", "size"),
    [
        ("a.mp4", "libx264", "yuv420p", None, (192, 144)),
        ("a.mp4", "libx264", "yuv420p", "bt709", (198, 142)),
        ("a.mp4", "libx264", "yuv420p", "bt709-full", (192, 144)),
        ("a.mp4", "libx264", "yuv444p", "bt601-full", (191, 143)),
        ("a.mp4", "libx264", "yuv420p10le", "bt709", (192, 144)),
        ("a.mkv", "libx265", "yuv420p10le", "bt709-full", (192, 144)),
        ("a.mov", "libx264", "yuv422p10le", "bt709", (192, 144)),
        ("a.avi", "mjpeg", "yuvj420p", None, (191, 143)),
        ("a.avi", "mjpeg", "yuvj422p", None, (192, 144)),
        ("a.nut", "rawvideo", "yuv420p", None, (191, 143)),
        ("a.nut", "rawvideo", "yuyv422", None, (192, 144)),
        ("a.nut", "rawvideo", "uyvy422", None, (192, 144)),
        ("a.nut", "rawvideo", "nv12", None, (192, 144)),
        ("a.nut", "rawvideo", "yuv411p", None, (192, 144)),
        ("a.nut", "rawvideo", "rgb24", None, (191, 143)),
        ("a.mov", "png", "rgba", None, (191, 143)),
    ],
)
def test_colours_and_size_are_right(tmp_path, name, codec, pix_fmt, colours, size):
    cards = [card(number, *size) for number in range(3)]
    frames = frames_of(write_clip(tmp_path / name, cards, codec, pix_fmt=pix_fmt, colours=colours))
    assert [number_in(frame) for frame in frames] == [0, 1, 2]
    for frame in frames:
        assert (frame.width, frame.height) == size
        assert all(plane.flags.c_contiguous for plane in frame.planes)
        assert colour_error(to_bgr(frame)) <= 5


def test_one_channel_becomes_a_grey_picture(tmp_path):
    (frame,) = frames_of(write_clip(tmp_path / "a.nut", 1, "rawvideo", pix_fmt="gray"))
    assert np.abs(to_bgr(frame)[10, [140, 180]].astype(int) - [[20], [235]]).max() <= 2


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_phone_clip_is_turned_upright(tmp_path, turns):
    stored = [np.ascontiguousarray(np.rot90(card(number), -turns)) for number in range(3)]
    path = write_clip(tmp_path / "a.mp4", stored, prepare=lambda s: s.set_display_rotation(90 * turns))
    frames = frames_of(path)
    assert [(number_in(f), f.width, f.height) for f in frames] == [(n, 192, 144) for n in range(3)]
    assert colour_error(to_bgr(frames[-1])) <= 5


@pytest.mark.parametrize(("tag", "rotate"), [(0, 90), (0, 180), (0, 270), (90, 90), (90, 180)])
def test_rotate_turns_clockwise_after_the_tag(tmp_path, tag, rotate):
    stored = [np.ascontiguousarray(np.rot90(card(5), (rotate - tag) // 90))]
    path = write_clip(tmp_path / "a.mp4", stored, prepare=lambda s: s.set_display_rotation(tag))
    (frame,) = frames_of(path, rotate=rotate, pixel_aspect=2)
    assert (number_in(frame), frame.width, frame.height) == (5, 192, 144)
    assert frame.pixel_aspect == (0.5 if (rotate - tag) % 180 else 2)


def combed(width=720, height=480):
    """A bar that moved 40 px between the two fields."""
    image = np.zeros((height, width, 3), np.uint8)
    image[0::2, 300:400] = image[1::2, 340:440] = 255
    return image


def combing(frame):
    return np.abs(np.diff(to_grey(frame).astype(int), axis=0)).max()


def test_television_is_not_combed_and_keeps_its_pixel_shape(tmp_path):
    def narrow(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(10, 11)

    path = write_clip(tmp_path / "a.mkv", [combed()] * 2, prepare=narrow, flags="+ildct+ilme", crf="8")
    frames = frames_of(path)
    assert len(frames) == 2
    for frame in frames:
        assert combing(frame) < 20
        assert (frame.width, frame.height, frame.pixel_aspect) == (720, 480, pytest.approx(10 / 11, abs=1e-3))
    assert combing(frames_of(path, deinterlace=False)[0]) > 200


def test_settings_correct_a_source_that_says_nothing(tmp_path):
    path = write_clip(tmp_path / "a.nut", [combed(720, 576)], "rawvideo", pix_fmt="yuyv422")
    assert combing(frames_of(path)[0]) > 200
    (frame,) = frames_of(path, deinterlace=True, pixel_aspect=1.09)
    assert (combing(frame), frame.height, frame.pixel_aspect) == (0, 576, 1.09)


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv420p10le"])
def test_the_size_may_change_in_mid_file(tmp_path, pix_fmt):
    sizes = [(192, 144), (320, 180)]
    parts = [write_clip(tmp_path / "part.ts", [card(0, *s)] * 4, pix_fmt=pix_fmt).read_bytes() for s in sizes]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    with VideoFile(tmp_path / "joined.ts") as video:
        frames, times = zip(*video, strict=True)
    assert [(frame.width, frame.height) for frame in frames] == [sizes[0]] * 4 + [sizes[1]] * 4
    assert times == pytest.approx([number / 30 for number in range(8)])
    assert max(colour_error(to_bgr(frame)) for frame in frames) <= 5
