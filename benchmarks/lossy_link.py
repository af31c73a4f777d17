"""False alarms over VISCA on a UDP link with 10% loss and reordering, and how often a joystick is noticed.

The controller and the driver are the real ones, in virtual time, so the figures do not depend on the machine.
"""

import statistics
from collections import Counter

from support.walks import LOSSY, WAYS, Way, alarms, joystick_noticed_s, walk

RUNS = 500


def main():
    errors_deg, counts = [], Counter()
    for seed in range(RUNS):
        stage = walk(LOSSY, seed)
        errors_deg.append(stage.rms_deg())
        for reason in set(alarms(stage)):
            counts[reason] += 1
            print(f"seed {seed}: {reason}", flush=True)
    print(f"False alarms in {RUNS} walks: {dict(counts) or 'none'}")
    print(f"RMS error: median {statistics.median(errors_deg):.2f}°, worst walk {max(errors_deg):.2f}°")
    ways = {"serial": WAYS["VISCA, serial at 9600 baud"], "UDP": Way("visca+udp", 0.02), "lossy UDP": LOSSY}
    for name, way in ways.items():
        tries = [joystick_noticed_s(way, seed, code) for seed in range(10) for code in (-8, -3, 3, 8)]
        noticed = [after_s for after_s in tries if after_s is not None]
        print(
            f"{name}: a joystick held for 3 s was noticed in {len(noticed)} of {len(tries)} tries, "
            f"after a median of {statistics.median(noticed):.1f} s"
        )


if __name__ == "__main__":
    main()
