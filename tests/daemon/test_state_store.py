from contextlib import closing

from foveate.config import single_camera
from foveate.daemon.process_table import specs
from foveate.daemon.state_store import WorkerStateStore
from foveate.daemon.threads import Threads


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
