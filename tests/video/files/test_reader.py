import os
import wave

import av
import numpy as np
import pytest

from foveate.errors import FoveateError, UsageError
from foveate.video.files.reader import VideoFile
from support.video import add_encoder, card, encode, number_in, write_clip

INDEX_FIRST = {"movflags": "+faststart"}


def read_into(numbers, path):
    with VideoFile(path) as video:
        for frame, _ in video:
            numbers.append(number_in(frame))
    return numbers


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.flv", "a.h264", "10:15 é %d #1.MOV"])
def test_every_frame_comes_in_order_with_its_time(tmp_path, name):
    with VideoFile(write_clip(tmp_path / name, 12, fps=25, tune="psnr", bf="2")) as video:
        frames, times = zip(*video, strict=True)
        assert video.fps == 25
    assert [number_in(frame) for frame in frames] == list(range(12))
    assert times == pytest.approx([number / 25 for number in range(12)])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_the_count_is_known_beforehand(tmp_path, name):
    with VideoFile(write_clip(tmp_path / name, 12)) as video:
        assert video.frame_count == 12


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_uneven_times_are_kept_and_longer_sound_is_no_cut(tmp_path, name):
    with av.open(str(tmp_path / name), "w") as container:
        stream, sound = add_encoder(container, "libx264", (192, 144)), container.add_stream("mp2", 48000)
        for number in (0, 1, 5, 20):
            container.mux(encode(stream, card(number), number))
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 192_000), np.int16), "s16", "stereo")
        silence.sample_rate, silence.pts = 48000, 0
        container.mux([*sound.encode(silence), *sound.encode(None), *stream.encode(None)])
    with VideoFile(tmp_path / name) as video:
        assert [round(time_s * 30) for _, time_s in video] == [0, 1, 5, 20]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv"])
@pytest.mark.parametrize("share", [0.3, 0.6, 0.85])
def test_a_cut_file_yields_what_it_has_and_then_says_so(tmp_path, name, share):
    path = write_clip(tmp_path / name, 30, muxer=INDEX_FIRST)
    os.truncate(path, int(path.stat().st_size * share))
    numbers = []
    with pytest.raises(FoveateError, match=f"{name} is cut off"):
        read_into(numbers, path)
    assert abs(len(numbers) - 30 * share) < 5
    assert numbers[:-1] == list(range(len(numbers) - 1))


def test_damage_in_the_middle_loses_no_later_frame(tmp_path):
    path = write_clip(tmp_path / "a.mp4", 30, g="5")
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 9000] = bytes(9000)
    path.write_bytes(data)
    numbers = []
    with pytest.raises(FoveateError, match="is damaged"):
        read_into(numbers, path)
    assert numbers[-5:] == [25, 26, 27, 28, 29]


def write_sound(path):
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))


@pytest.mark.parametrize(
    ("name", "make", "words", "status"),
    [
        ("gone.mp4", lambda path: None, "does not exist", 2),
        ("folder", lambda path: path.mkdir(), "is a folder", 2),
        ("pipe", os.mkfifo, "not an ordinary file", 2),
        ("empty.mp4", lambda path: path.touch(), "is empty", 1),
        ("notes.mp4", lambda path: path.write_text("Dear all,\n" * 500), "not a video file", 1),
        ("notes.txt", lambda path: path.write_text("Dear all,\n" * 500), "no video", 1),
        ("notes.jpg", lambda path: path.write_text("Dear all,\n" * 500), "no picture", 1),
        ("sound.wav", write_sound, "no video", 1),
        ("cut.mp4", lambda path: os.truncate(write_clip(path), 9000), "cut off", 1),
    ],
)
def test_what_is_not_video_gets_one_clear_error(tmp_path, capfd, name, make, words, status):
    make(tmp_path / name)
    with pytest.raises(FoveateError, match=words) as caught:
        read_into([], tmp_path / name)
    assert name in str(caught.value)
    assert isinstance(caught.value, UsageError) == (status == 2)
    assert capfd.readouterr().err == ""


def test_real_clips_are_whole(footage):
    for name in ("three-faces", "short_hamilton_clip", "intel_asl_again", "foreman_cif"):
        with VideoFile(footage / "clips" / f"{name}.mp4") as video:
            assert sum(1 for _ in video) == video.frame_count
