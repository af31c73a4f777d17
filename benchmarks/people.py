"""`foveate track` with its defaults on real people: labelled ones, distant ones, slow video and portraits."""

import os
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from foveate.geometry.box import Box
from support.track_command import distant_person, spans, timed_images, track_rows, write_video

FOOTAGE = Path(os.environ["FOVEATE_FOOTAGE"])
MIN_IOU = 0.3
PORTRAIT = Box(280, 140, 80, 80)
PORTRAIT_S, PORTRAIT_FRAMES = 30, 6
"""Each portrait shows for half a second, and the next comes when its track has been forgotten."""


def share_under_one_id(folder):
    truth = [Box(*row) for row in np.loadtxt(folder / "groundtruth.txt", delimiter=",")]
    frames = Counter(
        row.id
        for row in track_rows(folder / "video.mp4")
        if row.tracked and any(box and truth[row.frame].iou(box) >= MIN_IOU for box in (row.head, row.body))
    )
    return max(frames.values(), default=0) / len(truth)


def share_of_portraits(folder, video, *options):
    """The share that is tracked in the last of their frames, each 80 px on a grey 640×360 picture."""
    files = sorted(folder.glob("*.jpg"))

    def pictures():
        x, y, w, h = PORTRAIT
        for number, file in enumerate(files):
            image = np.full((360, 640, 3), 128, np.uint8)
            image[y : y + h, x : x + w] = cv2.resize(cv2.imread(file), (w, h), interpolation=cv2.INTER_AREA)
            yield from ((image, number * PORTRAIT_S + step / 10) for step in range(PORTRAIT_FRAMES))

    rows = track_rows(write_video(video, pictures()), *options)
    on_it = {row.frame for row in rows if row.tracked and row.head.shared_area(PORTRAIT) > row.head.area / 2}
    return sum((frame + 1) % PORTRAIT_FRAMES == 0 for frame in on_it) / len(files)


def wait_for_distant_person_s(video, seed):
    """In odd seeds the person appears after 3 s, in a room that has been searched already."""
    body = distant_person(FOOTAGE, video, seed, from_s := 3 * (seed % 2))
    rows = [row for row in track_rows(video) if row.tracked and row.body and row.body.iou(body) >= MIN_IOU]
    return rows[0].time_s - from_s if rows else np.inf


def main(video):
    for group in "people", "faces":
        shares = {folder.name: share_under_one_id(folder) for folder in sorted((FOOTAGE / group).iterdir())}
        each = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
        print(f"{group}/ under one id: {np.mean([*shares.values()]):.1%} ({each})", flush=True)
    for name, options in ("both models", ()), ("cascades alone", ("--subjects=faces", "--detector=cascade")):
        groups = sorted((FOOTAGE / "portraits").iterdir())
        each = ", ".join(
            f"{folder.name} {share_of_portraits(folder, video, *options):.1%}" for folder in groups
        )
        print(f"portraits/ with {name}: {each}", flush=True)
    waits = " ".join(f"{wait_for_distant_person_s(video, seed):.1f}" for seed in range(12))
    print(f"Seconds until someone 100 px tall in 1080p is tracked: {waits}", flush=True)
    six = FOOTAGE / "clips/one-by-one-person-detection.mp4"
    for fps in 10, 5, 2, 1:
        file = six if fps == 10 else write_video(video, timed_images(six, range(0, 1394, 10 // fps)))
        each = ", ".join(f"{start_s:.1f}–{end_s:.1f}" for start_s, end_s in spans(track_rows(file)).values())
        print(f"Each id's time in {six.name} at {fps} fps: {each}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch, "video.mp4"))
