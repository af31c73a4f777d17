"""Small films of people who walk through the picture, and a network camera that shows one."""

import itertools
import time
from random import Random

from foveate.sim.art.appearance import random_appearances
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim, Optics
from foveate.sim.routes import Route
from foveate.sim.scene import Person, Scene
from foveate.video.convert import to_bgr
from support.streams import FPS, Sender

OPTICS = Optics(width=320, height=180, fps=10)
_EDGE_DEG, _DISTANCE_M, _SPEED_DPS = 31, 3.2, 22


def passers_by(starts_s, seconds):
    """The pictures of a fixed camera. Someone sets out at each of the times, and takes 3 s to cross."""
    routes = [Route(-_EDGE_DEG, _DISTANCE_M).stand(s).walk_to(2 * _EDGE_DEG, _SPEED_DPS) for s in starts_s]
    people = tuple(map(Person, random_appearances(Random(1), len(routes)), routes))
    camera = SimulatedCamera(Scene(people), OPTICS)
    return [to_bgr(camera.shoot(number / OPTICS.fps, Aim())) for number in range(seconds * OPTICS.fps)]


class FilmSender(Sender):
    """Sends pictures in a loop, with a keyframe a second, and connects again when the server is back."""

    def __init__(self, url, images):
        super().__init__(url, size=(OPTICS.width, OPTICS.height), g=str(OPTICS.fps))
        self._images = itertools.cycle(images)

    def run(self):
        while not self._stopping.wait(0.1):
            super().run()

    def _pictures(self):
        start_s = time.monotonic()
        for number, image in enumerate(self._images):
            if self._stopping.wait(start_s + number / OPTICS.fps - time.monotonic()):
                return
            yield number * FPS // OPTICS.fps, image
