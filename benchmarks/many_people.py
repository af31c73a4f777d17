"""The cost of a 1080p30 frame as people are added: the whole pipeline with both detectors, decoding aside.

Each person is a cutout of one real walker, about 210 px tall, who sways out of step with the other copies.
So many small people outrun the budget for close looks. In the second run the detector of people does its
work, but answers with the true boxes, so that all of them are tracked.
"""

import os
import time
from pathlib import Path

import cv2
import numpy as np

from foveate.geometry.box import Box
from foveate.tools.evaluation.mot_files import read_mot
from foveate.tracking.detection_scheduler import DetectionScheduler
from foveate.tracking.pipeline import Pipeline
from foveate.tracking.synchronous import SynchronousPipeline
from foveate.video.frame import Frame
from foveate.video.sampling import patch
from foveate.vision.detectors import body_detector_for, create_detector
from foveate.vision.settings import DetectionSettings, TrackingSettings
from foveate.vision.tracker import Detection
from support.track_command import timed_images

COLUMNS, ROWS, FRAMES, SETTLING_FRAMES = 13, 4, 180, 60
WIDTH, HEIGHT = 1920 // COLUMNS, 1080 // ROWS
WALKER, FRAME = 13, 68


def walker_tiles(width=WIDTH, height=HEIGHT, count=FRAMES + COLUMNS * ROWS):
    """Pictures of one person who sways, each with the box of their body."""
    folder = Path(os.environ["FOVEATE_FOOTAGE"], "crowds/PETS09-S2L1")
    body = read_mot(folder / "gt.txt")[FRAME][WALKER].box
    ((image, _),) = timed_images(folder / "video.mp4", [FRAME])
    region = Box.around(*body.centre, 1.25 * body.h * width / height, 1.25 * body.h)
    sways = 0.06 * body.h * np.sin(np.arange(count) / 8)
    scale, frame = height / region.h, Frame.from_bgr(image)
    middle = Box.around(width / 2, height / 2, body.w * scale, body.h * scale)
    return [(patch(frame, region.shifted(x, 0), width, height), middle.shifted(-x * scale, 0)) for x in sways]


class Informed:
    name = "informed"

    def __init__(self, detector):
        self._detector, self.people = detector, []

    def detect(self, frame, region, *size, mirrored):
        self._detector.detect(frame, region, *size, mirrored=mirrored)
        return [Detection(box, 0.85) for box in self.people if box.shared_area(region) > 0.99 * box.area]


def measure(tiles, people, informed):
    faces, bodies = create_detector(), body_detector_for(DetectionSettings())
    truth = Informed(bodies)
    pipeline = SynchronousPipeline(
        Pipeline(TrackingSettings(max_faces=60), faces),
        DetectionScheduler(faces, truth if informed else bodies),
    )
    picture, costs_s = np.full((1080, 1920, 3), tiles[0][0][0, 0]), []
    for number in range(FRAMES):
        truth.people = []
        for index in range(people):
            row, column = divmod(index, COLUMNS)
            tile, body = tiles[number + index]
            picture[row * HEIGHT :, column * WIDTH :][:HEIGHT, :WIDTH] = tile
            truth.people.append(body.shifted(column * WIDTH, row * HEIGHT))
        start_s = time.thread_time()
        tracks = pipeline.step(Frame.from_bgr(picture), number, number * 33_333_333)[0].tracks
        costs_s.append(time.thread_time() - start_s)
    return 1e3 * np.mean(costs_s[SETTLING_FRAMES:]), sum(track.state == "tracked" for track in tracks)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    tiles = walker_tiles()
    print("people  tracked  CPU ms  informed: tracked  CPU ms")
    for people in 1, 10, 20, 35, 50:
        (ms, tracked), (informed_ms, informed) = (measure(tiles, people, told) for told in (False, True))
        print(f"{people:6}{tracked:9}{ms:8.2f}{informed:19}{informed_ms:8.2f}", flush=True)
