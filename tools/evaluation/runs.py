"""Runs trackers side by side over one sequence, and times them."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice

import cv2
import numpy as np

from foveate.box import Box
from foveate.errors import UsageError
from foveate.tools.evaluation.contenders import Contenders
from foveate.tools.evaluation.scoring import labelled
from foveate.tools.evaluation.sequences import Sequence
from foveate.tools.evaluation.truth import Boxes
from foveate.video.frame import Pixels
from foveate.vision.tracker import Result, Tracker

BATCH_BYTES = 128 << 20
"""The trackers take turns over this many bytes of decoded frames, so that all meet the same machine load."""
WARM_UP_FRAMES = 12


@dataclass
class Run:
    """One tracker's pass over one sequence, from the first labelled frame on."""

    truth: Boxes
    results: list[Result] = field(default_factory=list)
    cpu_s: float = 0.0
    """Spent in `init` and `update`, detectors included."""

    @property
    def boxes(self) -> Boxes:
        return np.array([result.box for result in self.results], np.float64)


def run_all(sequence: Sequence, contenders: Contenders, *, warm_up: bool = True) -> dict[str, Run]:
    """Start each tracker on the first box and never restart it. All get the same images, on one thread."""
    cv2.setNumThreads(1)
    start = int(labelled(sequence.truth).argmax())
    box = Box(*sequence.truth[start].tolist())
    batches = _batches(islice(sequence.images(), start, None))
    opening = next(batches)
    height, width = opening[0].shape[:2]
    if not box.shared_area(Box(0, 0, width, height)):
        raise UsageError(
            f"{sequence.name}: the first box {tuple(box)} lies outside the {width}×{height} picture"
        )
    if warm_up:
        for create in contenders.values():
            _warm_up(create, opening[:WARM_UP_FRAMES], box)

    trackers = {name: create() for name, create in contenders.items()}
    runs = {name: Run(sequence.truth[start:]) for name in contenders}
    for batch in chain([opening], batches):
        for name, tracker in trackers.items():
            run, images = runs[name], iter(batch)
            with _timed(run):
                if not run.results:
                    tracker.init(next(images), box)
                    run.results.append(Result(box, 1.0, False))
                run.results += map(tracker.update, images)
    return runs


@contextmanager
def _timed(run: Run) -> Iterator[None]:
    """A collection walks the results of all trackers, and would be charged to whichever is running."""
    gc.disable()
    began = time.process_time()
    try:
        yield
    finally:
        run.cpu_s += time.process_time() - began
        gc.enable()


def _batches(images: Iterator[Pixels]) -> Iterator[list[Pixels]]:
    for first in images:
        yield [first, *islice(images, BATCH_BYTES // first.nbytes)]


def _warm_up(create: Callable[[], Tracker], images: list[Pixels], box: Box) -> None:
    """Load and compile what a tracker needs, also for losing its target and finding it again."""
    tracker = create()
    tracker.init(images[0], box)
    for image in [*images, *[np.zeros_like(images[0])] * WARM_UP_FRAMES, *images]:
        tracker.update(image)
