"""Clips from a camera's packets, in virtual time. Card n arrives at n tenths of a second."""

import errno
import io
import os

import av
import pytest

from foveate.clips import mp4
from foveate.clips.files import parts_in
from foveate.clips.header import plays_in_browsers
from foveate.clips.settings import ClipSettings
from foveate.clips.writer import MAX_OPEN, ClipWriter
from foveate.video.packet_buffer import PacketBuffer
from support.clips import FPS, S, coded, numbers, shown, visit_id

A, B = visit_id(1), visit_id(2)
FOR_EVER = 10**6 * S
B_FRAMES = {"preset": "medium", "tune": "psnr", "bf": "3", "b_strategy": "0", "sc_threshold": "0"}


class Camera:
    def __init__(self, folder, **settings):
        self.folder, self.buffer, self.now_ns = folder / "clips" / "door", PacketBuffer(), 0
        self.buffer.keep(15)
        self.writer = ClipWriter(self.folder, self.buffer, ClipSettings(save=True, **settings))

    def send(self, stream, packets, write=True):
        for packet in packets:
            self.buffer.add(stream, packet, self.now_ns)
            self.now_ns += S // FPS
            if write:
                self.writer.write(self.now_ns)

    def parts(self, visit=A):
        return parts_in(self.folder, visit)

    def finished(self, visit=A):
        self.writer.close(self.now_ns)
        return [numbers(part) for part in self.parts(visit)]


@pytest.fixture
def camera(tmp_path):
    yield (camera := Camera(tmp_path))
    camera.writer.close(camera.now_ns)


