"""How many frames pass from a simulated face being wholly in view until it is tracked.

Searches come back two frames late, as they do in a busy daemon.
"""

from random import Random

import cv2
import numpy as np

from foveate.sim.routes import Route
from foveate.sim.scene import Prop
from foveate.vision.detectors import create_detector
from support.pipeline_rig import FPS, PipelineRig, scene_of

SEEDS = range(1000, 1016)


def walks_in(chance):
    return Route(29, chance.uniform(2, 4)).walk_to(10, chance.uniform(10, 30)), ()


def steps_out(chance):
    return Route(-16, 3.4).stand(1).walk_to(18, chance.uniform(12, 25)), (Prop("board", 0, 2.9),)


def appears(chance):
    route = Route(60, chance.uniform(1.5, 4), 1e6).stand(chance.uniform(0.3, 0.7))
    return route.jump(chance.uniform(-15, 15)).stand(1), ()


def wait_frames(detector, script, seed):
    """In odd seeds the camera sways, so that the whole picture changes."""
    route, props = script(Random(seed))
    rig = PipelineRig(
        scene_of(route, props=props, seed=seed), detector, pan=lambda t_s: seed % 2 * np.sin(3 * t_s)
    )
    results = rig.until(route.seconds + 0.5)
    hidden = [
        number
        for number, result in enumerate(results)
        if (truth := result.truths[0]).visible < 0.99 or truth.box.x + truth.box.w > result.frame.width
    ]
    return next((waited for waited, result in enumerate(results[hidden[-1] + 1 :]) if result.id_on()), FPS)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    print(f"frames, of {len(SEEDS)} scenes  median  most")
    for name in "yunet", "cascade":
        detector = create_detector(name)
        for script in walks_in, steps_out, appears:
            waits = [wait_frames(detector, script, seed) for seed in SEEDS]
            print(
                f"{name:9}{script.__name__.replace('_', ' '):12}{np.median(waits):7.1f}{max(waits):6}",
                flush=True,
            )
