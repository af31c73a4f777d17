"""`foveate track` on files as cameras, recorders and phones save them, and the files that it writes."""

import csv
import json
import os
import resource
import signal
from contextlib import contextmanager

import av
import numpy as np
import pytest

from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim
from foveate.sim.routes import Route
from foveate.video.convert import to_bgr, to_grey
from foveate.video.files.reader import VideoFile
from foveate.video.settings import VideoSettings
from support.commands import run_command
from support.pipeline_rig import scene_of
from support.sound import lags_s, write_beeps
from support.track_command import write_video
from support.video import card, write_clip

AIM = Aim(tilt_deg=2, view_deg=30)
CAMERA = SimulatedCamera(scene_of(Route(7, 2.5), Route(-9, 3.5)))
BOX = ("--box", "4,4,20,20")
WAYS = pytest.mark.parametrize("way", [(), ("--reframe",)], ids=["annotated", "reframed"])


@pytest.fixture(scope="module")
def picture():
    return to_bgr(CAMERA.shoot(0, AIM))


@pytest.fixture
def foveate(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: run_command(capsys, *arguments)


def frames_of(path):
    with VideoFile(path) as video:
        return list(video)


def ids_in(ran):
    return {row["id"] for row in csv.DictReader(ran.stdout.splitlines())}


@WAYS
def test_the_sound_goes_along_in_step(foveate, tmp_path, way):
    source = write_beeps(tmp_path / "a.mp4", 1.5, [0.3, 1])
    assert foveate("track", source, *BOX, "--video", "b.mp4", *way).returncode == 0
    with av.open("b.mp4") as written:
        assert len(written.streams.audio) == 1
    assert lags_s("b.mp4") == pytest.approx([0, 0], abs=0.01)


@WAYS
@pytest.mark.parametrize("name", ["b.mp4", "b.mkv", "b.avi"])
def test_frames_keep_their_times(foveate, tmp_path, way, name):
    times_s = [*np.arange(12) / 25, *np.arange(1, 9) / 2]
    source = write_video(str(tmp_path / "a.mkv"), ((card(0), time_s) for time_s in times_s))
    assert foveate("track", source, *BOX, "--video", name, *way).returncode == 0
    assert [time_s for _, time_s in frames_of(name)] == pytest.approx(
        times_s, abs=0.021 if "avi" in name else 1e-3
    )
    with av.open(name) as written:
        assert written.duration / av.time_base == pytest.approx(4.1, abs=0.11)


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ("", (1400, 144, 1)),
        ("--pixel-aspect 0.5", (1400, 144, 0.5)),
        ("--aspect 9:16", (80, 144, 1)),
        ("--aspect 8 --pixel-aspect 0.5", (700, 88, 1)),
        ("--size 90X160 --aspect 9/16", (90, 160, 1)),
        ("--rotate 90", (144, 1400, 1)),
    ],
)
def test_a_reframed_video_has_the_size_of_its_source_unless_told(foveate, tmp_path, options, size):
    source = write_clip(tmp_path / "a.mp4", [card(0, 1400)] * 2)
    assert foveate("track", source, *BOX, "--reframe", "--video", "b.mp4", *options.split()).returncode == 0
    assert [(frame.width, frame.height, frame.pixel_aspect) for frame, _ in frames_of("b.mp4")] == [size] * 2


def test_the_crop_cuts_where_the_video_does_and_opens_each_shot_on_its_subject(
    foveate, tmp_path, picture, yunet
):
    mirrored = np.ascontiguousarray(picture[:, ::-1])
    mirrored[:, 330:] = 0
    mirrored[280:] = 255
    source = write_clip(tmp_path / "a.mp4", [picture] * 10 + [mirrored] * 10, crf="15")
    assert foveate("track", source, "--reframe", "--aspect", "9:16", "--video", "b.mp4").returncode == 0
    rows = [
        row
        for row in csv.DictReader(foveate("track", "b.mp4").stdout.splitlines())
        if row["state"] == "tracked"
    ]
    centred = {int(row["frame"]) for row in rows if abs(float(row["x"]) + float(row["w"]) / 2 - 101) < 15}
    assert centred >= {0, 9, 19}
    greys = [to_grey(frame).astype(int) for frame, _ in frames_of("b.mp4")]
    assert np.flatnonzero(np.abs(np.diff(greys, axis=0)).mean(axis=(1, 2)) > 2).tolist() == [9]


