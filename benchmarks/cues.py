"""How soon a head has someone in a medium shot, once they enter a zone of a fixed camera 3 m away.

Each site hangs the cameras anew and pairs them. Tracks are the simulator's truth with noise and delay or,
with --vision, come from rendered frames through the real detectors and trackers.
"""

import argparse
from statistics import median

import cv2

from support.two_cameras import (
    NoisyTracks,
    RealTracks,
    Site,
    entry,
    paired_by_clicks,
    paired_by_walk,
    seconds_to_medium_shot,
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100)
    parser.add_argument("--sites", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=7000)
    parser.add_argument("--pairing", choices=["walk", "clicks"], default="walk")
    parser.add_argument("--vision", action="store_true")
    parser.add_argument("--uncalibrated", action="store_true")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    setup = {"tracks": RealTracks if options.vision else NoisyTracks, "calibrated": not options.uncalibrated}
    times_s, each = {}, options.entries // options.sites
    for number in range(options.sites):
        site = Site.random(options.first_seed + number)
        pairing = paired_by_walk(site, **setup) if options.pairing == "walk" else paired_by_clicks(site)
        print(f"site {site.seed}: {pairing.quality()}", flush=True)
        for seed in range(first := options.first_seed + number * each, first + each):
            times_s[seed] = seconds_to_medium_shot(*entry(site, pairing, seed, **setup))
    good = [time_s for time_s in times_s.values() if time_s is not None]
    print(f"A medium shot within 3 s in {len(good)} of {len(times_s)}; median {median(good or [0]):.1f} s")
    print("Failed:", [seed for seed, time_s in times_s.items() if time_s is None])
