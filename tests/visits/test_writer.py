"""A real-time loop stores visits without waiting, and reports none that could still be lost."""

import threading
from contextlib import closing

import pytest

from foveate.visits.schema import store_path
from foveate.visits.search import VisitFilter, VisitSearch
from foveate.visits.settings import VisitSettings
from foveate.visits.store import VisitStore
from foveate.visits.writer import MAX_UNSAVED, VisitWriter
from support.visits import visit
from support.waiting import wait_for

T = 1_700_000_000
ENDED = visit(T)


class StalledStore(VisitStore):
    def __init__(self, state_dir):
        super().__init__(state_dir, "door")
        self.answers = threading.Event()

    def write(self, visits):
        self.answers.wait()
        return super().write(visits)


@pytest.fixture
def stalled(tmp_path):
    store = StalledStore(tmp_path / "stalled")
    with closing(VisitWriter(store, VisitSettings())) as writer:
        yield writer, store
        store.answers.set()


def writing(state_dir, saved=None, **settings):
    return closing(VisitWriter(VisitStore(state_dir, "door"), VisitSettings(**settings), saved))


def poll(writer, now_s, *open_visits):
    return writer.poll(lambda: [*open_visits], now_s, T * 10**9)


def stored(state_dir):
    return [found.id for found in VisitSearch(state_dir).all(VisitFilter())]


def test_an_end_is_reported_once_it_is_on_the_disk(stalled, tmp_path):
    writer, store = stalled
    writer.add(ENDED, 0)
    assert poll(writer, 0) == poll(writer, 0.5) == []
    store.answers.set()
    assert wait_for(lambda: poll(writer, 0.5)) == [ENDED]
    assert stored(tmp_path / "stalled") == [ENDED.id] and writer.close() == []


def test_a_stalled_disk_is_a_fault_and_what_was_reported_meanwhile_outlives_the_process(stalled, tmp_path):
    writer, store = stalled
    writer.add(ENDED, 0)
    assert poll(writer, 0) == [] and poll(writer, 1) == [ENDED] and writer.changed
    saved = writer.save()
    assert [(event.event, event.cause) for event in poll(writer, 11)] == [("fault", "visits")]
    with writing(tmp_path, saved) as successor:
        wait_for(lambda: poll(successor, 12) or stored(tmp_path))
        assert stored(tmp_path) == [ENDED.id] and successor.close() == []
    store.answers.set()
    assert [event.event for event in wait_for(lambda: poll(writer, 11))] == ["recovered"]


def test_the_queue_is_bounded_and_counts_its_drops(stalled):
    writer, _ = stalled
    for track in range(MAX_UNSAVED + 3):
        writer.add(visit(T, track=track), 0)
    assert writer.dropped == 3


def test_a_damaged_file_is_a_fault_until_it_is_moved_and_no_visit_is_lost(tmp_path):
    (path := store_path(tmp_path)).parent.mkdir()
    path.write_bytes(b"no database" * 99)
    with writing(tmp_path) as writer:
        writer.add(ENDED, 0)
        ended, fault = wait_for(lambda: poll(writer, 0))
        assert ended == ENDED and fault.event == "fault" and "damaged" in fault.reason
    path.unlink()
    with writing(tmp_path) as writer:
        wait_for(lambda: poll(writer, 0) or stored(tmp_path))
    assert stored(tmp_path) == [ENDED.id]


def test_an_open_visit_is_stored_and_the_next_run_reports_its_end(tmp_path):
    with writing(tmp_path) as writer:
        wait_for(lambda: poll(writer, 0, visit(T, phase="started")) or stored(tmp_path))
    with writing(tmp_path) as writer:
        assert wait_for(lambda: poll(writer, 0)) == [ENDED]


def test_old_visits_are_deleted_though_nobody_comes(tmp_path):
    with closing(VisitStore(tmp_path, "yard")) as store:
        store.write([visit(T - 3 * 86_400), ENDED])
    with writing(tmp_path, max_days=2) as writer:
        wait_for(lambda: poll(writer, 0) or stored(tmp_path) == [ENDED.id])
    assert stored(tmp_path) == [ENDED.id]


def test_without_a_store_visits_are_reported_at_once_and_nothing_is_written(tmp_path):
    with writing(tmp_path, store=False) as writer:
        writer.add(ENDED, 0)
        assert poll(writer, 0, visit(T + 1, phase="started")) == [ENDED]
    assert not [*tmp_path.iterdir()]
