"""One daemon with every kind of worker and output, under seeded random faults. Run it with `make soak`.

A third of the faults overlap another, and each round starts when the last has recovered. It exits with 1
unless every check in its table passes. It needs mediamtx, mosquitto and the models.
"""

import argparse
import re
import shutil
import signal
import statistics
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from random import Random

import numpy as np
import psutil

from foveate.bus.messages import Event
from foveate.errors import FoveateError
from support.soak import checks
from support.soak.checks import Check
from support.soak.faults import Target, draw, kinds
from support.soak.head import HeadWatcher
from support.soak.outputs import FREQUENT, RARE, Outputs
from support.soak.site import running_site
from support.waiting import wait_for

START_S, RECOVERY_S = 180, 60
OVERLAP_S = 0.4
"""The second fault of a round starts at most this long after the first."""
STOP_S = 1.0
"""From a fault until the head must have its Stop. No limit is imported, or it would grow with the code's."""
JOYSTICK_STOP_S = 1.5
"""Where the joystick's last move, of one second, must first run out."""
PORT_STOP_S = 2.0
"""From when a dead port is back."""
STALE_S = 0.45
"""A head may be steered on through a shorter gap in the tracks."""
SAMPLE_EVERY = 3
MISSES = AssertionError, FoveateError, OSError, psutil.Error


class Soak:
    def __init__(self, site, outputs, head):
        self.site, self.outputs, self.head = site, outputs, head
        self.recoveries_s, self.stops_s = defaultdict(list), []
        self.faults, self.stops = Counter(), Counter()

    def await_outputs(self, names, timeout_s=RECOVERY_S):
        """Returns how long it took until all had worked, and which was the last."""
        since_ns, last = time.monotonic_ns(), names
        while missing := self.outputs.missing(names, since_ns):
            assert self.site.daemon.process.poll() is None, "the daemon has exited"
            late = time.monotonic_ns() - since_ns > timeout_s * 1e9
            assert not late, f"no {', '.join(missing)}. {'; '.join(self.outputs.troubles)}"
            last = missing
            time.sleep(0.1)
        return (time.monotonic_ns() - since_ns) / 1e9, last[0]

    def run_round(self, faults, rng):
        """Returns a line for the log. Raises if something does not recover."""
        cuts = {fault.cuts for fault in faults}
        steering = "joystick" if "joystick" in cuts else "pursuit" if "pursuit" in cuts else None
        faults = sorted(faults, key=lambda fault: fault.cuts != steering)
        target = Target(self.site, self.head, self.site.processes(), Random(rng.random()))
        turning = {"joystick": self.head.driven, "pursuit": self.head.pursuing, None: nullcontext}[steering]
        with turning(), ThreadPoolExecutor() as pool:
            began_ns, acts = time.monotonic_ns(), []
            for fault in faults:
                time.sleep(rng.uniform(0, OVERLAP_S) * len(acts))
                acts.append(pool.submit(lambda act=fault.act: (act(target), time.monotonic_ns())[1]))
            ended_ns = [act.result() for act in acts]
            verdict = self.judge_stop(faults, began_ns, ended_ns) if steering else ""
        took_s, last = self.await_outputs([*FREQUENT, *(name for fault in faults for name in fault.harms)])
        for fault in faults:
            self.recoveries_s[fault.name].append(took_s)
        return f"{took_s:.1f} s ({last}) {verdict}"

    def judge_stop(self, faults, began_ns, ended_ns):
        """No Stop passes a dead port, and none is sent while both control and the supervisor are out."""
        parts = {part: t_ns for fault, t_ns in zip(faults, ended_ns, strict=True) for part in fault.parts}
        from_ns, limit_s = began_ns, STOP_S
        if "port" in parts:
            from_ns, limit_s = parts["port"], PORT_STOP_S
        elif {"supervisor", "control/stage"} <= parts.keys():
            from_ns = parts["supervisor"]
        elif parts.keys() & {"supervisor", "visca_port/stage"}:
            limit_s = JOYSTICK_STOP_S
        due_ns = from_ns + limit_s * 1e9
        wait_for(lambda: time.monotonic_ns() > due_ns or self.head.stopped_ns(began_ns))
        stopped_ns = self.head.stopped_ns(began_ns) or np.inf
        # A worker can be back so soon that tracks never go stale.
        until_ns = min(stopped_ns, due_ns)
        tracks_ns = [t_ns for t_ns in self.outputs.stage_tracks_ns.copy() if began_ns < t_ns < until_ns]
        fresh = tracks_ns and np.diff([began_ns, *tracks_ns, until_ns]).max() < STALE_S * 1e9
        if fresh and faults[0].cuts == "pursuit" and until_ns - began_ns > 2 * STALE_S * 1e9:
            verdict = "steered throughout"
        elif stopped_ns <= due_ns:
            verdict = "stopped"
            self.stops_s.append(max(0, stopped_ns - from_ns) / 1e9)
        else:
            verdict = "LEFT TURNING"
        self.stops[verdict] += 1
        return f"stopped after {self.stops_s[-1]:.2f} s" if verdict == "stopped" else verdict

    def run(self, rounds, rng):
        """Returns samples of what the daemon uses."""
        samples, start_s = [], time.monotonic()
        for number, faults in enumerate(rounds):
            seen = len(self.site.daemon.messages)
            self.faults.update(made=len(faults), overlapping=len(faults) * (len(faults) > 1))
            try:
                outcome = self.run_round(faults, rng)
                self.faults["recovered"] += len(faults)
            except MISSES as miss:
                events = self.site.daemon.seen(Event, lambda event: not event.visit, seen)[:40]
                outcome = "\n    ".join(
                    [f"MISSED: {miss}", *(f"{e.sender}: {e.event}: {e.reason}" for e in events)]
                )
            names = " + ".join(fault.name for fault in faults)
            print(
                f"{self.faults['made']:4}{time.monotonic() - start_s:6.0f} s  {names}: {outcome}", flush=True
            )
            if "MISSED" in outcome and not self.works(FREQUENT):
                break
            if number % SAMPLE_EVERY == 0:
                with suppress(psutil.Error, OSError):  # A worker ended while it was measured.
                    samples.append(checks.usage(self.site))
                    print(" " * 13, *(f"{what} {value:.4g}." for what, value in samples[-1].items()))
        return samples

    def works(self, names):
        try:
            return bool(self.await_outputs(names))
        except AssertionError as miss:
            print(f"MISSED: {miss}")
            return False

    def finish(self, count):
        """Ends the daemon in mid-pan, and yields the checks that do not concern its usage."""
        site, faults = self.site, self.faults
        times_s = [each for times_s in self.recoveries_s.values() for each in times_s] or [np.nan]
        yield Check(
            "Recovered",
            faults["recovered"] == count,
            f"{faults['recovered']} of {count} faults, {faults['overlapping']} overlapping, of "
            f"{len(self.recoveries_s)} kinds; "
            f"median {statistics.median(times_s):.1f} s, worst {max(times_s):.1f} s",
        )
        ended = checks.ended_on_the_bus(site)
        yield Check("Every output at the end", self.works(FREQUENT + RARE), f"{len(FREQUENT + RARE)} outputs")
        with suppress(AssertionError):
            wait_for(lambda: not checks.unalerted(site, ended), timeout_s=RECOVERY_S / 2)
        missed = sorted(checks.unalerted(site, ended))
        yield Check(
            "Alerts", not missed, f"{len(missed)} of {len(ended)} ends raised none {' '.join(missed[:3])}"
        )
        stops = ", ".join(f"{number} {verdict}" for verdict, number in self.stops.most_common())
        worst = f"; the latest Stop after {max(self.stops_s):.2f} s" if self.stops_s else ""
        yield Check("Head, when steering was cut", not self.stops["LEFT TURNING"], stops + worst)
        yield checks.never_ran_away(self.head)
        frames = self.outputs.frames
        yield Check(
            "Torn frames", frames["whole"] > 0 == frames["torn"], f"{frames['torn']} of {frames.total()}"
        )
        stopped, status = False, None
        with suppress(*MISSES), self.head.driven():
            status = site.daemon.interrupt()
            stopped = wait_for(lambda: not site.camera.status().moving, timeout_s=STOP_S)
        site.daemon.interrupt()
        tracebacks = re.findall(r"Traceback.*(?:\n .*)*\n.*", site.daemon.output)
        print(*set(tracebacks), sep="\n")
        left = [path.name for path in site.daemon.leftovers() if path.name != "logins"]  # Those are to last.
        yield Check(
            "Exit",
            status == 0 and stopped and not (left or tracebacks),
            f"status {status}, head {'still' if stopped else 'turning'}, files left: {left}, "
            f"{len(tracebacks)} tracebacks in the log",
        )
        yield from checks.visits_kept(site, self.outputs)


