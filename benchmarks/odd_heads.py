"""Seeded heads of unknown models: whether each calibrates, publishes true angles and follows a walker, and
what it does without a calibration. In virtual time, at about 4 s of processor time a head.

Calibration sees rendered pictures at 20 frames a second. Following sees noisy ground truth.
"""

import argparse
import statistics
from collections import Counter, defaultdict

import cv2

from foveate.errors import FoveateError
from support.odd_heads import angle_error, blames_operator, odd_head, ran_away, speed_error
from support.walks import alarms

MOST_SECONDS, MOST_ANGLE_ERROR = 120, 0.05
MOST_RATIO = 2.0
"""Following passes with no alarm, and within this many times the error of a healthy head that is known."""
RATIO = "times a healthy head's error"


def try_calibrated(head, figures):
    """Returns what went wrong, in words, and adds what was measured to `figures`."""
    try:
        _, (calibration, _, seconds) = head.calibrated()
    except FoveateError as error:
        return [f"calibration failed: {error}"]
    error, loop = angle_error(head, calibration), head.walk(calibration)
    ratio = loop.rms_deg() / head.healthy_rms_deg()
    figures |= {"seconds to calibrate": seconds, RATIO: ratio}
    if error is not None:
        figures["per cent of error in angles"] = 100 * error
    if not head.quirks.one_speed:
        figures["per cent of error in speeds"] = 100 * speed_error(head, calibration)
    traits = (
        (head.quirks.frozen_position, not calibration.position_is_real),
        (head.quirks.ignores_goto, not calibration.goto_works),
        (head.quirks.one_speed, len(set(calibration.profile.pan.speeds_dps)) == 1),
        (head.quirks.slows_with_zoom, bool(calibration.profile.speed_by_zoom)),
    )
    checks = {
        f"took {seconds:.0f} s": seconds < MOST_SECONDS,
        f"angles off by {error or 0:.1%}": (error or 0) < MOST_ANGLE_ERROR,
        "published no angles": error is not None or head.quirks.frozen_position,
        f"{ratio:.2f} {RATIO}": ratio < MOST_RATIO,
        f"alarms {alarms(loop)}": not alarms(loop),
        f"quirks (true, found) {traits}": all(true == found for true, found in traits),
    }
    return [failure for failure, passed in checks.items() if not passed]


def try_uncalibrated(head, figures):
    loop = head.walk(None)
    figures["RMS degrees uncalibrated"] = loop.rms_deg()
    return ["blamed an operator"] * blames_operator(loop) + ["ran away"] * ran_away(loop)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heads", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=3000)
    parser.add_argument("--uncalibrated", action="store_true", help="skip calibration, which takes longest")
    args = parser.parse_args()
    figures, counts, drawn, passed = defaultdict(list), Counter(), Counter(), Counter()
    for seed in range(args.first_seed, args.first_seed + args.heads):
        head = odd_head(seed)
        failures, own = [], {}
        if not args.uncalibrated:
            failures = try_calibrated(head, own)
        uncalibrated = try_uncalibrated(head, own)
        counts.update(uncalibrated)
        drawn[head.quirk] += 1
        passed[head.quirk] += not failures
        for name, value in own.items():
            figures[name].append(value)
        failures += [f"uncalibrated, {each}" for each in uncalibrated]
        values = ", ".join(f"{value:.2f} {name}" for name, value in own.items())
        print(f"seed {seed}, {head.quirk}: {'; '.join(failures) or 'passed'} ({values})", flush=True)
    if not args.uncalibrated:
        print(f"{passed.total()} of {args.heads} calibrate, publish true angles and follow.")
        for quirk in sorted(drawn):
            print(f"  {quirk}: {passed[quirk]} of {drawn[quirk]}")
        print(f"{sum(ratio <= 1.5 for ratio in figures[RATIO])} are within 1.5 {RATIO}.")
    print(
        f"Uncalibrated, {counts['ran away']} ran away and {counts['blamed an operator']} blamed an operator."
    )
    for name, values in figures.items():
        if values:
            print(f"{name}: median {statistics.median(values):.2f}, worst {max(values):.2f}")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    main()
