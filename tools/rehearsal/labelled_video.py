"""Opens a video and its ground truth as footage for the simulator."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from foveate.errors import UsageError
from foveate.geometry.box import Box
from foveate.sim.footage import Footage, LabelledTrack
from foveate.tools.evaluation.mot_files import Labels, read_mot
from foveate.tools.evaluation.truth import read_truth
from foveate.tools.rehearsal.cases import FilmedCase

USUAL_SECONDS, LEAST_SECONDS = 4, 1


def filmed_cases(
    video: Path, truth: Path, people: Sequence[int] | None = None, view_share: float | None = None
) -> list[FilmedCase]:
    """One for each of `people`, or else for everyone who is there for `USUAL_SECONDS`."""
    view_share = 0.5 if view_share is None else view_share
    footage = open_footage(video, truth)
    if not (chosen := sorted(set(people or footage.people(USUAL_SECONDS)))):
        raise UsageError(f"nobody in {truth} is there for {USUAL_SECONDS} s. Name someone with --person")
    for person in chosen:
        footage.check(person, view_share)
        if footage.seconds(person) < LEAST_SECONDS:
            raise UsageError(f"person {person} is there for less than {LEAST_SECONDS} s, too short to follow")
    return [FilmedCase(footage, person, view_share) for person in chosen]


def open_footage(video: Path, truth: Path) -> Footage:
    """`truth` has one box to a frame as in OTB, for a target with the id 1, or MOTChallenge's rows."""
    if not truth.is_file():
        raise UsageError(f"the ground truth {truth} is not a file")
    try:
        rows = read_truth(truth)
    except UsageError as as_boxes:
        try:
            labels = read_mot(truth)
        except UsageError as as_mot:
            raise UsageError(f"as one box to a frame: {as_boxes}. As MOTChallenge's rows: {as_mot}") from None
        return Footage(video, _tracks(labels), bodies=True)
    boxes = {frame: Box(*row) for frame, row in enumerate(rows.tolist()) if not math.isnan(row[0])}
    return Footage(video, {1: LabelledTrack(boxes)}, bodies=False)


def _tracks(labels: Labels) -> dict[int, LabelledTrack]:
    """Those who never count, such as reflections, are left out."""
    boxes: dict[int, dict[int, Box]] = defaultdict(dict)
    hidden: dict[int, set[int]] = defaultdict(set)
    for frame, people in labels.items():
        for person, label in people.items():
            boxes[person][frame] = label.box
            if not label.counted:
                hidden[person].add(frame)
    return {
        person: LabelledTrack(track, frozenset(hidden[person]))
        for person, track in boxes.items()
        if len(hidden[person]) < len(track)
    }
