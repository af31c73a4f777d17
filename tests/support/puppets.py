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
class Puppet:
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


class Theatre:
    """Tracks the faces of `puppets`, of which the later stand in front. It is also their detector."""

    name = "puppets"

    def __init__(self, *puppets, max_faces=20, fps=30):
        self.puppets = list(puppets)
        self.tracks = PeopleTracker(self, lambda: _Gullible(self), count(1), max_faces)
        self.target = None
        self.shade = 60
        """Of the wall's left half."""
        self.time_s, self._fps = 0.0, fps
        self._number = 0

    def visible(self):
        picture = Box(0, 0, WIDTH, HEIGHT)
        return [
            puppet
            for index, puppet in enumerate(self.puppets)
            if puppet.box.shared_area(picture) > puppet.box.area / 2
            and not any(puppet.box.iou(other.box) > 0.2 for other in self.puppets[index + 1 :])
        ]

    def search(self, frame, region=None):
        return [Detection(puppet.box, puppet.score) for puppet in self.visible() if not puppet.turned]

    def near(self, frame, box, span=2.4):
        frame.verify()
        return [face for face in self.search(frame) if normalised_distance(face.box, box) < span / 2]

    def frame(self):
        image = np.full((HEIGHT, WIDTH, 3), 120, np.uint8)
        image[:, : WIDTH // 2] = self.shade
        for puppet in self.puppets:
            x, y, w, h = map(round, puppet.box)
            cv2.rectangle(image, (x - w // 2, y + h, 2 * w, 3 * h), puppet.top, cv2.FILLED)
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
        """Each move is a puppet and its speed in pixels a second. Returns the last step."""
        for _ in range(round(seconds * self._fps)):
            for puppet, speed in moves:
                puppet.x += speed / self._fps
            results = self.step()
        return results


def id_on(puppet, results):
    on = [key for key, result in results.items() if not result.lost and result.box.iou(puppet.box) > 0.5]
    assert len(on) <= 1
    return on[0] if on else None


class _Gullible(Tracker):
    def __init__(self, theatre):
        self._theatre = theatre

    def _start(self, frame, box):
        frame.verify()
        self._box = box

    def _step(self, frame, camera):
        frame.verify()
        box = self._box.shifted(camera.dx_px, camera.dy_px)
        near = [puppet for puppet in self._theatre.visible() if normalised_distance(puppet.box, box) < 0.9]
        if not near:
            return Result(box, 0.0, lost=True)
        puppet = min(near, key=lambda puppet: normalised_distance(puppet.box, box))
        self._box = puppet.box
        return Result(puppet.box, 1.0, lost=False)
