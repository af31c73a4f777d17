"""The default trackers keep the accuracy that docs/trackers.md states."""

import pytest

from foveate.tools.evaluation.contenders import contenders
from foveate.tools.evaluation.report import summarise
from foveate.tools.evaluation.runs import run_all
from foveate.tools.evaluation.sequences import find_sequences

AUC_AND_PRECISION = {
    "faces": {"face:yunet": (0.695, 0.922), "face:cascade": (0.684, 0.899)},
    "objects": {"object": (0.647, 0.857)},
}
AUC_SLACK, PRECISION_SLACK = 0.02, 0.035
"""Another processor rounds differently, which can decide whether a track survives a hard moment."""


@pytest.mark.parametrize("folder", AUC_AND_PRECISION)
def test_accuracy_on_real_video(footage, yunet, folder):
    trackers = contenders(AUC_AND_PRECISION[folder])
    runs = {each.name: run_all(each, trackers, warm_up=False) for each in find_sequences(footage / folder)}
    scores = summarise(folder, runs).trackers
    for name, (auc, precision) in AUC_AND_PRECISION[folder].items():
        assert scores[name].auc >= auc - AUC_SLACK, name
        assert scores[name].precision >= precision - PRECISION_SLACK, name
