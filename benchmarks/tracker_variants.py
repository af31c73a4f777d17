"""Whether the default trackers' accuracy rests on luck: the same sequences, altered.

It needs FOVEATE_FOOTAGE and YuNet.
"""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from foveate.tools.evaluation.registry import tracker_factories
from foveate.tools.evaluation.report import summarise
from foveate.tools.evaluation.runs import STARTS, run_all
from foveate.tools.evaluation.sequences import find_sequences

TRACKERS = {"faces": ["face:yunet", "face:cascade"], "objects": ["object"]}
SLOPPINESS = 0.08


@dataclass
class Held:
    """A sequence in memory."""

    name: str
    pictures: list
    truth: np.ndarray

    def images(self):
        return iter(self.pictures)


def variants(images, truth):
    yield "as it is", images, truth
    mirrored = truth.copy()
    mirrored[:, 0] = images[0].shape[1] - truth[:, 0] - truth[:, 2]
    yield "mirrored", (cv2.flip(image, 1) for image in images), mirrored
    yield "backwards", images[::-1], truth[::-1]
    yield "every other frame", images[::2], truth[::2]
    yield "grey", (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[..., None].repeat(3, 2) for image in images), truth
    sloppy = truth.copy()
    sloppy[0] += np.tile(truth[0, 2:], 2) * np.random.default_rng(len(truth)).uniform(-1, 1, 4) * SLOPPINESS
    yield f"first box off by up to {SLOPPINESS:.0%}", images, sloppy


def main():
    if not (footage := os.environ.get("FOVEATE_FOOTAGE")):
        sys.exit("Set FOVEATE_FOOTAGE to the folder that holds faces/ and objects/.")
    print(f"{'':41}  AUC  precision")
    for folder, names in TRACKERS.items():
        trackers, runs = tracker_factories(names), {}
        for sequence in find_sequences(Path(footage, folder)):
            for variant, images, truth in variants(list(sequence.images()), sequence.truth):
                held = Held(sequence.name, images, truth)
                by_tracker = run_all(held, trackers, warm_up=False, starts=STARTS)
                runs.setdefault(variant, {})[sequence.name] = by_tracker
        for variant, each in runs.items():
            for name, scores in summarise(folder, each).trackers.items():
                print(f"{name:14}{variant:27}{scores.auc:.3f}{scores.precision:11.3f}", flush=True)


if __name__ == "__main__":
    main()
