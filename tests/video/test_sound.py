"""Sound stays in step with the picture, whatever the two files' codecs and clocks."""

import av
import pytest

from foveate.video.files.reader import VideoFile
from foveate.video.output import VideoWriter
from support.sound import beeps_and_flashes, lags_s, write_beeps

WITHIN_S = 0.02


def rewritten(source, path):
    with VideoFile(source) as file, VideoWriter(path, file.fps, sound_of=file) as writer:
        for frame, time_s in file:
            writer.write(frame, time_s)
    return path


def sound_of(path):
    with av.open(str(path)) as container:
        (stream,) = container.streams.audio
        return (
            stream.codec_context.codec.canonical_name,
            stream.language,
            [*map(bytes, container.demux(stream))],
        )


@pytest.mark.parametrize(
    ("name", "codec", "rate", "output", "stored"),
    [
        ("a.mp4", "aac", 44_100, "b.mp4", "aac"),
        ("a.mp4", "aac", 48_000, "b.mkv", "aac"),
        ("a.mp4", "aac", 44_100, "b.avi", "pcm_s16le"),
        ("a.ts", "aac", 48_000, "b.mp4", "aac"),
        ("a.ts", "ac3", 48_000, "b.mov", "ac3"),
        ("a.ts", "mp2", 48_000, "b.mp4", "aac"),
        ("a.mkv", "libopus", 48_000, "b.mp4", "opus"),
        ("a.mkv", "libopus", 48_000, "b.mov", "aac"),
        ("a.nut", "pcm_alaw", 8000, "b.mp4", "aac"),
        ("a.mov", "pcm_s24le", 48_000, "b.mp4", "aac"),
        ("a.mov", "pcm_s16be", 48_000, "b.mov", "pcm_s16be"),
        ("a.avi", "pcm_mulaw", 8000, "b.mkv", "aac"),
        ("a.avi", "pcm_s16le", 44_100, "b.mkv", "pcm_s16le"),
        ("a.avi", "libmp3lame", 44_100, "b.mp4", "mp3"),
    ],
)
def test_sound_is_copied_where_players_expect_its_codec_and_else_encoded(
    tmp_path, name, codec, rate, output, stored
):
    source = write_beeps(tmp_path / name, 1.5, [0.3, 1], codec, rate=rate)
    path = rewritten(source, tmp_path / output)
    assert sound_of(path)[0] == stored
    assert len(lags_s(path)) == 2 and lags_s(path) == pytest.approx(lags_s(source), abs=WITHIN_S)


def test_copied_sound_is_the_same_bytes_in_the_same_language(tmp_path):
    source = write_beeps(tmp_path / "a.mp4", 1, [0.3])
    assert sound_of(rewritten(source, tmp_path / "b.mp4")) == sound_of(source)


@pytest.mark.parametrize("output", ["b.mp4", "b.mkv", "b.avi"])
@pytest.mark.parametrize(
    ("name", "codec", "clock"),
    [
        ("a.ts", "aac", {"start_s": 2**33 / 90_000 - 1}),
        ("a.ts", "mp2", {"start_s": 5000, "picture_from_s": 0.4}),
        ("a.mkv", "aac", {"picture_from_s": 0.4}),
        ("a.nut", "pcm_alaw", {"gap": (0, 0.4)}),
        ("a.nut", "pcm_alaw", {"gap": (1, 1.3)}),
        ("a.mkv", "pcm_s16le", {"gap": (1, 1.3)}),
    ],
)
def test_late_starts_gaps_and_a_wrapping_clock_shift_nothing(tmp_path, name, codec, clock, output):
    source = write_beeps(tmp_path / name, 2, [0.6, 1.6], codec, rate=48_000, **clock)
    path = rewritten(source, tmp_path / output)
    assert len(lags_s(path)) == 2 and lags_s(path) == pytest.approx(lags_s(source), abs=WITHIN_S)
    assert beeps_and_flashes(path)[1][0] < 0.7


def test_a_long_gap_in_encoded_sound_shifts_nothing(tmp_path):
    source = write_beeps(tmp_path / "a.nut", 14, [0.5, 13.5], "pcm_alaw", rate=8000, gap=(1, 13))
    assert lags_s(rewritten(source, tmp_path / "b.mp4")) == pytest.approx([0, 0], abs=WITHIN_S)


@pytest.mark.parametrize("codec", ["aac", "mp2"])
def test_recordings_that_were_joined_stay_in_step(tmp_path, codec):
    part = write_beeps(tmp_path / "part.ts", 1.5, [0.7], codec, rate=48_000, start_s=10)
    (tmp_path / "a.ts").write_bytes(part.read_bytes() * 3)
    path = rewritten(tmp_path / "a.ts", tmp_path / "b.mp4")
    assert lags_s(path) == pytest.approx([*lags_s(part)] * 3, abs=WITHIN_S)
