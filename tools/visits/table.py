"""The table of `foveate track --visits`."""

import csv
import json
from mimetypes import guess_type
from pathlib import Path

from foveate.bus.messages import Tracks, Visit
from foveate.errors import FoveateError, UsageError
from foveate.tools.offline.settings import TrackSettings
from foveate.tracking.visits.tracker import VisitNews, VisitTracker

_COLUMNS = ("visit", "id", "start_s", "end_s", "seconds", "start_x", "start_y", "end_x", "end_y", "zones")


class VisitTable:
    def __init__(self, path: Path, settings: TrackSettings, *others: Path | None) -> None:
        """It refuses a path that would overwrite one of the `others`, or could not be written."""
        for other in filter(None, others):
            if path.resolve() == other.resolve() or (
                path.exists() and other.exists() and path.samefile(other)
            ):
                raise UsageError(f"--visits {path} would overwrite {other}: choose another name")
        if not path.parent.is_dir():
            raise UsageError(f"--visits {path}: there is no folder {path.parent}")
        if path.is_dir() or (guess_type(path)[0] or "").startswith("video/"):
            raise UsageError(
                f"--visits writes a CSV table, so {path} will not do: name one such as visits.csv"
            )
        self._path = path
        self._tracker = VisitTracker()
        self._tracker.configure(settings.visits, settings.zones)
        self._ended: list[Visit] = []

    def add(self, tracks: Tracks) -> None:
        self._take(self._tracker.update(tracks))

    def save(self, draft: Path) -> None:
        """The video is over, and so is every visit. The caller moves `draft` into place."""
        self._take(self._tracker.close())
        try:
            with draft.open("w", newline="") as file:
                table = csv.writer(file, lineterminator="\n")
                table.writerow(_COLUMNS)
                for number, visit in enumerate(sorted(self._ended, key=lambda v: (v.start_ns, v.track)), 1):
                    times = visit.start_ns, visit.end_ns, visit.end_ns - visit.start_ns
                    first, last = visit.path[0], visit.path[-1]
                    seconds = (f"{time_ns / 1e9:.3f}" for time_ns in times)
                    zones = json.dumps(visit.zones)
                    table.writerow([number, visit.track, *seconds, first.x, first.y, last.x, last.y, zones])
        except OSError as error:
            raise FoveateError(f"cannot write the table {self._path}: {error.strerror}") from None

    def _take(self, news: VisitNews) -> None:
        self._ended += (each for each in news if isinstance(each, Visit) and each.phase == "ended")
