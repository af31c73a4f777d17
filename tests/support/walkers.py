"""Patterned blocks that stand for people, with detectors that know where they are. No model is needed."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from foveate.geometry.box import Box
from foveate.tracking.anatomy import estimated_head
from foveate.tracking.detection_scheduler import DetectionScheduler
from foveate.tracking.people_tracker import PeopleTracker
from foveate.tracking.scan import scan_of
from foveate.video.frame import Frame
from foveate.vision.methods import create_tracker
from foveate.vision.tracker import Detection

RED, BLUE, GREEN = (40, 40, 190), (190, 60, 40), (40, 160, 40)


class Walker(NamedTuple):
    colour: tuple[int, int, int]
    x: Callable[[float], float | None]
    """The left of the body at a time, or None while out of sight."""
    top: float = 100
    height: float = 150
    score: float = 0.85
    """The body detector's. It finds nothing at 0."""
    facing: bool = False

    def body(self, time_s):
        x = self.x(time_s)
        return None if x is None else Box(x, self.top, 0.4 * self.height, self.height)


@cache
def pattern(seed, colour, width, height):
    blotches = np.random.default_rng(seed).uniform(0.6, 1.3, (12, 8, 1)) * colour
    return cv2.resize(blotches.astype(np.uint8), (width, height))


class Street:
    """Both detectors and the camera. Later walkers are in front, and a half-hidden one is not detected."""

    name = "street"

    def __init__(self, *walkers, size=(640, 360), late_frames=0, bodies=True, method="face", **options):
        self.walkers, self.size, self.backdrop, self.pan_px = walkers, size, 0, 0
        self.looks = []
        """The time and the pixels of each search for bodies."""
        self.idle = False
        self.scheduler = DetectionScheduler(self, self if bodies else None)
        self.tracker = PeopleTracker(
            self, lambda: create_tracker(method, detector=self, roam=False), **options
        )
        self._late_frames, self._pending, self._shown = late_frames, [], []

    def shoot(self, time_s):
        self._time_s, self._shown = time_s, []
        image = np.roll(pattern(self.backdrop, (120, 120, 120), *self.size), -self.pan_px, axis=1)
        for walker in self.walkers:
            if body := walker.body(time_s):
                body = body.shifted(-self.pan_px, 0)
                x, y, w, h = map(round, body)
                part = image[y : y + h, max(x, 0) : max(x + w, 0)]
                part[:] = pattern(sum(walker.colour), walker.colour, w, h)[: len(part), -min(x, 0) :][
                    :, : part.shape[1]
                ]
                self._shown = [(k, box) for k, box in self._shown if box.shared_area(body) < box.area / 2]
                self._shown.append((walker, body))
        return Frame.from_bgr(image)

    def detect(self, frame, region, width, height, *, mirrored=False):
        self.looks.append((self._time_s, width * height))
        return [
            Detection(box, walker.score)
            for walker, box in self._shown
            if walker.score and box.shared_area(region) > box.area / 2 and box.h * height / region.h >= 40
        ]

    def search(self, frame, region=None):
        faces = [estimated_head(box) for walker, box in self._shown if walker.facing]
        return [Detection(face, 0.9) for face in faces if region is None or face.shared_area(region)]

    def near(self, frame, box, span=2.4):
        return self.search(frame, box.scaled(span))

    def step(self, time_s):
        frame = self.shoot(time_s)
        self.tracker.step(frame, time_s)
        searches = self.scheduler.search(frame, 0, round(time_s * 1e9), idle=self.idle)
        self._pending.append([scan_of(found, frame)._replace(time_s=time_s) for found in searches])
        if len(self._pending) > self._late_frames:
            for scan in self._pending.pop(0):
                self.tracker.correct(scan)
        tracks = self.tracker.tracks()
        self.tracker.learn(frame)
        return tracks

    def run(self, start_s, end_s, fps=20):
        """Each frame's tracks, by its time."""
        return {n / fps: self.step(n / fps) for n in range(round(start_s * fps), round(end_s * fps) + 1)}


def id_on(tracks, body):
    """The id that is tracked on that body, or None."""
    return next((t.id for t in tracks if not t.head.lost and t.body and t.body.iou(body) > 0.6), None)
