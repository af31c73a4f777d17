"""Runs `foveate track`, and reads its table."""

import csv
import subprocess
from typing import NamedTuple

from foveate.geometry.box import Box
from support.daemon import FOVEATE


class Row(NamedTuple):
    frame: int
    time_s: float
    id: int
    tracked: bool
    target: bool
    head: Box
    body: Box | None


def track_rows(video, *options):
    command = [*FOVEATE, "track", video, *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [
        Row(
            int(row["frame"]),
            float(row["time_s"]),
            int(row["id"]),
            row["state"] == "tracked",
            row["target"] == "1",
            Box(*(float(row[side]) for side in "xywh")),
            Box(*(float(row[f"body_{side}"]) for side in "xywh")) if row.get("body_x") else None,
        )
        for row in csv.DictReader(done.stdout.splitlines())
    ]


def bodies_by_frame(rows):
    """In the form that `score_crowd` takes."""
    frames = {}
    for row in rows:
        if row.tracked and row.body:
            frames.setdefault(row.frame, {})[row.id] = row.body
    return frames
