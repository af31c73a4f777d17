"""Runs trackers side by side over one sequence, and times them."""

import gc
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice

import cv2
import numpy as np
from numpy.typing import NDArray

from foveate.errors import UsageError
from foveate.geometry.box import Box
from foveate.tools.evaluation.registry import TrackerFactories
from foveate.tools.evaluation.scoring import labelled, success_curve
from foveate.tools.evaluation.sequences import Sequence
from foveate.tools.evaluation.truth import Boxes
from foveate.video.frame import Pixels
from foveate.vision.tracker import Result, Tracker

BATCH_BYTES = 128 << 20
"""The trackers take turns over this many bytes of decoded frames, so that all meet the same machine load."""
WARM_UP_FRAMES = 12
START_SHIFT = 0.03
"""How far a shifted start lies from the labelled box, as a share of the box's size."""
STARTS = 5
"""The number of starts behind the accuracy figures in the docs, and behind their tests."""


@dataclass
class Run:
    """One tracker's pass over one sequence, from the first labelled frame on."""

    truth: Boxes
    results: list[Result] = field(default_factory=list)
    cpu_s: float = 0.0
    """Spent in `init` and `update`, detectors included."""
    shifted: list["Run"] = field(default_factory=list)
    """The same tracker's passes from shifted copies of the first box."""

    @property
    def passes(self) -> list["Run"]:
        return [self, *self.shifted]

    @property
    def success_curve(self) -> NDArray[np.float64]:
        """The mean over all starts."""
        return np.asarray(np.mean([success_curve(run.boxes, run.truth) for run in self.passes], axis=0))

    @property
    def boxes(self) -> Boxes:
        return np.array([result.box for result in self.results], np.float64)


def run_all(
    sequence: Sequence, factories: TrackerFactories, *, warm_up: bool = True, starts: int = 1
) -> dict[str, Run]:
    """Start each tracker on the first box, and on `starts - 1` shifted copies of it, and never restart it.

    The sequence is decoded once. All get the same images, on one thread.
    """
    cv2.setNumThreads(1)
    start = int(labelled(sequence.truth).argmax())
    box = Box(*sequence.truth[start].tolist())
    batches = _batches(islice(sequence.images(), start, None))
    first_batch = next(batches)
    height, width = first_batch[0].shape[:2]
    picture = Box(0, 0, width, height)
    if not box.shared_area(picture):
        raise UsageError(
            f"{sequence.name}: the first box {tuple(box)} lies outside the {width}×{height} picture"
        )
    if warm_up:
        for create in factories.values():
            _warm_up(create, first_batch[:WARM_UP_FRAMES], box)

    truth, first_boxes = sequence.truth[start:], start_boxes(box, starts, picture)
    runs = {name: Run(truth, shifted=[Run(truth) for _ in first_boxes[1:]]) for name in factories}
    passes = [
        (create(), first_box, run)
        for name, create in factories.items()
        for first_box, run in zip(first_boxes, runs[name].passes, strict=True)
    ]
    for batch in chain([first_batch], batches):
        for tracker, first_box, run in passes:
            images = iter(batch)
            with _timed(run):
                if not run.results:
                    tracker.init(next(images), first_box)
                    run.results.append(Result(first_box, 1.0, False))
                run.results += map(tracker.update, images)
    return runs


def start_boxes(box: Box, starts: int, picture: Box) -> list[Box]:
    """`box`, then copies shifted in evenly spread directions. One that would leave the picture stays put."""
    angles = (math.tau * number / (starts - 1) for number in range(starts - 1))
    copies = (
        box.shifted(START_SHIFT * box.w * math.cos(a), START_SHIFT * box.h * math.sin(a)) for a in angles
    )
    return [box, *(copy if copy.shared_area(picture) else box for copy in copies)]


@contextmanager
def _timed(run: Run) -> Iterator[None]:
    """Add the CPU time to `run`. Garbage collection is off, since it would walk all trackers' results."""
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
