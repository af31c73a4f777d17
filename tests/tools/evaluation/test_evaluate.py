"""`foveate evaluate`, on sequences laid out in each way that it accepts."""

import json

import cv2
import numpy as np
import pytest

from foveate.geometry.box import Box
from foveate.tools.evaluation import plots, runs
from foveate.tools.evaluation.opencv_baselines import OPENCV_TRACKERS
from foveate.tools.evaluation.registry import PUBLISHED, tracker_factories
from foveate.tools.evaluation.search_plots import mean_shift_steps
from foveate.tools.evaluation.sequences import find_sequences
from foveate.video.frame import Frame
from foveate.vision.trackers.meanshift.face_model import sample_histogram
from foveate.vision.trackers.meanshift.kernels import Model
from foveate.vision.trackers.meanshift.search import find_peak_over_scales
from support.commands import command  # noqa: F401
from support.papers import scene, walk
from support.video import write_clip

IMAGES, BOXES = walk(12, noise=1)


def write_truth(file, boxes=BOXES, separator=","):
    file.write_text("".join(separator.join(map(str, box)) + "\n" for box in boxes))
    return file


def as_video(folder, boxes=BOXES):
    folder.mkdir(parents=True)
    write_clip(folder / "video.mp4", IMAGES)
    write_truth(folder / "groundtruth.txt", boxes)
    return folder


def as_otb(folder, images=IMAGES):
    (folder / "img").mkdir(parents=True)
    for number, image in enumerate(images, 1):
        cv2.imwrite(str(folder / "img" / f"{number}.png"), image)
    write_truth(folder / "groundtruth_rect.txt", [box.shifted(1, 1) for box in BOXES], "\t")
    return folder


