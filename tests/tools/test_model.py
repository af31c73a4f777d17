"""`foveate model`, and the use of what it makes."""

import json

import cv2
import numpy as np
import pytest

from foveate import create_tracker
from foveate.errors import UsageError
from foveate.geometry.box import Box
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim
from foveate.sim.scenarios import scenario
from foveate.video.convert import to_bgr
from foveate.video.frame import Frame
from foveate.vision.detectors import create_detector
from foveate.vision.trackers.meanshift.face_model import load_face_model
from support import papers
from support.commands import command  # noqa: F401
from support.video import write_clip

# ruff: noqa: F811

FACE, GREEN = Box(60, 40, 29, 37), (60, 200, 60)
BOX = "--box=60,40,29,37"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FOVEATE_MODELS", str(tmp_path / "models"))
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("face.png", papers.scene(FACE))
    return tmp_path / "models"


def report(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def states(command):
    return {entry["name"]: entry["state"] for entry in report(command("model", "list", "--json"))["models"]}


def test_the_model_is_the_mean_histogram_of_samples_of_any_size(command, tmp_path):
    samples = [
        papers.scene((0, 0, 31, 41), size=(31, 41)),
        papers.scene((0, 0, 61, 75), size=(61, 75), colour=GREEN),
    ]
    (tmp_path / "crops").mkdir()
    (tmp_path / "crops/notes.txt").write_text("morning and night")
    for name, sample in zip(("a.png", "b é.PNG"), samples, strict=True):
        cv2.imwrite(f"crops/{name}", sample)
    assert report(command("model", "learn", "crops", "crops/a.png", "--cropped", "--json"))["samples"] == 2
    sizes = [np.array(sample.shape[1::-1]) for sample in samples]
    wanted = [
        papers.kernel_histogram(papers.rg_bins(sample), size // 2, size / 2)
        for sample, size in zip(samples, sizes, strict=True)
    ]
    assert np.allclose(load_face_model("face").histogram, np.mean(wanted, 0), atol=1e-6)
    assert states(command)["face"] == "ready"


def test_a_video_gives_two_samples_a_second_that_detector_and_tracker_use(command):
    write_clip("green.mp4", [papers.scene(FACE, colour=GREEN, noise=3)] * 45)
    assert "3 samples" in command("model", "learn", "green.mp4", BOX, "--name", "mine/green.json").stdout
    image = papers.scene(FACE, other := FACE.shifted(-40, 0), colour=GREEN, noise=3)
    image[:, :55] = papers.scene(other)[:, :55]
    (found,) = create_detector("colour", face_model="mine/green.json").search(Frame.from_bgr(image))
    assert found.box.iou(FACE) > 0.6
    tracker = create_tracker("comaniciu-ramesh", face_model="mine/green.json")
    tracker.init(image, (120, 80, 29, 37))
    assert [tracker.update(image) for _ in range(6)][-1].box.iou(FACE) > 0.6


def test_the_detector_finds_the_samples_and_what_is_left_out_is_told(command):
    scene = scenario("still", 1)
    image = to_bgr(SimulatedCamera(scene).shoot(0, Aim(0, 2.0, view_deg=20)))
    cv2.imwrite("day.jpg", image)
    cv2.imwrite("night.jpg", cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
    cv2.imwrite("wall.jpg", papers.scene())
    assert command("model", "learn", "day.jpg", "night.jpg", "wall.jpg").stdout.splitlines()[:2] == [
        "night.jpg: used 0, left out 1 without colour",
        "wall.jpg: used 0, left out 1 without a face",
    ]
    commonest = np.divmod(load_face_model("face").histogram.argmax(), 128)
    skin = np.divmod(papers.rg_bins(np.array(scene.people[0].appearance.skin)), 128)
    assert commonest == pytest.approx(skin, abs=4)


def test_a_model_is_replaced_only_when_forced(command, folder):
    command("model", "learn", "face.png", BOX)
    first = (file := folder / "face.colour.json").read_bytes()
    assert "--force" in command("model", "learn", "face.png", "--cropped").stderr
    assert file.read_bytes() == first
    assert command("model", "learn", "face.png", "--cropped", "--force").returncode == 0
    assert file.read_bytes() != first


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["gone.jpg"], 2, "cannot read gone.jpg"),
        (["empty"], 2, "holds no images or videos"),
        (["face.png", "cut.jpg", BOX], 1, "cut.jpg cannot be read as an image"),
        (["face.png"], 1, "found no face"),
        (["black.png", "--cropped"], 1, "pictures in colour"),
        (["face.png", "--box=200,0,20,20"], 2, "the box lies outside face.png"),
        (["face.png", "--box=5,5,0,20"], 2, "at least 1"),
        (["face.png", BOX, "--cropped"], 2, "give one of them"),
        (["face.png", BOX, "--name=skin"], 2, "cannot be called 'skin'"),
        (["face.png", BOX, "--name=face.png/x.json"], 1, "cannot write"),
    ],
)
def test_a_mistake_gets_a_message_and_no_file(command, tmp_path, folder, arguments, status, words):
    (tmp_path / "empty").mkdir()
    (tmp_path / "cut.jpg").touch()
    cv2.imwrite("black.png", np.zeros((9, 9, 3), np.uint8))
    done = command("model", "learn", *arguments)
    assert done.returncode == status
    assert words in done.stderr
    assert not folder.exists()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"version": 2, "colours": []}', "version 2 face model, and this Foveate reads version 1"),
        (b'{"version": 1, "samples": 1, "bins": []}', "not a face model"),
        (b'{"version": 1, "samples": 1, "bins": [[128, 0, 1]]}', "not a face model"),
        (b'{"version": 1, "samples": 1, "bins": [[50, 40, -1]]}', "not a face model"),
        (b'{"version": 1, "samples": 1, "bi', "not a face model"),
        (b"\x89PNG", "not a face model"),
    ],
)
def test_a_damaged_or_newer_file_is_named(command, folder, content, words):
    folder.mkdir()
    (folder / "old.colour.json").write_bytes(content)
    with pytest.raises(UsageError, match=words):
        load_face_model("old")
    assert states(command)["old"] == "unusable"
