"""Two people on a stage before a fixed camera, while workers are killed and the store is held up."""

import json
import os
import signal
import sqlite3
from contextlib import closing

from foveate import paths
from foveate.bus.client import ask
from foveate.bus.messages import Event, Tracks, Visit
from foveate.bus.requests import Adjust, Reload
from foveate.visits.schema import store_path
from foveate.visits.search import VisitSearch
from support.daemon import Daemon, alive, foveate
from support.waiting import wait_for

NAME = "<b>=stage</b>"
CONFIG = """
visits.hidden_s = {hidden_s}
[cameras.main]
source = "{source}"
loop = true
zones = [{{ name = "{name}", kind = "count", polygon = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]] }}]
"""
EVERYWHERE = {"name": "all", "kind": "exclude", "polygon": [[0, 0], [1, 0], [1, 1], [0, 1]]}


def restart_tracking(daemon):
    since = len(daemon.messages)
    os.kill(daemon.running("tracking/main")["pid"], signal.SIGKILL)
    daemon.wait(Event, lambda event: event.event == "watching", since)
    return since


def test_no_visit_is_split_or_lost(runtime, footage, yunet, tmp_path):
    def configure(hidden_s):
        config.write_text(CONFIG.format(hidden_s=hidden_s, source=footage / "rooms/debate.avi", name=NAME))

    def ended(visit):
        return daemon.wait(Visit, lambda each: (each.id, each.phase) == (visit, "ended"))

    config, search = tmp_path / "foveate.toml", VisitSearch(paths.state_dir())
    configure(hidden_s=300)
    with Daemon("run", config) as daemon:
        first = daemon.wait(Event, lambda event: event.event == "entered")
        assert first.zone == NAME
        wait_for(lambda: search.by_id(first.visit), "the open visit's row")
        since = restart_tracking(daemon)
        daemon.wait(Event, lambda event: (event.event, event.visit) == ("rejoined", first.visit), since)

        with closing(sqlite3.connect(store_path(paths.state_dir()), timeout=60)) as other_writer:
            other_writer.execute("BEGIN IMMEDIATE")
            configure(hidden_s=1)
            ask(Reload())
            ask(Adjust(settings={"cameras.main.zones": {"drawn": [EVERYWHERE], "disabled": []}}))
            reported = ended(first.visit)
            daemon.next(Tracks, lambda tracks: not tracks.tracks)
            is_open = "SELECT open FROM visits WHERE id = ?", (first.visit,)
            assert other_writer.execute(*is_open).fetchall() == [(1,)]
            restart_tracking(daemon)
            other_writer.rollback()
            wait_for(lambda: other_writer.execute(*is_open).fetchall() == [(0,)], "the end to be stored")
        assert search.by_id(first.visit).zones == reported.zones != {}

        configure(hidden_s=300)
        ask(Reload())
        since = len(daemon.messages)
        ask(Adjust(settings={"cameras.main.zones": None}))
        second = daemon.wait(Event, lambda event: event.event == "entered", since)
        wait_for(lambda: (row := search.by_id(second.visit)) and row.zones, "the open visit's row")
        workers = daemon.descendants()
        daemon.process.kill()
        wait_for(lambda: not alive(workers), "the workers to end")

    rows = {row["id"]: row for row in json.loads(foveate("visits", "--json", "--zone", NAME).stdout)}
    assert {first.visit, second.visit} <= rows.keys() and not any(row["open"] for row in rows.values())
    with Daemon("run", config) as daemon:
        closed = ended(second.visit)
        assert (closed.end_wall_ns - closed.start_wall_ns) / 1e9 == rows[second.visit]["seconds"] > 0
        third = daemon.wait(Event, lambda event: event.event == "entered")
        wait_for(lambda: search.by_id(third.visit), "the open visit's row")
        assert daemon.interrupt() == 0 and "Traceback" not in daemon.output
    assert not search.by_id(second.visit).open and not search.by_id(third.visit).open
