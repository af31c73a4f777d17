"""The default trackers beside OpenCV's CSRT, in one run on one thread, detector time included.

Scores are means over shifted starts, and times are CPU times. It needs FOVEATE_FOOTAGE and YuNet, and CSRT
alone takes seven minutes.
"""

import os
import sys
from pathlib import Path

from rich.console import Console

from foveate.tools.evaluation.registry import tracker_factories
from foveate.tools.evaluation.report import summarise, table
from foveate.tools.evaluation.runs import STARTS, run_all
from foveate.tools.evaluation.sequences import find_sequences

GOALS = {
    "faces": {"face:yunet": (0.13, 0.10, 50), "face:cascade": (0.05, None, 20)},
    "objects": {"object": (0.03, None, 20)},
}
"""The least lead over CSRT in AUC and in precision, and the least multiple of its speed."""


def main() -> None:
    if not (footage := os.environ.get("FOVEATE_FOOTAGE")):
        sys.exit("Set FOVEATE_FOOTAGE to the folder that holds faces/ and objects/.")
    console = Console(width=100, highlight=False, markup=False)
    for folder, goals in GOALS.items():
        trackers, sequences = tracker_factories([*goals, "csrt"]), find_sequences(Path(footage, folder))
        runs = {
            each.name: run_all(each, trackers, warm_up=each is sequences[0], starts=STARTS)
            for each in sequences
        }
        report = summarise(folder, runs)
        console.print(f"{folder}: {report.frames} frames", table(report, per_sequence=True))
        csrt = report.trackers["csrt"]
        for name, wanted in goals.items():
            ours = report.trackers[name]
            figures = ours.auc - csrt.auc, ours.precision - csrt.precision, ours.speed["csrt"]
            for what, figure, goal in zip(
                ("AUC lead", "precision lead", "speed"), figures, wanted, strict=True
            ):
                if goal is not None:
                    console.print(
                        f"{name}: {what} {figure:.3g}; goal {goal}: {'met' if figure >= goal else 'MISSED'}"
                    )


if __name__ == "__main__":
    main()
