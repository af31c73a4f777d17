"""The trackers keep the accuracy that docs/figures.md states.

Each figure is a mean over shifted starts. Processors round differently, which can decide whether one start
survives a hard moment.
"""

import pytest

from foveate.tools.evaluation.registry import tracker_factories
from foveate.tools.evaluation.report import summarise
from foveate.tools.evaluation.runs import STARTS, run_all
from foveate.tools.evaluation.sequences import find_sequences

AUC_AND_PRECISION = {
    "faces": {"face:yunet": (0.696, 0.927), "face:cascade": (0.671, 0.880)},
    "objects": {"object": (0.653, 0.877)},
}
AUC_SLACK, PRECISION_SLACK = 0.02, 0.035
PUBLISHED_FACES_AUC = {
    "comaniciu-ramesh": 0.333,
    "camshift": 0.146,
    "weighted": 0.382,
    "ratio": 0.408,
    "candidate": 0.396,
}
PUBLISHED_SLACK = 0.03


def scores_on(folder, names):
    trackers = tracker_factories(names)
    sequences = find_sequences(folder)
    runs = {each.name: run_all(each, trackers, warm_up=False, starts=STARTS) for each in sequences}
    return summarise(folder.name, runs).trackers


@pytest.mark.parametrize("folder", AUC_AND_PRECISION)
def test_accuracy_on_real_video(footage, yunet, folder):
    published = PUBLISHED_FACES_AUC if folder == "faces" else {}
    scores = scores_on(footage / folder, [*AUC_AND_PRECISION[folder], *published])
    for name, (auc, precision) in AUC_AND_PRECISION[folder].items():
        assert scores[name].auc >= auc - AUC_SLACK, name
        assert scores[name].precision >= precision - PRECISION_SLACK, name
    for name, auc in published.items():
        assert scores[name].auc >= auc - PUBLISHED_SLACK, name
