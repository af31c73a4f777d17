import av
import pytest

from foveate.video.convert import to_bgr
from foveate.video.encoding import add_h264, picture_for
from foveate.video.files.reader import VideoFile
from foveate.video.frame import Frame
from support.video import card, colour_error, number_in, write_clip


@pytest.mark.parametrize(
    ("pix_fmt", "colours", "size"),
    [
        ("yuv420p", "bt709", (198, 142)),
        ("yuv420p", "bt709-full", (192, 144)),
        ("yuv422p", "bt601", (192, 144)),
        ("yuv444p", "bt601-full", (191, 143)),
    ],
)
def test_frames_of_any_layout_keep_their_colours_and_times(tmp_path, pix_fmt, colours, size):
    cards = [card(number, *size) for number in range(3)]
    with VideoFile(write_clip(tmp_path / "a.mp4", cards, pix_fmt=pix_fmt, colours=colours)) as video:
        frames = [frame for frame, _ in video]
    with av.open(tmp_path / "b.mp4", "w") as container:
        stream = add_h264(container, frames[0], 30)
        for frame, time_s in zip(frames, (0, 0.033, 0.5), strict=True):
            container.mux(stream.encode(picture_for(stream.codec_context, frame, time_s)))
        container.mux(stream.encode(None))
    with VideoFile(tmp_path / "b.mp4") as video:
        frames, times = zip(*video, strict=True)
    assert [number_in(frame) for frame in frames] == [0, 1, 2] and times == pytest.approx((0, 0.033, 0.5))
    assert colour_error(to_bgr(frames[-1])) <= 6


def test_a_live_encoder_holds_no_frame_back_and_keeps_to_its_bit_rate(tmp_path):
    frames = [Frame.from_bgr(card(number)) for number in range(60)]
    with av.open(tmp_path / "a.flv", "w") as container:
        stream = add_h264(container, frames[0], 10, bit_rate=50_000, live=True)
        packets = [
            stream.encode(picture_for(stream.codec_context, frame, n / 10)) for n, frame in enumerate(frames)
        ]
    assert {len(each) for each in packets} == {1}
    assert sum(packet.is_keyframe for (packet,) in packets) >= 6
    assert sum(packet.size for (packet,) in packets) * 8 < 7.2 * 50_000
