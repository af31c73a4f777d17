"""Fuzzes every driver's reply parsers with damaged answers of the virtual cameras, one seed after another.

It prints each failure with its seed, which `support.fuzzing` repeats, and exits with 1 if there was any.
"""

import argparse
import os
import tempfile
import time
import traceback
from collections import Counter
from contextlib import ExitStack
from functools import partial

from support.fuzzing import DRIVERS, OVER_HTTP, fuzz_challenge, fuzz_driver, http_fuzzer


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--seed", type=int, default=0, help="the first")
    options = parser.parse_args()
    damaged, failures, seed = Counter(), Counter(), options.seed
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        os.environ |= {"FOVEATE_RUNTIME_DIR": folder, "FOVEATE_STATE_DIR": folder}
        fuzzers = {kind: partial(fuzz_driver, kind) for kind in DRIVERS}
        fuzzers |= {f"{kind} as HTTP": stack.enter_context(http_fuzzer(kind)) for kind in OVER_HTTP}
        fuzzers["RTSP challenges"] = fuzz_challenge
        end_s = time.monotonic() + options.seconds
        while time.monotonic() < end_s:
            for name, fuzz in fuzzers.items():
                try:
                    damaged[name] += fuzz(seed)
                except Exception as error:
                    place = name, traceback.extract_tb(error.__traceback__)[-1][:2]
                    failures[place] += 1
                    if failures[place] == 1:
                        print(f"{name}, seed {seed}: {traceback.format_exc(-3)[-1200:]}", flush=True)
            seed += 1
    for name, count in damaged.items():
        print(f"{name:24}{count:10,} damaged answers")
    print(f"Seeds {options.seed} to {seed - 1}: {damaged.total():,} in all, and {failures.total()} failures")
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
