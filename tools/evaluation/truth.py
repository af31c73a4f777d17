"""Reads a ground-truth file: one box to a frame."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from foveate.atomic_write import ordinary_file
from foveate.errors import UsageError

Boxes = NDArray[np.float64]
"""One (x, y, w, h) row to a frame. A row of NaN means that there is no box in that frame."""

MAX_FILE_BYTES = 64 << 20
MAX_FRAMES = 3_000_000
"""Either is over a day of video at 30 frames a second."""

_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan)")
_COMMENT = re.compile(r"#(?!n/a|div/0!|value!|ref!|name\?|num!|null!).*|^```.*")
"""A spreadsheet's error values also begin with #, and must not make their row vanish."""
_COLUMN_NAMES = (("x", "left"), ("y", "top"), ("w", "width"), ("h", "height"))
_OTHER_NAMES = {"x2", "xmax", "x_max", "right", "cx", "x_center", "center_x"}
"""The marks of boxes that are given by two corners, or by their centre."""
_NO_BOX = [np.nan] * 4


def read_truth(path: Path) -> Boxes:
    """Read rows of x, y, w, h. Title lines, a header, `#` comments and blank rows may come with them.

    Where the header names a `frame` column, the frames that it skips have no box.
    """
    rows: list[list[float]] = []
    header: list[str] = []
    first_frame = None
    for number, line, cells in table_lines(path):
        if cells == header:
            continue
        if not rows and is_heading(cells):
            header = cells
            continue
        try:
            box = _box(cells, header)
            if "frame" in header and _columns(header):
                (frame,) = _numbers(cells, [header.index("frame")])
                first_frame = frame if first_frame is None else first_frame
                rows += [_NO_BOX] * _skipped(frame - first_frame, len(rows))
        except ValueError as error:
            raise UsageError(f"{path}, line {number}: {error}; the line is {line[:80]!r}") from None
        rows.append(box)
    if not rows:
        raise UsageError(f"{path} holds no boxes: write one row of x, y, w, h for each frame")

    boxes = np.array(rows)
    boxes[~(np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] > 0).all(axis=1))] = np.nan
    return boxes


def table_lines(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    """The number, the text and the lower-case cells of each line that is neither blank nor a comment."""
    try:
        if ordinary_file(path).stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{path} is too large for labels: the limit is {MAX_FILE_BYTES >> 20} MB")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if "\0" in text:
        raise UsageError(f"{path} is not UTF-8 text: save it as plain text or CSV")
    for number, line in enumerate(text.splitlines(), 1):
        if any(cells := _cells(_COMMENT.sub("", line.lower()))):
            yield number, line, cells


def _cells(line: str) -> list[str]:
    """Empty cells keep their places, so that a header's columns stay in step."""
    line = re.sub(r"\((\d+\.?\d*)\)", r"-\1", line)  # A spreadsheet's way to write a negative number.
    line = re.sub(r"""["'()\[\]]""", "", line).replace("−", "-").strip(" ")
    for separator in (r"[;\t|]", r"(?<=[^,\s])\s+(?=[^,\s])"):
        cells = [cell.strip().strip(",") for cell in re.split(separator, line)]
        if sum(map(bool, cells)) >= 4 and not any(re.search(r",.*,|,\s", cell) for cell in cells):
            # Something else separates the cells, so a comma inside one is a decimal mark.
            return [cell.replace(",", ".") for cell in cells]
    if line.count(",") >= 3:
        return [cell.strip() for cell in line.split(",")]
    return re.split(r"[,;\s]+", line.strip())


def is_heading(cells: list[str]) -> bool:
    """A title or a header, and not a first row with mistakes in it."""
    numeric = [bool(_NUMBER.fullmatch(cell)) for cell in cells if cell]
    unknown = all(cell.startswith("#") or cell in ("", "na", "n/a", "none", "null", "-") for cell in cells)
    return sum(numeric) < 3 and not numeric[0] and not unknown


def _columns(header: list[str]) -> list[int]:
    """Where x, y, w and h stand, if the header names them all."""
    columns = [next((header.index(name) for name in names if name in header), -1) for names in _COLUMN_NAMES]
    return [] if -1 in columns else columns


def _box(cells: list[str], header: list[str]) -> list[float]:
    if (columns := _columns(header)) and len(cells) == len(header):
        return _numbers(cells, columns)
    names, filled = [name for name in header if name], [index for index, cell in enumerate(cells) if cell]
    if columns and len(names) > 4:
        raise ValueError(f"the header has {len(header)} columns, but this row has {len(cells)}")
    if not columns and len(names) == len(filled) and (_OTHER_NAMES & set(names) or "x" in names[1:]):
        raise ValueError(f"the columns are {', '.join(names)}, but must be x, y, w, h from the top left")
    if len(filled) != 4:
        raise ValueError(f"found {len(filled)} values, not x, y, w, h (a header must name any other columns)")
    return _numbers(cells, [filled[column] for column in _columns(names) or range(4)])


def _numbers(cells: list[str], columns: list[int]) -> list[float]:
    for column in columns:
        if not _NUMBER.fullmatch(cells[column]):
            raise ValueError(f"{cells[column]!r} is not a number (write 0,0,0,0 where there is no target)")
    return [float(cells[column]) for column in columns]


def _skipped(position: float, rows: int) -> int:
    if not (position.is_integer() and rows <= position < MAX_FRAMES):
        raise ValueError(f"frame numbers must be whole, rise from row to row and span less than {MAX_FRAMES}")
    return int(position) - rows