@pytest.mark.parametrize(("rows", "colorspace"), [(576, 6), (720, 1)])
def test_unmarked_video_is_marked_as_players_show_it_and_not_converted(foveate, tmp_path, rows, colorspace):
    source = write_clip(tmp_path / "a.mp4", [card(0, 720, rows)])
    assert foveate("track", source, "--reframe", "--video", "b.mp4").returncode == 0
    with av.open("b.mp4") as written:
        assert written.streams.video[0].codec_context.colorspace == colorspace
    before, after = ([int(plane[9, 9]) for plane in frames_of(n)[0][0].planes] for n in (source, "b.mp4"))
    assert after == pytest.approx(before, abs=1)


def test_every_video_setting_that_bears_on_a_file_is_an_option(foveate):
    only_live = {"input", "standard", "transport", "verify_tls", "ca_file", "timeout_s", "idle"}
    usage = foveate("track", "--help").stdout
    assert [
        n for n in {*VideoSettings.__struct_fields__} - only_live if f"--{n.replace('_', '-')} " not in usage
    ] == []


@pytest.mark.parametrize("rotate", [90, 180, 270])
def test_track_and_doctor_name_the_turn_that_sets_a_picture_upright(
    foveate, tmp_path, picture, yunet, rotate
):
    source = write_clip(
        tmp_path / "a.mp4", [np.ascontiguousarray(np.rot90(picture, rotate // 90))] * 4, crf="15"
    )
    assert f"Give --rotate {rotate}." in foveate("track", source).stderr
    assert f"video.rotate = {rotate}" in foveate("doctor", "--source", source, "--json").stdout
    mended = foveate("track", source, "--rotate", rotate)
    assert ids_in(mended) == {"1", "2"} and "--rotate" not in mended.stderr


def test_an_upright_picture_and_an_empty_one_get_no_advice(foveate, tmp_path, picture):
    for image in picture, card(0):
        source = write_clip(tmp_path / "a.mp4", [image] * 2)
        said = foveate("track", source).stderr + foveate("doctor", "--source", source).stdout
        assert "rotate" not in said and "aspect" not in said


def test_track_and_doctor_name_the_pixel_shape_of_a_recorder(foveate, tmp_path):
    source = write_clip(tmp_path / "a.mp4", [card(0, 640, 720)])
    assert "give --pixel-aspect 2." in foveate("track", source).stderr
    assert "video.pixel_aspect = 2" in foveate("doctor", "--source", source, "--json").stdout
    assert "aspect" not in foveate("track", source, "--pixel-aspect", 2).stderr


@pytest.mark.parametrize("mend", ["squeezed.mp4 --pixel-aspect 2", "on-its-side.mp4 --rotate 90"])
def test_real_files_are_tracked_in_every_frame_once_mended(foveate, footage, yunet, mend):
    name, *option = mend.split()
    summary = json.loads(foveate("track", footage / "awkward" / name, *option, "--json").stdout)
    assert summary["tracks"] == [{"id": 1, "frames": summary["frames"]}]


@pytest.mark.parametrize("area", ["pan = [0, 30]", "polygon = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]"])
def test_a_config_gives_its_settings_and_zones_and_options_win(foveate, tmp_path, picture, yunet, area):
    write_clip(tmp_path / "a.mp4", [np.ascontiguousarray(picture[::-1, ::-1])] * 3, crf="15")
    (tmp_path / "f.toml").write_text(
        '[cameras.hall]\nsource = "rtsp://127.0.0.1/x"\n[cameras.stage]\nsource = "a.mp4"\nptz = "digital"\n'
        f'video = {{ rotate = 180 }}\n[[cameras.stage.zones]]\nname = "z"\nkind = "exclude"\n{area}\n'
    )
    run = "track", "a.mp4", "--config", "f.toml"
    assert "has hall, stage: name one of those with --camera" in foveate(*run).stderr
    rows = list(csv.DictReader(foveate(*run, "--camera", "stage").stdout.splitlines()))
    assert len(rows) == 3 and all(float(row["x"]) < 320 for row in rows)
    assert not ids_in(foveate(*run, "--camera", "stage", "--rotate", 0, "--threshold", 0.9))


@pytest.mark.parametrize(("source", "last_s"), [("rtsp://127.0.0.1/x", 0.2), ("a.mp4", 0.4)])
def test_a_live_cameras_rate_and_clock_do_not_retime_a_file(foveate, tmp_path, picture, source, last_s):
    write_clip(tmp_path / "a.mp4", [picture] * 3, fps=10)
    video = "video = { fps = 5, timestamps = false }"
    (tmp_path / "f.toml").write_text(f'[cameras.a]\nsource = "{source}"\n{video}')
    table = foveate("track", "a.mp4", "--config", "f.toml", "--box", "50,50,60,60").stdout
    assert float([*csv.DictReader(table.splitlines())][-1]["time_s"]) == pytest.approx(last_s)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("--video folder.mp4", "is a folder"),
        ("--video link.mp4", "would overwrite"),
        ("--video /proc/b.mp4", "cannot be written"),
        ("--out /proc/b.csv --video old.mp4", "cannot be written"),
        ("--video old.mp4 --reframe --aspect tall", "--aspect takes width:height"),
        ("--video old.mp4 --reframe --aspect 9:0", "--aspect takes width:height"),
        ("--video old.mp4 --reframe --size 607x1080", "both even"),
        ("--video old.mp4 --reframe --size 640x360 --aspect 9:16", "does not have the shape"),
        ("--video old.mp4 --aspect 9:16", "need --reframe"),
        ("--video old.mp4 --reframe --width 640", "--size sets"),
        ("--video old.mp4 --pixel-aspect nan", "--pixel-aspect"),
        ("--video old.mp4 --fps 0", "--fps"),
    ],
)
def test_a_bad_output_or_option_is_refused_before_any_frame_is_read(
    foveate, tmp_path, monkeypatch, arguments, says
):
    os.link(write_clip(tmp_path / "a.mp4", 2), "link.mp4")
    (tmp_path / "folder.mp4").mkdir()
    (tmp_path / "old.mp4").write_bytes(b"good")
    before = sorted(tmp_path.iterdir())
    monkeypatch.setattr(VideoFile, "__iter__", lambda _: pytest.fail("a frame was read"))
    ran = foveate("track", "a.mp4", *arguments.split())
    assert ran.returncode == 2 and says in ran.stderr
    assert sorted(tmp_path.iterdir()) == before and (tmp_path / "old.mp4").read_bytes() == b"good"


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@WAYS
def test_a_disk_that_fills_leaves_the_old_video(foveate, tmp_path, way):
    write_clip(tmp_path / "a.mp4", 40)
    arguments = "track", "a.mp4", *BOX, "--video", "b.mp4", *way
    assert foveate(*arguments).returncode == 0
    good, before = (tmp_path / "b.mp4").read_bytes(), sorted(tmp_path.iterdir())
    with files_limited_to(len(good) // 2):
        ran = foveate(*arguments)
    assert (tmp_path / "b.mp4").read_bytes() == good and sorted(tmp_path.iterdir()) == before
    assert ran.returncode == 1 and "cannot write the video b.mp4" in ran.stderr


@WAYS
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_the_old_files(foveate, tmp_path, monkeypatch, way, number):
    write_clip(tmp_path / "a.mp4", 9)
    for name in "b.mp4", "b.csv":
        (tmp_path / name).write_bytes(b"good")
    before, frames = sorted(tmp_path.iterdir()), VideoFile.__iter__

    def interrupted(file):
        for count, each in enumerate(frames(file)):
            if count == 5:
                signal.getsignal(number)(number, None)
            yield each

    monkeypatch.setattr(VideoFile, "__iter__", interrupted)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    try:
        assert foveate("track", "a.mp4", *BOX, "--video", "b.mp4", "--out", "b.csv", *way).returncode == 130
    finally:
        signal.signal(signal.SIGINT, handler)
    assert sorted(tmp_path.iterdir()) == before
    assert (tmp_path / "b.mp4").read_bytes() == (tmp_path / "b.csv").read_bytes() == b"good"


@WAYS
def test_what_is_left_of_a_cut_file_is_kept_beside_an_older_output(foveate, tmp_path, way):
    source = write_clip(tmp_path / "a.mp4", 20, muxer={"movflags": "faststart"})
    os.truncate(source, source.stat().st_size // 2)
    (tmp_path / "b.mp4").write_bytes(b"good")
    ran = foveate("track", source, *BOX, "--video", "b.mp4", *way)
    assert (tmp_path / "b.mp4").read_bytes() == b"good" and 5 < len(frames_of("b.partial.mp4")) < 15
    assert ran.returncode == 1 and "cut off" in ran.stderr and "b.partial.mp4" in ran.stderr


def test_a_link_stays_a_link_and_a_private_file_stays_private(foveate, tmp_path):
    write_clip(tmp_path / "a.mp4", 2)
    (tmp_path / "real.csv").touch(0o600)
    (tmp_path / "b.csv").symlink_to("real.csv")
    assert foveate("track", "a.mp4", *BOX, "--out", "b.csv").returncode == 0
    assert (tmp_path / "b.csv").is_symlink() and (tmp_path / "real.csv").read_text().startswith("frame,")
    assert (tmp_path / "real.csv").stat().st_mode & 0o777 == 0o600
