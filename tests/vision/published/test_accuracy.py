"""The published methods keep the accuracy that docs/methods.md states."""

from foveate.tools.evaluation.contenders import contenders
from foveate.tools.evaluation.report import summarise
from foveate.tools.evaluation.runs import run_all
from foveate.tools.evaluation.sequences import find_sequences

FACES_AUC = {
    "comaniciu-ramesh": 0.317,
    "camshift": 0.147,
    "weighted": 0.207,
    "ratio": 0.113,
    "candidate": 0.246,
}
SLACK = 0.03
"""Another processor rounds differently, and one pixel can decide whether a track survives."""


def test_accuracy_on_real_faces(footage):
    trackers = contenders(FACES_AUC)
    runs = {each.name: run_all(each, trackers, warm_up=False) for each in find_sequences(footage / "faces")}
    scores = summarise("faces", runs).trackers
    assert {name: score.auc for name, score in scores.items() if score.auc < FACES_AUC[name] - SLACK} == {}
