"""Clocks as cameras and recorders keep them."""

import av
import pytest

from foveate.errors import UsageError
from foveate.video.files.reader import VideoFile
from foveate.video.settings import VideoSettings
from support.video import add_encoder, card, encode, number_in, write_clip


def times_of(path, **settings):
    with VideoFile(path, VideoSettings(**settings)) as video:
        return [time_s for _, time_s in video]


def write_stamped(path, stamps, muxer=None):
    """The timestamps count thirtieths of a second."""
    with av.open(str(path), "w", container_options=muxer) as container:
        stream = add_encoder(container, "libx264", (192, 144))
        for number, stamp in enumerate(stamps):
            (packet,) = encode(stream, card(number), number)
            packet.pts = packet.dts = stamp
            container.mux(packet)
    return path


@pytest.mark.parametrize(
    ("name", "codec"), [("a.h264", "libx264"), ("a.hevc", "libx265"), ("a.m4v", "mpeg4")]
)
def test_a_bare_stream_runs_at_the_rate_that_it_states(tmp_path, name, codec):
    assert times_of(write_clip(tmp_path / name, 6, codec, fps=15)) == pytest.approx(
        [n / 15 for n in range(6)]
    )


def test_fps_times_a_file_only_where_its_timestamps_are_missing_or_not_trusted(tmp_path):
    bare, stamped = write_clip(tmp_path / "a.h264", 3), write_clip(tmp_path / "a.mp4", 3)
    assert times_of(bare, fps=10) == pytest.approx([0, 0.1, 0.2])
    assert times_of(stamped, fps=10) == pytest.approx([0, 1 / 30, 2 / 30])
    assert times_of(stamped, fps=10, timestamps=False) == pytest.approx([0, 0.1, 0.2])


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.mp4", "a.flv"])
@pytest.mark.parametrize("start_s", [3600, 2**33 / 90_000 - 30, 2**33 / 90_000 - 1])
def test_a_whole_file_is_whole_wherever_its_clock_starts(tmp_path, name, start_s):
    """The clock of MPEG-TS wraps after 2³³ ticks."""
    path = write_stamped(tmp_path / name, [round(start_s * 30) + 3 * number for number in range(20)])
    assert times_of(path) == pytest.approx([number / 10 for number in range(20)], abs=0.002)


def test_repeated_timestamps_do_not_shift_later_frames(tmp_path):
    times = times_of(write_stamped(tmp_path / "a.mkv", [0, 1, 1, 3, 4, 4, 6, 7]))
    assert times == sorted(set(times)) and times[-1] == pytest.approx(7 / 30, abs=0.001)


def test_bare_pixels_are_read_at_the_size_and_rate_given(tmp_path):
    path = write_clip(tmp_path / "a.yuv", 3, "rawvideo", pix_fmt="yuyv422")
    with VideoFile(path, VideoSettings(width=192, height=144, format="YUYV", fps=5)) as video:
        assert [(number_in(frame), round(time_s * 5)) for frame, time_s in video] == [(0, 0), (1, 1), (2, 2)]
    with pytest.raises(UsageError, match="give their `width` and `height`"):
        times_of(path)
