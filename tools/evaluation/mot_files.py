"""Reads MOTChallenge's text files: one row of frame, id, x, y, w, h for each person in each frame."""

import re
from collections import defaultdict
from math import isfinite
from pathlib import Path
from typing import NamedTuple

from foveate.errors import UsageError
from foveate.geometry.box import Box
from foveate.tools.evaluation.truth import MAX_FILE_BYTES, MAX_FRAMES

PEDESTRIAN = 1
PEOPLE_CLASSES = (PEDESTRIAN, 2, 7, 8, 12)
"""MOT16's pedestrians, riders, static people, distractors and reflections. The rest are things."""
MIN_VISIBILITY = 0.3
_MOT16_COLUMNS = 9
"""MOT16 and later end a row with flag, class and visibility. MOT15 has a flag and three world coordinates."""


class Label(NamedTuple):
    box: Box
    counted: bool = True
    """Someone who is not counted need not be found, and finding them is no error."""


Labels = dict[int, dict[int, Label]]
"""By frame, counted from 0, and then by id."""


def read_mot(path: Path, *, results: bool = False) -> Labels:
    """Read ground truth or, with `results`, a tracker's output, whose columns after the box mean nothing."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{path} is too large for labels: the limit is {MAX_FILE_BYTES >> 20} MB")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if "\0" in text:
        raise UsageError(f"{path} is not UTF-8 text: save it as plain text or CSV")
    labels: Labels = defaultdict(dict)
    for number, line in enumerate(text.splitlines(), 1):
        cells = _cells(line)
        if not cells or (not labels and cells[0].lower().startswith("frame")):
            continue
        try:
            frame, person, label = _row(cells[:6] if results else cells)
            if person in labels[frame]:
                raise ValueError(f"id {person} is in frame {frame + 1} twice")
        except ValueError as error:
            raise UsageError(f"{path}, line {number}: {error}; the line is {line[:80]!r}") from None
        if label:
            labels[frame][person] = label
    if not results and not any(label.counted for frame in labels.values() for label in frame.values()):
        raise UsageError(f"{path} labels no person who counts: write rows of frame, id, x, y, w, h, 1")
    return dict(labels)


def _cells(line: str) -> list[str]:
    line = line.partition("#")[0].replace('"', "").strip(" \t,;")
    if ";" in line or "\t" in line.replace(",\t", ","):
        line = line.replace(",", ".")  # Something else separates the cells, so a comma is a decimal mark.
    return re.split(r" *[,;\t]\s*| +", line) if line else []


def _row(cells: list[str]) -> tuple[int, int, Label | None]:
    if len(cells) < 6:
        raise ValueError(f"found {len(cells)} values, not frame, id, x, y, w, h")
    frame, person, x, y, w, h, *rest = map(_number, cells)
    if not (frame.is_integer() and person.is_integer() and 1 <= frame <= MAX_FRAMES):
        raise ValueError(f"frames and ids must be whole numbers, and frames count from 1 to {MAX_FRAMES}")
    if w < 0 or h < 0:
        raise ValueError("a width or height is negative")
    counted = not rest or rest[0] != 0
    if len(cells) == _MOT16_COLUMNS and rest[1] != -1:
        _, kind, visibility = rest
        if kind not in PEOPLE_CLASSES:
            return int(frame) - 1, int(person), None
        counted = counted and kind == PEDESTRIAN and visibility >= MIN_VISIBILITY
    return int(frame) - 1, int(person), Label(Box(x, y, w, h), counted)


def _number(cell: str) -> float:
    try:
        if isfinite(value := float(cell)):
            return value
    except ValueError:
        pass
    raise ValueError(f"{cell!r} is not a number")
