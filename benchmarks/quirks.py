"""Pointing error of heads with the quirks of real cameras, against a healthy head on the same link.

In virtual time, in the tight style, with no option set. Heads with quirks of HTTP and XML are called on a
real port, while the clock waits.
"""

import argparse
import statistics

from foveate.errors import FoveateError
from support.quirky import HEADS, UNSTEERABLE, walk


def row(head, seeds):
    quirky, healthy = ([walk(case, seed) for seed in seeds] for case in (head, head.healthy))
    error, usual = (statistics.fmean(result.rms_deg for result in results) for results in (quirky, healthy))
    turning, blamed = sum(r.left_turning for r in quirky), sum(r.blames_operator for r in quirky)
    said = dict.fromkeys(event.reason for result in quirky for event in result.events)
    return f"{error:.2f} | {usual:.2f} | {error / usual:.2f} | {turning} | {blamed} | {' / '.join(said)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--calibrated", action="store_true", help="the heads that need calibrating (minutes)")
    parser.add_argument("--only", default="", help="part of a head's name")
    args = parser.parse_args()
    print("| Head | Quirks | RMS ° | Healthy | Ratio | Left turning | Operator blamed | Messages |")
    print("|---" * 8 + "|")
    for name, head in (HEADS | UNSTEERABLE).items():
        if args.only in name and (args.calibrated or not head.calibrated):
            try:
                result = row(head, range(args.seeds))
            except FoveateError as error:
                result = f"| | | | | calibration failed: {error}"
            print(f"| {name} | {head.quirks} | {result} |", flush=True)


if __name__ == "__main__":
    main()
