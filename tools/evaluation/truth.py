"""Reads a ground-truth file: one box to a frame."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from foveate.errors import UsageError

Boxes = NDArray[np.float64]
"""One (x, y, w, h) row to a frame. A row of NaN means that there is no box in that frame."""

MAX_FILE_BYTES = 64 << 20
"""Over a day of video at 30 frames a second."""

_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan)")
_COLUMN_NAMES = (("x", "left"), ("y", "top"), ("w", "width"), ("h", "height"))


def read_truth(path: Path) -> Boxes:
    """Read rows of x, y, w, h. Title lines, a header, `#` comments and blank rows may come with them."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(f"{path} is too large for ground truth: the limit is {MAX_FILE_BYTES >> 20} MB")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise UsageError(f"{path} is not UTF-8 text: save it as plain text or CSV")

    rows: list[list[float]] = []
    header: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        cells = _cells(line.partition("#")[0])
        numeric = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
        if not cells or cells == header:
            continue
        if not rows and numeric < 3 and not _NUMBER.fullmatch(cells[0]):
            header = cells
            continue
        try:
            rows.append(_box(cells, header))
        except ValueError as error:
            raise UsageError(f"{path}, line {number}: {error}; the line is {line[:80]!r}") from None
    if not rows:
        raise UsageError(f"{path} holds no boxes: write one row of x, y, w, h for each frame")

    boxes = np.array(rows)
    boxes[~(np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] > 0).all(axis=1))] = np.nan
    return boxes


def _cells(line: str) -> list[str]:
    line = re.sub(r"""["'()\[\]]""", "", line).lower().replace("−", "-").strip()
    for separator in (r"[;\t|]", r"\s+"):
        cells = [cell.strip(" ,") for cell in re.split(separator, line) if cell.strip(" ,")]
        if len(cells) >= 4:
            # Something else separates the cells, so a comma inside one is a decimal mark.
            return [cell.replace(",", ".") for cell in cells]
    return [cell for cell in re.split(r"[,;\s]+", line) if cell]


def _box(cells: list[str], header: list[str]) -> list[float]:
    columns = [next((header.index(name) for name in names if name in header), -1) for names in _COLUMN_NAMES]
    if -1 not in columns and len(cells) == len(header):
        cells = [cells[column] for column in columns]
    elif {"x2", "xmax", "right", "cx"} & set(header) and len(cells) == len(header):
        raise ValueError(f"the columns are {', '.join(header)}, but must be x, y, w, h from the top left")
    if len(cells) != 4 or not all(map(_NUMBER.fullmatch, cells)):
        raise ValueError("expected the four numbers x, y, w, h (other columns need a header that names them)")
    return [float(cell) for cell in cells]
