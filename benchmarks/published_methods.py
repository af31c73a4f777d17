"""The five published methods beside the usual whole-frame cv2.CamShift recipe, and the colour detector.

Times are CPU times on one thread. It needs FOVEATE_FOOTAGE.
"""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
from rich.console import Console

from foveate import create_tracker
from foveate.geometry.box import Box
from foveate.tools.evaluation.registry import PUBLISHED, TrackerFactories, tracker_factories
from foveate.tools.evaluation.report import Runs, summarise, table
from foveate.tools.evaluation.runs import STARTS, run_all
from foveate.tools.evaluation.sequences import Sequence, find_sequences
from foveate.video.frame import Frame, Pixels
from foveate.vision.detectors import create_detector

RECIPE = "opencv-camshift"
FULL_HD, FULL_HD_FRAMES = (1920, 1080), 60
PAPERS_THRESHOLDS = "comaniciu-ramesh, 0.2/0.3"
DETECTOR_STRIDE, FOUND_IOU = 20, 0.3

console = Console(width=100, highlight=False, markup=False)


class Enlarged(Sequence):
    """The start of a sequence, stretched to 1080p."""

    @classmethod
    def of(cls, sequence: Sequence) -> "Enlarged":
        height, width = next(sequence.images()).shape[:2]
        truth = sequence.truth[:FULL_HD_FRAMES] * ([FULL_HD[0] / width, FULL_HD[1] / height] * 2)
        return cls(**vars(replace(sequence, truth=truth, first_frame=0)))

    def images(self) -> Iterator[Pixels]:
        return (cv2.resize(image, FULL_HD) for image in super().images())


def compare(title: str, sequences: list[Sequence], trackers: TrackerFactories, least_speed: float) -> Runs:
    runs = {
        each.name: run_all(each, trackers, warm_up=each is sequences[0], starts=STARTS) for each in sequences
    }
    report = summarise(title, runs)
    console.print(f"{title}: {report.frames} frames", table(report, per_sequence=False))
    speed, method = min((report.trackers[name].speed[RECIPE], name) for name in PUBLISHED)
    verdict = "met" if speed >= least_speed else "MISSED"
    console.print(f"Slowest: {method}, {speed:.1f} × the recipe; goal {least_speed} ×: {verdict}\n")
    return runs


def flaps(runs: Runs, tracker: str) -> int:
    """How often the target is found and then lost again in the very next frame."""
    losses = ("".join("-+"[not result.lost] for result in run[tracker].results) for run in runs.values())
    return sum(text[i : i + 3] == "-+-" for text in losses for i in range(len(text)))


def colour_detector(sequences: list[Sequence]) -> None:
    detector, pictures, found, others = create_detector("colour"), 0, 0, 0
    for sequence in sequences:
        for image, truth in islice(
            zip(sequence.images(), sequence.truth, strict=True), 0, None, DETECTOR_STRIDE
        ):
            hits = [face.box.iou(Box(*truth)) > FOUND_IOU for face in detector.search(Frame.from_bgr(image))]
            pictures, found, others = pictures + 1, found + any(hits), others + hits.count(False)
    console.print(
        f"Colour detector, embedded model, {pictures} pictures of faces: finds the labelled face in "
        f"{found} (IoU > {FOUND_IOU}), and {others / pictures:.1f} other regions a picture"
    )


def main() -> None:
    if not (footage := os.environ.get("FOVEATE_FOOTAGE")):
        sys.exit("Set FOVEATE_FOOTAGE to the folder that holds faces/ and objects/.")
    sets = {name: find_sequences(Path(footage, name)) for name in ("faces", "objects")}
    trackers = tracker_factories(["published", RECIPE, "published+kalman"])
    trackers[PAPERS_THRESHOLDS] = partial(
        create_tracker, "comaniciu-ramesh", detection_threshold=0.2, failure_threshold=0.3
    )
    runs: Runs = {}
    for name, sequences in sets.items():
        runs |= compare(name, sequences, trackers, 1)
    for name, sequences in sets.items():
        compare(
            f"{name} at 1080p", list(map(Enlarged.of, sequences)), tracker_factories(["published", RECIPE]), 5
        )
    console.print(
        f"Found and lost again at once: {flaps(runs, 'comaniciu-ramesh')} times with the default thresholds, "
        f"{flaps(runs, PAPERS_THRESHOLDS)} times with the paper's"
    )
    colour_detector(sets["faces"])


if __name__ == "__main__":
    main()