def main(faults, seed, only, keep):
    rng = Random(seed)
    with (
        running_site() as site,
        closing(Outputs(site)) as outputs,
        closing(HeadWatcher(site, outputs)) as head,
    ):
        soak = Soak(site, outputs, head)
        soak.await_outputs(FREQUENT + RARE, START_S)
        every = {fault.name: fault for fault in kinds(sorted(site.daemon.workers()))}
        # Workers that had to compile their kernels are larger than later ones, which would hide growth.
        every["fork server killed"].act(Target(site, head, site.processes(), rng))
        soak.await_outputs(FREQUENT + RARE)
        chosen = [fault for name, fault in every.items() if re.search(only, name)]
        samples = soak.run(list(draw(chosen, faults, rng)), rng)
        table = [*soak.finish(faults), *checks.flat(samples)]
        if keep:
            shutil.copytree(site.state_dir, keep, dirs_exist_ok=True)
            (keep / "daemon.log").write_text(site.daemon.output)
    for check in table:
        print(f"{'ok' if check.passed else 'FAILED':8}{check.name:30}{check.measured}")
    return not all(check.passed for check in table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=400)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="a regular expression for the names of the faults to draw")
    parser.add_argument("--keep", type=Path, help="a folder for the daemon's log, black box and visits")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that its servers are ended too.
    sys.exit(main(**vars(parser.parse_args())))
