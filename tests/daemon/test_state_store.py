from contextlib import closing

import pytest

from foveate.config import single_camera
from foveate.daemon.process_table import specs
from foveate.daemon.state_store import WorkerStateStore
from foveate.daemon.threads import Threads
from foveate.visits.settings import VisitSettings
from foveate.visits.store import VisitStore
from foveate.visits.writer import VisitWriter
from support.visits import visit
from support.waiting import wait_for


def test_what_is_kept_in_memory_only_is_not_written_along_with_the_rest(tmp_path):
    spec = specs(single_camera("/clip.mp4"))["tracking/main"]
    with closing(Threads()) as threads:
        store = WorkerStateStore(threads, tmp_path, None)
        store.of(spec)["main"].update(next_id=7, targets="colours")
        store.memory_only.add("targets")
        store.save()
    assert store.of(spec) == {"main": {"next_id": 7, "targets": "colours"}}
    with closing(Threads()) as threads:
        assert WorkerStateStore(threads, tmp_path, None).of(spec) == {"main": {"next_id": 7}}


@pytest.mark.parametrize("refused", [False, True])
def test_only_visits_that_the_disk_refused_outlast_a_clean_exit(tmp_path, refused):
    spec, state_dir = specs(single_camera("/clip.mp4"))["tracking/main"], tmp_path / "state"
    if refused:
        state_dir.write_text("Nothing can be made below a file.")
    with closing(VisitWriter(VisitStore(state_dir, "main"), VisitSettings())) as writer:
        writer.add(visit(1_700_000_000), 0)
        wait_for(lambda: writer.poll(list, 0, 0))
    with closing(Threads()) as threads:
        store = WorkerStateStore(threads, tmp_path, None)
        store.of(spec)["main"].update(next_id=7, unsaved_visits=writer.save())
        store.clear()
    with closing(Threads()) as threads:
        kept = WorkerStateStore(threads, tmp_path, None).of(spec)["main"]
    assert kept == ({"unsaved_visits": writer.save()} if refused else {})
