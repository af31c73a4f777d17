"""The measures, against values worked out by hand."""

import numpy as np
from pytest import approx

from foveate.geometry.box import Box
from foveate.tools.evaluation import scoring
from foveate.tools.evaluation.report import summarise
from foveate.tools.evaluation.runs import Run
from foveate.vision.tracker import Result

TRUE = [0.0, 0, 100, 100]


def test_a_perfect_tracker_scores_20_of_21_since_no_overlap_exceeds_1():
    boxes = np.array([[0.1, 0.2, 0.7, 0.3], TRUE])
    assert scoring.success_curve(boxes, boxes).tolist() == [1] * 20 + [0]


def test_the_success_curve_counts_overlaps_above_each_threshold():
    # The overlaps are 1, ½, ⅓ and 0.
    boxes = np.array([TRUE, [0, 0, 50, 100], [50, 0, 100, 100], [100, 0, 100, 100]])
    curve = scoring.success_curve(boxes, np.array([TRUE] * 4))
    assert curve.tolist() == [0.75] * 7 + [0.5] * 3 + [0.25] * 10 + [0]


def test_precision_counts_centres_within_20_px_inclusive():
    boxes = np.array([[12, 16, 100, 100], [12, 16.1, 100, 100], [45, 45, 10, 10], [0, 0, 200, 100]])
    assert scoring.precision(boxes, np.array([TRUE] * 4)) == 0.5


def test_artners_distance_takes_in_centre_width_and_height():
    assert scoring.distances_px(np.array([[0, 0, 102, 104]]), np.array([TRUE])).tolist() == [5]


def test_frames_without_a_label_do_not_count():
    boxes, truth = np.array([TRUE, [500, 0, 9, 9]]), np.array([TRUE, [np.nan] * 4])
    assert scoring.precision(boxes, truth) == 1
    assert scoring.success_curve(boxes, truth).mean() == approx(20 / 21)


def test_each_sequence_counts_the_same_whatever_its_length():
    def run(x, frames, cpu_s):
        return Run(np.array([TRUE] * frames), [Result(Box(x, 0, 100, 100), 1, False)] * frames, cpu_s)

    runs = {
        "short": {"ratio": run(0, 10, 0.01), "csrt": run(0, 10, 0.3)},
        "long": {"ratio": run(300, 90, 0.27), "csrt": run(0, 90, 4.5)},
    }
    report = summarise("set", runs)
    ratio = report.trackers["ratio"]
    assert (report.sequences, report.frames) == (2, 100)
    assert (ratio.auc, ratio.precision, ratio.ms_per_frame) == approx((10 / 21, 0.5, 2))
    assert ratio.speed == approx({"csrt": 20})
