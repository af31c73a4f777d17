"""Pointing error on walk and dodge beside the baselines', with the real vision. Load does not affect it."""

import tempfile

import msgspec
from rich import print

from foveate.tools.rehearsal.report import MOVING, ratios, table, verdict
from foveate.tools.rehearsal.runs import Row
from support.daemon import foveate

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as plots:
        run = foveate("rehearse", "--scenario", ",".join(MOVING), "--json", "--plots", plots, check=True)
    rows = msgspec.json.decode(run.stdout, type=list[Row])
    print(table(rows), verdict(rows))
    print(f"In its worst case, it is {max(ratios(rows)['pid-oracle']):.2f} of pid-oracle's.")
