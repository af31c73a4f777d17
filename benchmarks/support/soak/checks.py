"""What must hold at the end of a soak. Each check is a row of the table that it prints."""

import statistics
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from foveate.bus.messages import Visit
from support.daemon import alive
from support.soak.head import LONGEST_TURN_S
from support.soak.outputs import open_store
from support.usage import memory_mb, tree

_MEMORY_SLACK = 0.05
_BRIEF_S = 0.2
_MOST_CLIPS = 12
"""Each of the three cameras writes at most four at a time."""


class Check(NamedTuple):
    name: str
    passed: bool
    measured: str


def _descriptors(processes):
    found = set()
    for process in processes:
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                found.add((process.pid, link.name, str(link.readlink())))
    return found


def usage(site):
    """Descriptors count if they outlast the measuring. Clips come and go with people, so they count apart."""
    processes = alive(with_zombies := tree(site.daemon.process.pid))
    before = _descriptors(processes)
    memory = {"MB, all": memory_mb(processes), "MB, supervisor": memory_mb(processes[:1])}
    time.sleep(_BRIEF_S)
    lasting = before & _descriptors(processes)
    clips = sum(".mp4" in target and "/clips/" in target for *_, target in lasting)
    return memory | {
        "Descriptors, all": len(lasting) - clips,
        "Descriptors, supervisor": sum(pid == processes[0].pid for pid, *_ in lasting),
        "Open clips": clips,
        "Processes": len(with_zombies),
    }


def flat(samples):
    """Compares the medians of the first and the last quarter."""
    if not (quarter := len(samples) // 4):
        yield Check("Memory and descriptors", False, f"{len(samples)} samples are too few: make more faults")
        return
    for what in samples[0]:
        values = [sample[what] for sample in samples]
        first, last = statistics.median(values[:quarter]), statistics.median(values[-quarter:])
        limit = _MOST_CLIPS if what == "Open clips" else first * (1 + _MEMORY_SLACK * what.startswith("MB"))
        yield Check(what, last <= limit, f"{first:.1f} in the first quarter, {last:.1f} in the last")


def never_ran_away(head):
    passed = head.watching and head.longest_turn_s < LONGEST_TURN_S and not head.too_far
    measured = f"longest turn {head.longest_turn_s:.1f} s, widest pan {head.widest_pan_deg:.0f}°"
    measured += f", widest tilt {head.widest_tilt_deg:.0f}°{'' if head.watching else '; sampling broke off'}"
    return Check("No runaway", passed, measured)


def ended_on_the_bus(site):
    return site.daemon.seen(Visit, lambda visit: visit.phase == "ended")


def unalerted(site, visits):
    return {visit.id for visit in visits} - {a["visit"]["id"] for a in site.receiver.taken(event="ended")}


def visits_kept(site, outputs):
    """For a daemon that has exited. MQTT tells of a visit's end by `left`, as each zone is the whole view."""
    with closing(open_store(site)) as store:
        stored = dict(store.execute("SELECT id, end_ms FROM visits WHERE NOT open"))
    reported = {
        "bus": {visit.id: visit.end_wall_ns // 10**6 for visit in ended_on_the_bus(site)},
        "webhook": {alert["visit"]["id"]: 0 for alert in site.receiver.taken(event="ended")},
        "MQTT": {event["visit"]: 0 for event in outputs.mqtt_events if event["event"] == "left"},
    }
    for where, ends_ms in reported.items():
        lost = [visit for visit, end_ms in ends_ms.items() if stored.get(visit, -1) < end_ms]
        measured = f"{len(ends_ms) - len(lost)} of {len(ends_ms)} are stored {' '.join(lost[:3])}"
        yield Check(f"Visits ended, {where}", bool(ends_ms) and not lost, measured)
