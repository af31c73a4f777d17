import csv
import json
from typing import get_args

import pytest

from foveate.geometry.box import Box
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim
from foveate.sim.routes import Route
from foveate.video.convert import to_bgr
from foveate.video.files.reader import VideoFile
from foveate.vision.settings import Method
from support.commands import run_command
from support.daemon import foveate
from support.pipeline_rig import scene_of
from support.video import write_clip

FRAMES = 20
AIM = Aim(tilt_deg=2, view_deg=30)
CAMERA = SimulatedCamera(scene_of(Route(-3, 2.5).walk_to(9, 8), Route(-10, 3.5)))
FIRST, LAST = (CAMERA.truth(number / 30, AIM)[0].box for number in (0, FRAMES - 1))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    pictures = [to_bgr(CAMERA.shoot(number / 30, AIM)) for number in range(FRAMES)]
    return write_clip(tmp_path_factory.mktemp("clip") / "two.mp4", pictures, muxer={"movflags": "faststart"})


@pytest.fixture
def track(monkeypatch, capsys, tmp_path):
    """Runs the command in this process, and gives its status, output and lines of error output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        ran = run_command(capsys, "track", *arguments)
        return ran.returncode, ran.stdout, ran.stderr.splitlines()

    return run


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def box_in(row):
    return Box(*(float(row[key]) for key in "xywh"))


def test_three_faces_get_three_ids_and_every_run_writes_the_same_file(track, footage, yunet, tmp_path):
    source = footage / "clips/three-faces.mp4"
    track(source, "--out", "here.csv")
    assert foveate("track", source, "--out", "there.csv").returncode == 0
    table = (tmp_path / "here.csv").read_text()
    assert table == (tmp_path / "there.csv").read_text()
    assert table.startswith("frame,time_s,id,state,x,y,w,h,score,")
    assert {row["id"] for row in rows(table)} == {"1", "2", "3"}


@pytest.mark.parametrize("method", get_args(Method))
@pytest.mark.parametrize("start", [(), ("--box", ",".join(map(str, FIRST)), "--kalman")], ids=["all", "box"])
def test_every_method_follows_the_walker(track, clip, method, start):
    status, out, _ = track(clip, "--method", method, *start)
    walker = [row for row in rows(out) if row["id"] == "1"]
    assert status == 0 and [int(row["frame"]) for row in walker] == list(range(FRAMES))
    last = walker[-1]
    assert last["target"] == "1" and box_in(last).shared_area(LAST) > box_in(last).shared_area(FIRST)
    assert bool(last["gamma"]) == (method == "comaniciu-ramesh")
    assert method not in ("camshift", "weighted", "ratio", "candidate") or (
        last["angle_deg"] and last["long_axis"]
    )


def test_the_colour_detector_finds_the_walker(track, clip):
    _, out, _ = track(clip, "--detector", "colour", "--method", "comaniciu-ramesh")
    assert any(box_in(row).iou(LAST) > 0.3 for row in rows(out) if row["frame"] == str(FRAMES - 1))


def test_the_summary_counts_tracks_and_dropped_faces_and_the_video_shows_the_box(track, clip, tmp_path):
    _, out, err = track(clip, "--json", "--max-faces", 1, "--video", "seen.mp4", "--out", "t.csv")
    summary = json.loads(out)
    assert summary["tracks"] == [{"id": 1, "frames": FRAMES}] and summary["dropped_faces"] > 0
    assert "foveate model fetch" in err[0]
    with VideoFile("seen.mp4") as video:
        pictures = [to_bgr(frame) for frame, _ in video]
    box = box_in(rows((tmp_path / "t.csv").read_text())[-1])
    blue, green, red = pictures[-1][round(box.y + box.h / 2), round(box.x)].tolist()
    assert len(pictures) == FRAMES and green > max(blue, red) + 40


def test_reframing_writes_every_frame(track, clip):
    assert track(clip, "--reframe", "--video", "crop.mp4")[0] == 0
    with VideoFile("crop.mp4") as video:
        assert sum(1 for _ in video) == FRAMES


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        ("absent.mp4", 2, "absent.mp4 does not exist"),
        ("empty.mp4", 1, "empty.mp4 is empty"),
        ("head.mp4", 1, "cut off"),
        ("words.mp4", 1, "not a video"),
        (".", 2, "folder"),
        ("two.mp4 --box 1,2,3", 2, "--box takes x,y,width,height"),
        ("two.mp4 --box 5,5,0,9", 2, "at least 1"),
        ("two.mp4 --box 5,5,nan,9", 2, "--box"),
        ("two.mp4 --box 700,5,9,9", 2, "no part of the 640×360 picture"),
        ("two.mp4 --threshold 2", 2, "--threshold"),
        ("two.mp4 --max-faces 0", 2, "--max-faces"),
        ("two.mp4 --detector yunet", 1, "foveate model fetch"),
        ("two.mp4 --method comaniciu-ramesh --face-model mine", 2, "foveate model learn"),
        ("two.mp4 --video two.mp4", 2, "would overwrite"),
        ("two.mp4 --video no/such.mp4", 2, "there is no folder no"),
        ("two.mp4 --video seen.gif", 2, "end its name in .mp4"),
        ("two.mp4 --reframe", 2, "needs --video"),
        ("two.mp4 --shot close", 2, "need --reframe"),
    ],
)
def test_bad_input_gets_one_message_and_overwrites_nothing(track, clip, tmp_path, arguments, status, says):
    content = clip.read_bytes()
    files = {"two.mp4": content, "empty.mp4": b"", "head.mp4": content[:900], "words.mp4": b"hello\n" * 99}
    for name, data in (files | {"t.csv": b"earlier"}).items():
        (tmp_path / name).write_bytes(data)
    code, out, (message,) = track(*arguments.split(), "--out", "t.csv")
    assert (code, out) == (status, "") and says in message
    assert (tmp_path / "t.csv").read_bytes() == b"earlier" and (tmp_path / "two.mp4").read_bytes() == content


def test_a_file_that_is_cut_off_fails_and_keeps_the_rows_so_far(track, clip, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(clip.read_bytes()[: clip.stat().st_size * 3 // 4])
    status, _, err = track("cut.mp4", "--out", "t.csv")
    assert status == 1 and "cut.mp4 is cut off: it ends after" in err[-1]
    assert 0 < int(rows((tmp_path / "t.csv").read_text())[-1]["frame"]) < FRAMES - 1
