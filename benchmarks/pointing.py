"""Both styles beside the baselines, with the real vision. Load does not affect the results."""

import argparse
import tempfile

import msgspec
from rich import print

from foveate.tools.rehearsal.report import MOVING, ratios, table, verdict
from foveate.tools.rehearsal.runs import Row
from support.daemon import foveate


def rehearsed(seed, *options):
    with tempfile.TemporaryDirectory() as plots:
        run = foveate("rehearse", *options, "--seed", seed, "--json", "--plots", plots, check=True)
    return msgspec.json.decode(run.stdout, type=list[Row])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", default="40")
    seed = parser.parse_args().seed
    rows = rehearsed(seed, "--style", "tight", "--scenario", ",".join(MOVING))
    print(table(rows), verdict(rows))
    print(f"In its worst case, it is {max(ratios(rows)['pid-oracle']):.2f} of pid-oracle's.")
    print(table(rehearsed(seed, "--scenario", "presenter,walk,dodge", "--controller", "foveate")))
