"""Tracking success for the simulator's lightest and darkest skin, in scenes that are otherwise the same.

Success is the share of frames with the face in plain view, from the very first, in which a track overlaps it
by more than half. The people are drawn, so this says little about real ones.
"""

import dataclasses
import multiprocessing
from itertools import product

import cv2
import numpy as np

from foveate.sim.art.appearance import SKINS
from foveate.sim.scenarios import scenario
from foveate.vision.detectors import create_detector
from support.stage import Stage, following

SCENES = list(product(("walk", "dodge", "approach", "occlusion"), range(1000, 1005)))
SECONDS = 8


def success(detector, skin, name, seed):
    cv2.setNumThreads(1)
    scene = scenario(name, seed)
    (person,) = scene.people
    scene = dataclasses.replace(
        scene, people=(person._replace(appearance=person.appearance._replace(skin=skin)),)
    )
    results = Stage(scene, create_detector(detector), pan=following(scene), seed=seed).until(SECONDS)
    return np.mean(
        [
            any(track.state == "tracked" and track.box.iou(truth.box) > 0.5 for track in result.tracks.tracks)
            for result in results
            if (truth := result.truths[0]).visible > 0.9
        ]
    )


if __name__ == "__main__":
    print("success %  lightest  darkest  gap")
    with multiprocessing.get_context("spawn").Pool() as pool:
        for detector in "yunet", "cascade":
            light, dark = (
                100 * np.mean(pool.starmap(success, [(detector, skin, *scene) for scene in SCENES]))
                for skin in (SKINS[0], SKINS[-1])
            )
            print(f"{detector:9}{light:10.1f}{dark:9.1f}{abs(light - dark):5.1f}", flush=True)
