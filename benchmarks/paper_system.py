"""Comaniciu and Ramesh's whole system in closed loop, as `foveate demo --paper` configures it.

`python benchmarks/paper_system.py [SCENES [WALKS]]`: the docs give 24 and 8, which takes 5 minutes.
No constant was tuned on these seeds.
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from support.paper_system import face_sizes, frames_to_recover, frames_to_track, learnt_model, play

FIRST_SEED = 1000
GOAL_FRAMES, GOAL_SIZE = 10, 0.25


def report(kind, seeds, walks, folder):
    def played(name, seed, **options):
        return play(name, seed, learnt_model(name, seed, folder) if kind == "learnt" else kind, **options)

    def within(title, waits):
        count = sum(wait <= GOAL_FRAMES for wait in waits)
        print(f"{kind}: {title} within {GOAL_FRAMES} frames in {count} of {len(waits)}: {sorted(waits)}")

    within("tracked", [frames_to_track(played("still", s, seconds=1.6, appearing=True)[1]) for s in seeds])
    # A scene has two occlusions, and counts by the worse.
    within("back", [max(frames_to_recover(played("occlusion", s)[1]), default=np.inf) for s in seeds])
    errors = [played("walk", seed)[0].rms_deg() for seed in seeds[:walks]]
    print(f"{kind}: walk, RMS in degrees: {np.round(sorted(errors), 2).tolist()}")
    off = [abs(face_sizes(played("approach", seed)[1]) - 1) for seed in seeds]
    print(
        f"{kind}: approach, size within {GOAL_SIZE:.0%} throughout in "
        f"{sum(each.max() <= GOAL_SIZE for each in off)} of {len(off)}, and in "
        f"{np.mean(np.concatenate(off) <= GOAL_SIZE):.1%} of frames. "
        f"Worst of each scene: {np.round(sorted(each.max() for each in off), 2).tolist()}"
    )


def main(scenes=3, walks=1):
    cv2.setNumThreads(1)
    seeds = range(FIRST_SEED, FIRST_SEED + scenes)
    with tempfile.TemporaryDirectory() as folder:
        for kind in "skin", "learnt":
            report(kind, seeds, walks, Path(folder))
    false = sum(play("empty", seed, seconds=3)[0].perception.had_target for seed in seeds)
    print(f"skin: something in the empty room became the target within 3 s in {false} of {scenes}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
