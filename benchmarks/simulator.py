"""What a simulated frame costs, beside one warp of a frame, and how well the drawn faces are detected."""

import time
from itertools import product
from random import Random

import cv2
import numpy as np

from foveate.sim.art.appearance import SKINS, random_appearances
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim
from foveate.sim.routes import Route
from foveate.sim.scenarios import scenario
from foveate.sim.scene import Person, Scene
from foveate.vision.detectors import create_detector

TIMES_S = np.arange(600) / 30


def cpu_ms(work):
    began_s = time.process_time()
    for t_s in TIMES_S:
        work(t_s)
    return (time.process_time() - began_s) / len(TIMES_S) * 1e3


def cost(name):
    camera = SimulatedCamera(scenario(name))
    route, planes = camera.scene.people[0].route, camera.shoot(0, Aim()).planes
    warp = np.array([[1, 0, 0.3], [0, 1, 0.3], [1e-5, 0, 1]])

    def aim(t_s):
        stance = route.at(t_s)
        return Aim(stance.pan_deg, pan_dps=stance.pan_dps)

    picture = cpu_ms(lambda t_s: camera.shoot(t_s, aim(t_s)))
    truth = cpu_ms(lambda t_s: camera.truth(t_s, aim(t_s)))
    floor = cpu_ms(lambda _: [cv2.warpPerspective(plane, warp, plane.shape[::-1]) for plane in planes])
    print(f"{name:<8}picture {picture:.2f} ms  truth {truth:.2f} ms  one warp {floor:.2f} ms")


def found_by_tone(name):
    detector, found = create_detector(name), {skin: [] for skin in SKINS}
    for look, (distance_m, yaw_deg) in product(
        random_appearances(Random(2), 4 * len(SKINS)), ((1.5, 0), (2.8, 20), (3.5, 0))
    ):
        camera = SimulatedCamera(Scene((Person(look, Route(5, distance_m).stand(1, yaw_deg)),)))
        faces, box = detector.search(camera.shoot(1, Aim())), camera.truth(1, Aim())[0].box
        found[look.skin].append(
            any(np.hypot(*np.subtract(f.box.centre, box.centre)) < box.w / 4 for f in faces)
        )
    print(f"{detector.name:<8}", *(f"{sum(each)}/{len(each)}" for each in found.values()))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    print("CPU time of a 640×360 frame")
    for name in ("walk", "demo", "crowd"):
        cost(name)
    print("Faces found, from the lightest skin to the darkest")
    for name in ("cascade", "auto"):
        found_by_tone(name)