@pytest.mark.parametrize(
    ("codec", "options", "for_browsers"),
    [
        ("libx264", {}, True),
        ("libx264", B_FRAMES, True),
        ("libx264", B_FRAMES | {"x264-params": "open-gop=1"}, True),
        ("libx264", {"pix_fmt": "yuv422p"}, False),
        ("libx265", {"tune": "psnr"}, False),
        ("mpeg4", {}, False),
        ("mjpeg", {}, False),
    ],
)
def test_a_clip_runs_from_the_keyframe_before_to_the_end(camera, codec, options, for_browsers):
    stream, packets = coded(range(70), codec, **options)
    camera.send(stream, packets[:40])
    camera.writer.record(A, 2 * S + S // 20, FOR_EVER)
    camera.send(stream, packets[40:45])
    camera.writer.end(A, 5 * S)
    camera.send(stream, packets[45:])
    assert not camera.writer.busy and not camera.writer.error
    (clip,) = camera.parts()
    assert numbers(clip)[:28] == list(range(20, 48)) and numbers(clip)[-1] in range(49, 55)
    assert [time_s for time_s, _ in shown(clip)[:20]] == pytest.approx([n / FPS for n in range(20)])
    with av.open(clip) as container:
        assert 0 < container.duration / av.time_base - shown(clip)[-1][0] < 0.3
    assert plays_in_browsers(clip) == for_browsers
    assert clip.stat().st_mode & 0o777 == 0o600


def test_the_pictures_are_the_cameras_own_bytes(camera):
    stream, packets = coded(range(12))
    camera.writer.record(A, 0, FOR_EVER)
    camera.send(stream, packets)
    camera.finished()
    stored = camera.parts()[0].read_bytes()
    assert all(bytes(packet).rpartition(b"\0\0\1")[2] in stored for packet in packets)


@pytest.mark.parametrize("options", [{}, B_FRAMES])
def test_an_unfinished_clip_plays_to_within_a_second_even_if_cut_in_a_fragment(camera, options):
    camera.writer.record(A, 0, FOR_EVER)
    camera.send(*coded(range(50), g="100", **options))
    stored = camera.parts()[0].read_bytes()
    assert numbers(io.BytesIO(stored))[:40] == list(range(40)) and plays_in_browsers(camera.parts()[0])
    with av.open(io.BytesIO(stored[:-700])) as cut:
        pictures = cut.decode(video=0)
        assert all(next(pictures) for _ in range(30))


def test_a_reconnect_and_a_new_size_stay_in_one_file_and_a_new_codec_starts_a_part(camera):
    camera.writer.record(A, 0, FOR_EVER)
    camera.send(*coded(range(15)))
    camera.now_ns += 3 * S
    stream, packets = coded(range(100, 125), size=(192, 96))
    camera.send(stream, packets[5:])
    camera.send(*coded(range(200, 210), "mjpeg"))
    assert camera.finished() == [[*range(15), *range(110, 125)], list(range(200, 210))]
    assert shown(camera.parts()[0])[15][0] == pytest.approx(5.0)


def test_a_wrong_description_of_the_session_gives_way_to_the_streams_own_parameters(camera):
    stream, packets = coded(range(10))
    stream.extradata = b"\0\0\0\1\x67\x6e"
    camera.writer.record(A, 0, FOR_EVER)
    camera.send(stream, packets)
    assert camera.finished() == [list(range(10))] and plays_in_browsers(camera.parts()[0])


def test_parameter_sets_that_come_only_in_the_description_serve_and_new_ones_start_a_part(camera):
    camera.writer.record(A, 0, FOR_EVER)
    for size in (96, 48), (96, 48), (192, 96):
        stream, packets = coded(range(10), size=size)
        stream.extradata, start_code, picture = bytes(packets[0]).rpartition(b"\0\0\1")
        packets[0] = av.Packet(start_code + picture)
        packets[0].pts, packets[0].is_keyframe = 0, True
        camera.send(stream, packets)
    assert camera.finished() == [[*range(10)] * 2, [*range(10)]]


def test_a_connection_of_which_nothing_could_be_decoded_is_left_out(camera):
    camera.writer.record(A, 0, FOR_EVER)
    stream, packets = coded(range(10))
    stream.width = 0
    camera.send(stream, packets)
    camera.send(*coded(range(50, 60)))
    assert camera.finished() == [list(range(50, 60))]


def test_people_who_come_together_share_a_file_and_later_ones_get_their_own(camera):
    stream, packets = coded(range(160))
    camera.writer.record(A, 0, 3 * S)
    camera.send(stream, packets[:20])
    camera.writer.record(B, S, FOR_EVER)
    camera.send(stream, packets[20:140])
    camera.writer.record(visit_id(3), 12 * S, FOR_EVER)
    camera.send(stream, packets[140:])
    assert camera.finished(B) == [list(range(160))] and camera.finished(visit_id(3)) == [
        list(range(120, 160))
    ]
    assert camera.parts(A)[0].samefile(camera.parts(B)[0])


def test_a_crowd_keeps_few_files_open_and_nobody_loses_a_picture(camera):
    stream, packets = coded(range(110 * (MAX_OPEN + 2)), size=(48, 18))
    for visit in range(MAX_OPEN + 2):
        camera.writer.record(visit_id(visit), camera.now_ns, FOR_EVER)
        camera.send(stream, packets[110 * visit : 110 * (visit + 1)])
    assert len({path.stat().st_ino for path in camera.folder.iterdir() if is_open(path)}) == MAX_OPEN
    for visit in range(MAX_OPEN + 2):
        seen = {number for part in camera.finished(visit_id(visit)) for number in part}
        assert seen >= set(range(110 * visit, len(packets)))


def is_open(path):
    with os.scandir("/proc/self/fd") as descriptors:
        return any(os.path.exists(fd.path) and path.samefile(fd.path) for fd in descriptors)  # noqa: PTH110


def test_one_long_stay_cannot_take_the_whole_cap(tmp_path):
    camera = Camera(tmp_path, max_mb=1)
    camera.writer.record(A, 0, FOR_EVER)
    camera.send(*coded(range(100), "mjpeg", (192, 144), qmax="2"))
    assert not camera.writer.busy and 200_000 < camera.parts()[0].stat().st_size < 230_000


def test_after_a_stall_longer_than_the_buffer_it_goes_on_at_a_keyframe_and_counts_the_loss(camera):
    stream, packets = coded(range(200))
    camera.writer.record(A, 0, FOR_EVER)
    camera.send(stream, packets[:15])
    camera.send(stream, packets[15:], write=False)
    assert camera.finished() == [[*range(15), *range(40, 200)]] and camera.writer.lost_packets == 25


def test_a_full_disk_is_reported_and_what_was_stored_plays_and_the_rest_is_the_next_part(camera, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    stream, packets = coded(range(120))
    camera.writer.record(A, 0, FOR_EVER)
    camera.send(stream, packets[:30])
    with monkeypatch.context() as patch:
        patch.setattr(mp4.os, "pwrite", refuse)
        camera.send(stream, packets[30:80])
    assert "No space left" in camera.writer.error
    camera.send(stream, packets[80:])
    first, second = camera.finished()
    assert first[:20] == list(range(20)) and second == list(range(20, 120)) and not camera.writer.error
    assert len(list(camera.folder.iterdir())) == 2


def test_a_visit_without_any_keyframe_is_reported(camera):
    stream, packets = coded(range(30), g="100")
    camera.writer.record(A, 0, 2 * S)
    camera.send(stream, packets[1:])
    assert "no keyframe" in camera.writer.error and not camera.parts()
