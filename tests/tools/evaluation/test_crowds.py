"""`foveate evaluate` on crowds."""

import json
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest

from foveate.video.convert import to_bgr
from foveate.video.files.reader import VideoFile
from support.commands import command  # noqa: F401
from support.video import write_clip

# ruff: noqa: F811

BLACK = [np.zeros((90, 160, 3), np.uint8)] * 4
TRUTH = "".join(f"{frame},{k},{40 * k},10,20,40,1,1,1\n" for frame in range(1, 5) for k in (1, 2))
SWAPPED = "".join(
    f"{frame},{k + 2 * (frame > 2)},{40 * k},10,20,40,0.9,-1,-1,-1\n" for frame in range(1, 5) for k in (1, 2)
)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def evaluate(command):
    def run(*arguments):
        done = command("evaluate", *arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["sets"][0]

    return run


def as_shipped(name, truth=TRUTH, images=BLACK, fps=25):
    for part, text in ("gt/gt.txt", truth), ("det/det.txt", ""), ("img1/.hidden", ""):
        Path(name, part).parent.mkdir(parents=True)
        Path(name, part).write_text(text)
    Path(name, "seqinfo.ini").write_text(f"[Sequence]\r\nname={name}\r\nframeRate={fps}\r\n")
    for number, image in enumerate(images, 1):
        cv2.imwrite(f"{name}/img1/{number:06}.bmp", image)


def test_real_people_score_the_same_as_the_table_of_track_and_much_the_same_from_images(
    command, evaluate, footage, yunet
):
    source = footage / "crowds/TUD-Stadtmitte"
    with VideoFile(source / "video.mp4") as video:
        images = [to_bgr(frame) for frame, _ in islice(video, 30)]
    lines = (source / "gt.txt").read_text().splitlines(keepends=True)
    as_shipped(
        "images", truth := "".join(line for line in lines if int(line.split(",")[0]) <= 30), images, 30
    )
    Path("video").mkdir()
    Path("video/gt.txt").write_text(truth)
    clip = write_clip(Path("video/video.mp4"), images)

    report = evaluate(".")
    ours = report["crowds"]["video"]
    assert (report["sequences"], report["frames"]) == (2, 60) and ours["ms_per_frame"] > 0
    assert ours["idf1"] > 0.6 and report["crowds"]["images"]["idf1"] == pytest.approx(ours["idf1"], abs=0.15)
    assert command("track", clip, "--out", "tracks.csv").returncode == 0
    read = evaluate(clip, "--results", "tracks.csv")
    assert (read["hota"], read["idf1"]) == pytest.approx((ours["hota"], ours["idf1"]), abs=0.002)


def test_a_folder_of_results_is_scored_by_sequence_and_averaged(command, evaluate):
    Path("results").mkdir()
    for name, text in ("kept", TRUTH), ("swapped", SWAPPED), ("blind", ""):
        as_shipped(f"set/{name}")
        Path(f"results/{name}.txt").write_text(text)
    report = evaluate("set", "--results", "results")
    assert {name: row["idf1"] for name, row in report["crowds"].items()} == {
        "blind": 0,
        "kept": 1,
        "swapped": 0.5,
    }
    assert (report["idf1"], report["hota"]) == pytest.approx((0.5, (1 + 0.5**0.5) / 3))
    lines = [line.split() for line in command("evaluate", "set", "--results", "results").stdout.splitlines()]
    assert ["swapped", "0.707", "1.000", "0.500", "0.500"] in lines


def test_of_the_table_of_track_only_tracked_bodies_count_and_frames_start_at_0(evaluate):
    as_shipped("crowd", "1,1,40,10,20,40,1\n")
    Path("tracks.csv").write_text(
        "frame,id,state,x,y,w,h,body_x,body_y,body_w,body_h\n"
        "0,7,tracked,45,10,9,9,40,10,20,40\n0,8,coasting,95,10,9,9,90,10,20,40\n0,9,tracked,5,5,9,9,,,,\n"
    )
    assert evaluate("crowd", "--results", "tracks.csv")["hota"] == 1


@pytest.mark.parametrize(
    ("file", "text", "options", "words"),
    [
        (
            "set/a/gt/gt.txt",
            TRUTH + "5,1,0,0,9,9,1,1,1",
            [],
            "has 4 frames, but its ground truth labels frame 5",
        ),
        ("set/a/gt/gt.txt", TRUTH + "5,1,0,0", [], "line 9: found 4 values"),
        ("set/a/gt/gt.txt", "1,1,9,9\n" * 4, [], "has no ids"),
        ("set/a/seqinfo.ini", "frameRate=0", [], "gives no frame rate"),
        ("a.txt", TRUTH, ["--results", "a.txt"], "must be a folder"),
        ("a.txt", TRUTH, ["--results", "."], "must hold one of b.txt and b.csv"),
        (
            "a.txt",
            "frame,time_s,id,state,x,y,w,h\n0,0,1,tracked,1,1,9,9",
            ["--results", "."],
            "with its bodies",
        ),
        ("a.txt", "", ["--method", "kcf"], "not crowds"),
        ("a.onnx", "<html>", ["--person-model", "a.onnx"], "not a usable person model"),
    ],
)
def test_a_mistake_is_named(command, file, text, options, words):
    as_shipped("set/a")
    as_shipped("set/b")
    Path(file).write_text(text)
    done = command("evaluate", "set", *options)
    assert done.returncode == 2 and words in done.stderr
