"""A baseline's law steering a virtual head with no driver, link or picture between them. It is fast."""

import math
from functools import cache

import numpy as np

from foveate.sim.gait import WALKING
from foveate.sim.placement import Placement
from foveate.sim.scenarios import LEAD_IN_S, scenario

FRAME_S = 1 / 30


@cache
def directions_deg(name, seed, gait=WALKING):
    """The pan and tilt of the first person's face in each frame."""
    scene, rows = scenario(name, seed, gait), []
    for t_s in np.arange(0, scene.seconds, FRAME_S):
        face = scene.seen_from(Placement(), t_s)[0]
        rows.append((face.bearing_deg, math.degrees(math.atan2(face.height_m, face.distance_m))))
    return np.array(rows)


def errors_deg(law, head, path_deg, delay_s, noise_deg, estimator=None, half_view_deg=math.inf):
    """The pointing errors in pan and tilt at each scored frame. `estimator` is told of each motion."""
    noises_deg, errors, last = np.random.default_rng(0).normal(0, noise_deg, path_deg.shape), [], None
    for n, (face, noise) in enumerate(zip(path_deg.tolist(), noises_deg.tolist(), strict=True)):
        pan_deg, tilt_deg, *_ = head.optical_axis(round(n * FRAME_S * 1e9))
        errors.append(error := (face[0] - pan_deg, face[1] - tilt_deg))
        seen = (error[0] + noise[0], error[1] + noise[1]) if abs(error[0]) < half_view_deg else None
        now_s = n * FRAME_S + delay_s
        if (motion := law.see(now_s, seen)) and motion != last:
            head.apply(last := motion, round((now_s + head.profile.command_delay_s) * 1e9))
            if estimator:
                estimator.on_sent(now_s, motion)
    return np.array(errors[round(LEAD_IN_S / FRAME_S) :])
