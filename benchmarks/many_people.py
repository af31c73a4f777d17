"""The cost of a 1080p30 frame as people are added: the whole pipeline with both detectors, decoding aside.

Each person is a copy of one real walker, in a tile of their own. The copies are out of step with each other.
"""

import os
import time
from pathlib import Path

import cv2
import numpy as np

from foveate import MultiTracker
from foveate.geometry.box import Box
from foveate.tools.evaluation.mot_files import read_mot
from foveate.video.files.reader import VideoFile
from foveate.video.sampling import patch

COLUMNS, ROWS, FRAMES, SETTLING_FRAMES = 13, 4, 180, 60
WIDTH, HEIGHT = 1920 // COLUMNS, 1080 // ROWS
WALKER, FIRST_FRAME = 9, 300


def walker_tiles():
    folder = Path(os.environ["FOVEATE_FOOTAGE"], "crowds/PETS09-S2L1")
    truth, tiles = read_mot(folder / "gt.txt"), []
    with VideoFile(folder / "video.mp4") as video:
        for number, (frame, _) in enumerate(video):
            if FIRST_FRAME <= number < FIRST_FRAME + FRAMES // 4 + COLUMNS:
                body = truth[number][WALKER].box
                region = Box.around(*body.centre, 1.2 * body.h * WIDTH / HEIGHT, 1.2 * body.h)
                tiles += [patch(frame, region, WIDTH, HEIGHT)] * 4  # The source has 7 frames a second.
    return tiles


def measure(tiles, people):
    tracker, picture, costs_s = MultiTracker(max_faces=60), np.full((1080, 1920, 3), 128, np.uint8), []
    for number in range(FRAMES):
        for index in range(people):
            row, column = divmod(index, COLUMNS)
            picture[row * HEIGHT :, column * WIDTH :][:HEIGHT, :WIDTH] = tiles[number + index]
        start_s = time.thread_time()
        tracks = tracker.update(picture, number / 30)
        costs_s.append(time.thread_time() - start_s)
    return 1e3 * np.mean(costs_s[SETTLING_FRAMES:]), sum(track.state == "tracked" for track in tracks)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    tiles = walker_tiles()
    print("people  tracked  CPU ms  for each")
    for people in 1, 10, 20, 35, 50:
        cost_ms, tracked = measure(tiles, people)
        print(f"{people:6}{tracked:9}{cost_ms:8.2f}{cost_ms / people:10.2f}", flush=True)
