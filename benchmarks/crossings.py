"""How often the target keeps its id when two simulated people cross. In half of the scenes the camera pans.

The baseline is the same vision with no thought for identity: the track is whichever face is nearest.
"""

import math
import multiprocessing
from functools import partial

import cv2

from foveate.sim.scenarios import scenario
from foveate.vision.detectors import create_detector
from support.pipeline_rig import kept_target, target_results

SEEDS = range(1000, 1100)


def crossing(detector, seed):
    cv2.setNumThreads(1)
    results = target_results(scenario("crossing", seed), create_detector(detector), seed, follow=seed % 2)
    first, last = results[0], results[-1]
    place = first.truths[0].box.centre
    for result in results:
        faces = [track.box.centre for track in result.tracks.tracks if track.state == "tracked"]
        place = min(faces, key=partial(math.dist, place), default=place)
    truth = last.truths[0].box
    return kept_target(results), truth is not None and math.dist(place, truth.centre) < truth.w


if __name__ == "__main__":
    print(f"Of {len(SEEDS)}   id kept  nearest face  failed seeds")
    with multiprocessing.get_context("spawn").Pool() as pool:
        for detector in "yunet", "cascade":
            ours, nearest = zip(*pool.map(partial(crossing, detector), SEEDS), strict=True)
            failed = [seed for seed, good in zip(SEEDS, ours, strict=True) if not good]
            print(f"{detector:8}{sum(ours):8}{sum(nearest):14}  {failed}", flush=True)
