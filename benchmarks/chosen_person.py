"""How often the camera ends on the person whom the operator chose, a minute later, in the `demo` scenario.

Vision, control, the driver and the simulated head run in a closed loop, and the ground truth judges.
"""

import argparse
import multiprocessing
from functools import partial

import cv2

from foveate.vision.detectors import body_detector_for, create_detector
from foveate.vision.settings import DetectionSettings
from support.choosing import choose_red_and_wait

FIRST_SEED = 4000


def run(detectors, seed):
    cv2.setNumThreads(1)
    faces = create_detector("cascade" if detectors == "cascade" else "yunet")
    bodies = body_detector_for(DetectionSettings()) if detectors == "people" else None
    assert bodies or detectors != "people", "the person model is not installed"
    operator = choose_red_and_wait(seed, faces, bodies)
    return operator.history[-1].person == operator.person, operator.longest_astray_s()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--detectors", nargs="+", default=["people", "yunet", "cascade"])
    options = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + options.runs)
    print(f"Of {len(seeds)}: ended on the chosen person; followed another for over 2 s; failed seeds")
    with multiprocessing.get_context("spawn").Pool() as pool:
        for detectors in options.detectors:
            ended, astray_s = zip(*pool.map(partial(run, detectors), seeds, chunksize=1), strict=True)
            failed = [seed for seed, good in zip(seeds, ended, strict=True) if not good]
            print(f"{detectors:8}{sum(ended):5}{sum(s > 2 for s in astray_s):5}  {failed}", flush=True)