@pytest.fixture
def evaluate(command):  # noqa: F811
    def run(*arguments):
        done = command("evaluate", *arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["sets"]

    return run


def test_a_folder_of_videos_and_otb_sequences_with_plots(evaluate, tmp_path):
    as_video(tmp_path / "set/$one_$"), as_otb(tmp_path / "set/two")
    (report,) = evaluate(tmp_path / "set", "-m", "published,opencv", "--plots", tmp_path / "plots")
    assert (report["sequences"], report["frames"]) == (2, 24)
    assert list(report["trackers"]) == [*PUBLISHED, *OPENCV_TRACKERS]
    for name in "comaniciu-ramesh", "camshift", "candidate", "csrt", "opencv-camshift":
        assert report["trackers"][name]["auc"] > 0.6
        assert report["trackers"][name]["precision"] == 1
    assert report["trackers"]["csrt"]["speed"]["csrt"] == 1
    pictures = {file.name: cv2.imread(str(file)) for file in (tmp_path / "plots").iterdir()}
    assert set(pictures) == {"success.png"} | {
        f"{kind}-{name}.png" for kind in ("distance", "detection", "surface") for name in ("$one_$", "two")
    }
    assert all(picture.std() > 10 for picture in pictures.values())


def test_the_table_shows_the_figures_of_the_json(command, evaluate, tmp_path):  # noqa: F811
    arguments = as_otb(tmp_path / "walk"), "-m", "candidate+kalman"
    scores = evaluate(*arguments)[0]["trackers"]["candidate+kalman"]
    rows = [
        line.split()[:3] for line in command("evaluate", *arguments, "--per-sequence").stdout.splitlines()
    ]
    figures = [f"{scores['auc']:.3f}", f"{scores['precision']:.3f}"]
    assert ["candidate+kalman", *figures] in rows
    assert ["walk", *figures] in rows


def test_a_tracker_that_cannot_move_gets_the_score_worked_out_by_hand(evaluate, tmp_path):
    # Grey has no hue, so camshift stays. Overlaps: 1, 0.6, ⅓ and 1/7, above 20, 12, 7 and 3 thresholds.
    write_clip(tmp_path / "grey.mkv", [np.full((60, 120, 3), 99, np.uint8)] * 4)
    write_truth(tmp_path / "grey.csv", [(10.01 * n, 5, 40, 40) for n in range(4)])
    scores = evaluate(tmp_path / "grey.mkv", "-m", "camshift")[0]["trackers"]["camshift"]
    assert (scores["auc"], scores["precision"]) == pytest.approx((42 / 84, 0.5))


def test_several_starts_give_the_mean_worked_out_by_hand(command, evaluate, tmp_path):  # noqa: F811
    # A shift of 3% leaves an overlap of 0.97 / 1.03, which is above 19 thresholds. No shift is above 20.
    write_clip(tmp_path / "grey.mkv", [np.full((60, 120, 3), 99, np.uint8)] * 4)
    write_truth(tmp_path / "grey.csv", [(10, 5, 40, 40)] * 4)
    arguments = tmp_path / "grey.mkv", "-m", "camshift", "--starts", 5
    (report,) = evaluate(*arguments)
    scores = report["trackers"]["camshift"]
    assert (report["frames"], scores["starts"]) == (4, 5)
    assert scores["auc"] == pytest.approx((20 + 4 * 19) / 5 / 21)
    assert "mean of 5 starts" in " ".join(command("evaluate", *arguments).stdout.split())


def test_no_shifted_start_leaves_the_picture():
    picture, sliver = Box(0, 0, 160, 120), Box(-99, -99, 100, 100)
    assert all(box.shared_area(picture) for box in runs.start_boxes(sliver, 9, picture))


def test_the_drawn_steps_climb_to_where_the_search_ends():
    frame, face = Frame.from_bgr(IMAGES[0]), BOXES[0]
    model, half = Model(sample_histogram(frame, face)), (face.w / 2, face.h / 2)
    steps = mean_shift_steps(frame, model, start := face.shifted(15, 12).centre, half)
    peak = find_peak_over_scales(frame, model, start, half, ())
    assert steps[-1] == pytest.approx((*peak.centre, peak.rho), abs=1e-4)
    assert len(steps) == peak.iterations > 2 and sorted(steps[:, 2]) == list(steps[:, 2])


def test_the_plots_draw_the_scores(tmp_path):
    (sequence,) = find_sequences(as_video(tmp_path / "walk", [*BOXES[:5], (0, 0, 0, 0), *BOXES[6:]]))
    by_tracker = runs.run_all(sequence, tracker_factories(["camshift"]))
    by_tracker["camshift"].results = [
        result._replace(box=box.shifted(3, 4))
        for result, box in zip(by_tracker["camshift"].results, BOXES, strict=True)
    ]
    (distance,) = plots._distance("walk", by_tracker).axes[0].lines
    assert distance.get_xydata().tolist() == [[frame, 5] for frame in range(12) if frame != 5]
    # The overlap is 26 × 33 / (2 × 29 × 37 − 26 × 33) = 0.666.
    (success,) = plots._success("set", {"walk": by_tracker}).axes[0].lines
    assert success.get_ydata().tolist() == [1] * 14 + [0] * 7


def test_otbs_images_come_in_order_and_its_pixels_count_from_1(tmp_path):
    (sequence,) = find_sequences(as_otb(tmp_path / "walk"))
    assert np.array_equal(list(sequence.images()), IMAGES)
    assert np.array_equal(sequence.truth, BOXES)


def test_otbs_sequences_with_two_targets_or_a_late_start(tmp_path):
    jogging = as_otb(tmp_path / "Jogging")
    (jogging / "groundtruth_rect.txt").rename(jogging / "groundtruth_rect.1.txt")
    write_truth(jogging / "groundtruth_rect.2.txt")
    (jogging / "groundtruth_rect.3.txt").touch()
    david = as_otb(tmp_path / "David", [np.full((2, 2), number == 300, np.uint8) for number in range(1, 771)])
    write_truth(david / "groundtruth_rect.txt", BOXES[:1] * 471)
    sequences = find_sequences(tmp_path)
    assert [sequence.name for sequence in sequences] == ["David", "Jogging-1", "Jogging-2"]
    assert [image.max() for image in sequences[0].images()] == [1] + [0] * 470


def test_labels_for_a_part_and_a_target_that_comes_late(evaluate, tmp_path):
    video = as_video(tmp_path / "walk") / "video.mp4"
    part = write_truth(tmp_path / "part.txt", [(0, 0, 0, 0), *BOXES[6:10]])
    (report,) = evaluate(video, "--truth", part, "--first-frame", 5, "-m", "camshift")
    assert report["frames"] == 4
    assert report["trackers"]["camshift"]["auc"] > 0.8


def test_batches_do_not_change_the_results(tmp_path, monkeypatch):
    (sequence,) = find_sequences(as_otb(tmp_path / "walk"))
    whole = runs.run_all(sequence, tracker_factories(["candidate"]))["candidate"].results
    monkeypatch.setattr(runs, "BATCH_BYTES", 4 * IMAGES[0].nbytes)
    assert runs.run_all(sequence, tracker_factories(["candidate"]))["candidate"].results == whole


@pytest.mark.parametrize("box", [(50, 50, 1, 1), (-20, -20, 25, 25), (0, 0, 160, 120)])
def test_no_opencv_tracker_ends_the_run_over_an_awkward_box(evaluate, tmp_path, box):
    write_clip(tmp_path / "blank.mp4", [scene(noise=0)] * 2)
    write_truth(tmp_path / "blank.txt", [box] * 2)
    (report,) = evaluate(tmp_path / "blank.mp4", "-m", "kcf,mosse,opencv-camshift")
    assert all(scores["auc"] >= 10 / 21 for scores in report["trackers"].values())


@pytest.mark.parametrize(
    ("spoil", "options", "status", "words"),
    [
        (lambda at: None, ["-m", "goturn"], 2, "no tracker called 'goturn'"),
        (lambda at: None, ["-m", "face:dlib"], 2, "no detector called 'dlib'"),
        (lambda at: None, ["-m", "face:yunet"], 1, "foveate model fetch"),
        (lambda at: None, ["-m", "csrt+kalman"], 2, "no Kalman option"),
        (lambda at: None, ["--truth", "nowhere.txt"], 2, "nowhere.txt does not exist"),
        (lambda at: (at / "groundtruth.txt").unlink(), [], 2, "found no ground truth"),
        (lambda at: write_truth(at / "gt.csv"), [], 2, "several ground-truth files"),
        (lambda at: write_truth(at / "groundtruth.txt", BOXES[1:]), [], 2, "12 frames, but its ground"),
        (lambda at: write_truth(at / "groundtruth.txt", BOXES * 2), [], 2, "has 24 rows"),
        (lambda at: write_truth(at / "groundtruth.txt", [(0, 0, 0, 0)] * 12), [], 2, "holds no box"),
        (lambda at: write_truth(at / "groundtruth.txt", [(900, 0, 9, 9)] * 12), [], 2, "outside the 160×120"),
        (lambda at: (at / "video.mp4").write_text("not a film"), [], 1, "not a video"),
        (lambda at: (at / "video.mp4").rename(at / "1.jpg"), [], 1, "cannot be read as an image"),
    ],
)
def test_a_mistake_gets_one_line(command, tmp_path, spoil, options, status, words):  # noqa: F811
    spoil(folder := as_video(tmp_path / "walk"))
    done = command("evaluate", folder, "-m", "camshift", *options)
    assert (done.returncode, done.stdout, done.stderr.strip().count("\n")) == (status, "", 0)
    assert words in done.stderr
