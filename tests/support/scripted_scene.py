"""Coloured squares for people, and a detector and tracker that are told where they are.

The tracker is as gullible as a real one: it goes with the nearest face, whoever's that is.
"""

import dataclasses
from itertools import count

import cv2
import numpy as np

from foveate.bus.messages import Detected, Detections
from foveate.geometry.box import Box
from foveate.tracking.people_tracker import PeopleTracker
from foveate.tracking.scan import scan_of
from foveate.tracking.tracklet import normalised_distance
from foveate.video.frame import Frame
from foveate.vision.tracker import Detection, Result, Tracker

WIDTH, HEIGHT = 640, 240
RED, GREEN, BLUE = (40, 40, 200), (40, 180, 40), (200, 60, 30)


@dataclasses.dataclass
class ScriptedPerson:
    x: float
    y: float = 60
    size: float = 24
    top: tuple = RED
    turned: bool = False
    """The head is there to be tracked, but shows no face."""
    score: float = 0.9

    @property
    def box(self):
        return Box.around(self.x, self.y, self.size, self.size)


class ScriptedScene:
    """Tracks the faces of `figures`, of which the later stand in front. It is also their detector."""

    name = "figures"

    def __init__(self, *figures, max_faces=20, fps=30):
        self.figures = list(figures)
        self.tracks = PeopleTracker(self, lambda: _NearestFaceTracker(self), count(1), max_faces)
        self.target = None
        self.shade = 60
        """Of the wall's left half."""
        self.time_s, self._fps = 0.0, fps
        self._number = 0

    def visible(self):
        picture = Box(0, 0, WIDTH, HEIGHT)
        return [
            figure
            for index, figure in enumerate(self.figures)
            if figure.box.shared_area(picture) > figure.box.area / 2
            and not any(figure.box.iou(other.box) > 0.2 for other in self.figures[index + 1 :])
        ]

    def search(self, frame, region=None):
        return [Detection(figure.box, figure.score) for figure in self.visible() if not figure.turned]

    def near(self, frame, box, span=2.4):
        frame.verify()
        return [face for face in self.search(frame) if normalised_distance(face.box, box) < span / 2]

    def frame(self):
        image = np.full((HEIGHT, WIDTH, 3), 120, np.uint8)
        image[:, : WIDTH // 2] = self.shade
        for figure in self.figures:
            x, y, w, h = map(round, figure.box)
            cv2.rectangle(image, (x - w // 2, y + h, 2 * w, 3 * h), figure.top, cv2.FILLED)
            cv2.rectangle(image, (x, y, w, h), (120, 150, 205), cv2.FILLED)
        return Frame.from_bgr(image)

    def step(self, spoil=lambda frame: frame):
        """The result of each id that is reported."""
        frame, self.time_s = spoil(self.frame()), self._number / self._fps
        number, self._number = self._number, self._number + 1
        self.tracks.target = self.target
        self.tracks.step(frame, self.time_s)
        if number % 4 == 0 or self._fps <= 5:
            self.offer(self.search(frame), frame)
        self.tracks.confirm_faces(frame)
        results = {track.id: track.head for track in self.tracks.tracks()}
        self.tracks.learn(frame)
        return results

    def offer(self, faces, frame):
        faces = [Detected(*face) for face in faces]
        found = Detections(frame=0, width=WIDTH, height=HEIGHT, detector=self.name, faces=faces)
        self.tracks.correct(scan_of(found, frame)._replace(time_s=self.time_s))

    def play(self, seconds, *moves):
        """Each move is a figure and its speed in pixels a second. Returns the last step."""
        for _ in range(round(seconds * self._fps)):
            for figure, speed in moves:
                figure.x += speed / self._fps
            results = self.step()
        return results


def id_on(figure, results):
    on = [key for key, result in results.items() if not result.lost and result.box.iou(figure.box) > 0.5]
    assert len(on) <= 1
    return on[0] if on else None


class _NearestFaceTracker(Tracker):
    def __init__(self, scripted):
        self._theatre = scripted

    def _start(self, frame, box):
        frame.verify()
        self._box = box

    def _step(self, frame, camera):
        frame.verify()
        box = self._box.shifted(camera.dx_px, camera.dy_px)
        near = [figure for figure in self._theatre.visible() if normalised_distance(figure.box, box) < 0.9]
        if not near:
            return Result(box, 0.0, lost=True)
        figure = min(near, key=lambda figure: normalised_distance(figure.box, box))
        self._box = figure.box
        return Result(figure.box, 1.0, lost=False)
