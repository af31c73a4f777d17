"""The table of tracks and the annotated video."""

import csv
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import cv2

from foveate.bus.messages import Tracks
from foveate.errors import FoveateError, UsageError
from foveate.tools import track_table
from foveate.tools.offline.drafts import Draft
from foveate.video.convert import to_bgr
from foveate.video.frame import Frame, Pixels
from foveate.video.output import container_for

COLUMNS = f"{track_table.COLUMNS},long_axis,short_axis,{track_table.BODY_COLUMNS}"

_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm")
_COLOURS = ((80, 220, 60), (255, 170, 40), (40, 200, 255), (230, 110, 240), (90, 110, 255), (220, 230, 70))
"""Blue, green and red, by id."""


def check_outputs(source: Path, table: Path | None, video: Path | None) -> None:
    """Refuse names under which one file would overwrite another."""
    for option, path in ("--out", table), ("--video", video):
        if path and _same_file(path, source):
            raise UsageError(
                f"{option} {path} would overwrite the video that is being read: choose another name"
            )
        if path and not path.parent.is_dir():
            raise UsageError(f"{option} {path}: there is no folder {path.parent}")
    if video:
        container_for(video)
    if table and table.suffix.lower() in _VIDEO_SUFFIXES:
        raise UsageError(f"--out writes a CSV table, but {table} names a video: use --video for that")
    if table and video and _same_file(table, video):
        raise UsageError(f"--out and --video both name {table}: choose two names")


def _same_file(a: Path, b: Path) -> bool:
    try:
        return a.samefile(b)
    except OSError:
        return os.path.realpath(a) == os.path.realpath(b)


class Table:
    def __init__(self, file: TextIO) -> None:
        self._writer = csv.writer(file, lineterminator="\n")
        self._writer.writerow(COLUMNS.split(","))

    def write(self, tracks: Tracks) -> None:
        for track in tracks.tracks:
            axes = [f"{axis:.2f}" for axis in track.axes_px] if track.axes_px else ["", ""]
            body = track_table.body_cells(track)
            self._writer.writerow([*track_table.cells(tracks, track, tracks.t_ns / 1e9), *axes, *body])


@contextmanager
def table_file(draft: Draft) -> Iterator[Table]:
    try:
        with draft.path.open("w", newline="") as file:
            yield Table(file)
    except OSError as error:
        raise FoveateError(f"cannot write the table {draft.output}: {error.strerror}") from None


def annotated(frame: Frame, tracks: Tracks) -> Pixels:
    """The picture with boxes on each head and body, and a label. The target's head is drawn bold."""
    image = to_bgr(frame)
    unit = max(1, round(min(frame.width, frame.height) / 400))
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, 0.45 * unit
    for track in tracks.tracks:
        colour = _COLOURS[(track.id - 1) % len(_COLOURS)]
        x, y, w, h = (round(value) for value in track.box)
        coasting, followed = track.state == "coasting", track.id == tracks.target
        cv2.rectangle(image, (x, y), (x + w, y + h), colour, 1 if coasting else unit * (2 if followed else 1))
        if track.body and not coasting:
            left, top, wide, tall = (round(value) for value in track.body)
            cv2.rectangle(image, (left, top), (left + wide, top + tall), colour, unit)
        label = f"{track.id}{' coasting' if coasting else ' target' if followed else ''}"
        (text_w, text_h), drop = cv2.getTextSize(label, font, scale, unit)
        left, bottom = max(0, min(x, frame.width - text_w)), max(y, text_h + drop)
        cv2.rectangle(
            image, (left, bottom - text_h - drop), (left + text_w + unit, bottom), colour, cv2.FILLED
        )
        cv2.putText(image, label, (left, bottom - drop), font, scale, (0, 0, 0), unit, cv2.LINE_AA)
    return image
