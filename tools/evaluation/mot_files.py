"""Reads MOTChallenge's text files: one row of frame, id, x, y, w, h for each person in each frame."""

import re
from collections import defaultdict
from contextlib import suppress
from math import isfinite
from pathlib import Path
from typing import NamedTuple

from foveate.errors import UsageError
from foveate.geometry.box import Box
from foveate.tools.evaluation.truth import MAX_FRAMES, is_heading, read_truth, table_lines

PEDESTRIAN = 1
PEOPLE_CLASSES = (PEDESTRIAN, 2, 7, 8, 12)
"""MOT16's pedestrians, riders, static people, distractors and reflections. The rest are things."""
MIN_VISIBILITY = 0.3
_MOT16_COLUMNS = 9
"""MOT16 and later end a row with flag, class and visibility. MOT15 has a flag and three world coordinates."""
_POLYGON_COLUMNS = 8
"""VOT's four corners of a single target, which no MOTChallenge file resembles."""
_NAMES = (
    r"frame.*",
    r"((track|person|object|target).?)?id(entity)?",
    r"(bb.?)?(x|left)",
    r"(bb.?)?(y|top)",
    r"(bb.?)?w(idth)?",
    r"(bb.?)?h(eight)?",
)
"""What a header may call the first six columns."""
_OPTIONAL_NAMES = {r"conf.*|flag|consider": "1", r"(class|category).*|cls": "1", r"vis.*": "1"}
"""What it may call the flag, the class and the visibility, and the value of each where it has no column."""
_TRACK_TABLE = ("frame", "id", "body_x", "body_y", "body_w", "body_h")
"""Their names in the table of `foveate track`."""


class Label(NamedTuple):
    box: Box
    counted: bool = True
    """Someone who is not counted need not be found, and finding them is no error."""


Labels = dict[int, dict[int, Label]]
"""By frame, counted from 0, and then by id."""


def is_crowd(path: Path) -> bool:
    """Whether a ground-truth file has ids, and is not one box to a frame."""
    with suppress(UsageError):
        read_truth(path)
        return False
    header: list[str] = []
    for _, _, cells in table_lines(path):
        if is_heading(cells):
            header = cells
        elif _is_header(header):
            return any(re.fullmatch(_NAMES[1], name) for name in header)
        else:
            filled = sum(map(bool, cells))
            return filled >= len(_NAMES) and filled != _POLYGON_COLUMNS
    return False


def read_mot(path: Path, *, results: bool = False) -> Labels:
    """Read ground truth or, with `results`, a tracker's output, whose columns after the box mean nothing.

    That output may also be the table of `foveate track`, of which the bodies in the state `tracked` count.
    """
    labels: Labels = defaultdict(dict)
    header: list[str] = []
    widths: set[int] = set()
    decimal_marks: set[str] = set()
    for number, line, cells in table_lines(path):
        if cells == header or (not labels and is_heading(cells)):
            header = cells
            continue
        try:
            if re.search(r'(^|,)"-?\d+,[\d,.]+"(,|$)', line):
                raise ValueError("a comma within a number could mark thousands or decimals: leave it out")
            decimal_marks.update(re.findall(r"\d([.,])\d", line) if re.search(r"[;\t]", line) else "")
            if len(decimal_marks) > 1:
                raise ValueError("the numbers hold both points and commas: leave out the marks of thousands")
            if results and {"state", *_TRACK_TABLE} <= set(header):
                frame, person, label = _track_table_row(cells, header)
            else:
                values = _in_order(cells, header)[: len(_NAMES) if results else None]
                frame, person, label = _row(values)
                widths.add(len(values))
                if len(widths) > 1:
                    raise ValueError(f"found {len(values)} values, but the rows above have another number")
            if person in labels[frame]:
                raise ValueError(f"id {person} is in this frame twice")
        except ValueError as error:
            raise UsageError(f"{path}, line {number}: {error}; the line is {line[:80]!r}") from None
        if label:
            labels[frame][person] = label
    if not results and not any(label.counted for frame in labels.values() for label in frame.values()):
        raise UsageError(f"{path} labels no person who counts: write rows of frame, id, x, y, w, h, 1")
    return dict(labels)


def _is_header(heading: list[str]) -> bool:
    """As opposed to a title, it names the frame's column among enough others."""
    return len(heading) >= len(_NAMES) and any(re.fullmatch(_NAMES[0], name) for name in heading)


def _in_order(cells: list[str], header: list[str]) -> list[str]:
    """Frame, id, x, y, w, h and what follows them, without empty cells at either end."""
    if _is_header(header):
        columns = [_column(header, pattern) for pattern in _NAMES]
        if -1 in columns or "state" in header:
            raise ValueError(
                "the header must name frame, id, x, y, w, h, or be that of `foveate track` with its bodies"
            )
        optional = [(_column(header, pattern), usual) for pattern, usual in _OPTIONAL_NAMES.items()]
        if len(cells) <= max(*columns, *(k for k, _ in optional)):
            raise ValueError(f"the header has {len(header)} columns, but this row has {len(cells)}")
        if any(k >= 0 for k, _ in optional):
            return [cells[k] for k in columns] + [cells[k] if k >= 0 else usual for k, usual in optional]
        cells = [cells[k] for k in columns] + cells[max(columns) + 1 :]
    filled = [k for k, cell in enumerate(cells) if cell] or [0]
    return cells[filled[0] : filled[-1] + 1]


def _column(header: list[str], pattern: str) -> int:
    """-1 if there is none. MOT15's `bb_left` is preferred to its `x`, which is a world coordinate."""
    named = [k for k, name in enumerate(header) if re.fullmatch(pattern, name)]
    return min(named, key=lambda k: not header[k].startswith("bb"), default=-1)


def _track_table_row(cells: list[str], header: list[str]) -> tuple[int, int, Label | None]:
    row = dict(zip(header, cells, strict=False))
    frame, person, *body = (row.get(name, "") for name in _TRACK_TABLE)
    counts = row.get("state") == "tracked" and any(body)
    index, number, label = _row([str(_number(frame) + 1), person, *(body if counts else "0000")])
    return index, number, label if counts else None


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
