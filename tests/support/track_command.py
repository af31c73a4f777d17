"""Runs `foveate track` and reads its table, and makes videos for it from real footage."""

import csv
import subprocess
from fractions import Fraction
from itertools import islice
from random import Random
from typing import NamedTuple

import av
import cv2

from foveate.geometry.box import Box
from foveate.tools.evaluation.mot_files import read_mot
from foveate.video.convert import to_bgr
from foveate.video.files.reader import VideoFile
from foveate.video.frame import Frame
from foveate.video.sampling import patch
from support.daemon import FOVEATE

_SURROUND_PX = 150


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


def spans(rows):
    """When each id was first and last tracked."""
    found = {}
    for row in rows:
        if row.tracked:
            found[row.id] = found.get(row.id, [row.time_s])[0], row.time_s
    return found


def write_video(path, timed_images):
    """H.264 from pairs of a BGR image and its time in seconds, which need not be evenly spaced."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", options={"preset": "ultrafast", "crf": "16"})
        stream.codec_context.time_base = stream.time_base = Fraction(1, 1000)
        for number, (image, time_s) in enumerate(timed_images):
            if not number:
                stream.height, stream.width = image.shape[:2]
            picture = av.VideoFrame.from_ndarray(image, format="bgr24")
            picture.pts = round(1000 * time_s)
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path


def timed_images(video, wanted):
    """The frames of a file whose number is `wanted`, each as a BGR image with its time."""
    with VideoFile(video) as file:
        for number, (frame, time_s) in enumerate(islice(file, max(wanted) + 1)):
            if number in wanted:
                yield to_bgr(frame), time_s


def distant_person(footage, path, seed, from_s):
    """Write 1080p video of a room in which, from `from_s` on, a real person stands 100 px tall.

    Returns their box. The least hidden person in a frame of a crowd is cut out, with their surroundings.
    """
    chance = Random(seed)
    folder = footage / "crowds" / chance.choice(["MOT16-09", "PETS09-S2L1", "TUD-Stadtmitte"])
    number = chance.randrange(170)
    ((source, _),) = timed_images(folder / "video.mp4", [number])
    frame, labels = Frame.from_bgr(source), read_mot(folder / "gt.txt")[number].values()
    boxes = [label.box for label in labels]
    counted = [label.box for label in labels if label.counted]
    whole = [box for box in counted if box.shared_area(frame.bounds) > 0.99 * box.area]
    person = min(whole, key=lambda box: (round(sum(map(box.shared_area, boxes)) / box.area, 1), -box.h))
    ((room, _),) = timed_images(footage / "clips/one-by-one-person-detection.mp4", [0])
    room = cv2.resize(room, (1920, 1080))
    x, y, side = chance.randrange(1920 - _SURROUND_PX), chance.randrange(1080 - _SURROUND_PX), _SURROUND_PX
    surround = Box.around(*person.centre, person.h * side / 100, person.h * side / 100)
    occupied = room.copy()
    occupied[y : y + side, x : x + side] = patch(frame, surround, side, side)
    write_video(path, ((occupied if n / 10 >= from_s else room, n / 10) for n in range(10 * from_s + 31)))
    return Box.around(x + side / 2, y + side / 2, 100 * person.w / person.h, 100)
