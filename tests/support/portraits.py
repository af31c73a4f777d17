"""One simulated person before a camera, with the truth about where their face is."""

import math
from random import Random

from foveate.sim.art.appearance import random_appearances
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim, Optics
from foveate.sim.routes import Route
from foveate.sim.scene import Person, Scene

FPS = 30
_DISTANCE_M = 2.8


def film(scene, aim=lambda t_s: Aim(0, 2), *, size=(640, 360), frames=None, start_s=0.0, seed=0, **optics):
    """The frames, and the truth about the first person in each."""
    camera = SimulatedCamera(scene, Optics(width=size[0], height=size[1], **optics), seed)
    times = [start_s + number / FPS for number in range(frames or int((scene.seconds - start_s) * FPS))]
    return [camera.shoot(t_s, aim(t_s)) for t_s in times], [camera.truth(t_s, aim(t_s))[0] for t_s in times]


def sitting(face_px, size=(640, 360), *, frames=1, seed=0):
    """Frames and boxes of a face that is `face_px` tall, and sways gently."""
    chance = Random(seed)
    route = Route(chance.uniform(-3, 3), _DISTANCE_M).sway(frames / FPS + 1, 1.5, 2)
    scene = Scene((Person(random_appearances(chance, 1)[0], route),))
    usual = Aim(0, 2)
    box = SimulatedCamera(scene, Optics(width=size[0], height=size[1])).truth(0, usual)[0].box
    view_deg = 2 * math.degrees(math.atan(math.tan(math.radians(usual.view_deg / 2)) * box.h / face_px))
    pictures, truths = film(scene, lambda t_s: Aim(0, 2, view_deg), size=size, frames=frames, seed=seed)
    return pictures, [truth.box for truth in truths]
