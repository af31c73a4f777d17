"""Stored visits as text, JSON and CSV. Each writer returns how many it wrote."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import msgspec

from foveate.tools.bus import format
from foveate.visits.search import StoredVisit, VisitFilter, VisitSearch

_COLUMNS = ("visit", "camera", "start", "end", "seconds", "open", "zones", "picture", "clip")


def checked(visits: Iterator[StoredVisit]) -> Iterable[StoredVisit]:
    """A file that cannot be read fails here, before a header is printed."""
    return chain([*islice(visits, 1)], visits)


def write_text(visits: Iterable[StoredVisit], out: TextIO) -> int:
    count = 0
    for count, visit in enumerate(visits, 1):  # noqa: B007
        (day, start), (last_day, end) = (time[:19].split("T") for time in (visit.start, visit.end))
        end = "now     " if visit.open else end if last_day == day else f"{last_day} {end}"
        cells = f"{day} {start} to {end}", f"{format.duration(visit.seconds):>11}", visit.camera
        more = format.zone_times(visit.zones), visit.clip or visit.picture
        print(format.printable("  ".join([*cells, *filter(None, more)])), file=out)
    if count:
        print(f"{count} visit{'s' * (count != 1)}.", file=out)
    return count


def write_json(visits: Iterable[StoredVisit], out: TextIO) -> int:
    count = 0
    out.write("[")
    for count, visit in enumerate(visits, 1):
        out.write("," * (count > 1) + "\n" + msgspec.json.encode(visit).decode())
    out.write("\n]\n" if count else "]\n")
    return count


def write_csv(visits: Iterable[StoredVisit], out: TextIO) -> int:
    table, count = csv.writer(out, lineterminator="\n"), 0
    table.writerow(_COLUMNS)
    for count, visit in enumerate(visits, 1):  # noqa: B007
        zones = msgspec.json.encode(visit.zones).decode()
        texts = map(format.text_cell, (zones, visit.picture or "", visit.clip or ""))
        names = map(format.text_cell, (visit.id, visit.camera))
        table.writerow([*names, visit.start, visit.end, visit.seconds, int(visit.open), *texts])
    return count


def why_none(search: VisitSearch, wanted: VisitFilter, state_dir: Path) -> str:
    """It points out a name that may be mistyped."""
    if not search.page(VisitFilter(), 1):
        return f"No visits are stored in {state_dir}."
    if wanted.camera is not None and not search.page(VisitFilter(camera=wanted.camera), 1):
        return f"No stored visit is of a camera {wanted.camera!r}."
    if wanted.zone is not None and not search.page(VisitFilter(zone=wanted.zone), 1):
        return f"No stored visit was in a zone {wanted.zone!r}."
    return "No visits."
