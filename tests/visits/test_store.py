"""The SQLite file: what is written is found, and what cannot be written is not lost."""

import shutil
import sqlite3
import stat
import time
from contextlib import closing
from random import Random

import pytest

from foveate.errors import FoveateError
from foveate.visits.schema import store_path
from foveate.visits.search import VisitFilter, VisitSearch
from foveate.visits.store import VisitStore
from support.visits import visit

T = 1_700_000_000


@pytest.fixture
def store(tmp_path):
    with closing(VisitStore(tmp_path, "door")) as store:
        yield store


def ids(state_dir, **wanted):
    return [found.id for found in VisitSearch(state_dir).all(VisitFilter(**wanted))]


def test_any_search_finds_just_the_visits_that_overlap_it_and_pages_miss_none(store, tmp_path):
    chance, search = Random(1), VisitSearch(tmp_path)
    names = ["a", 'x"a', "a,", '{"a":', "é"]
    visits = [
        visit(
            T + chance.randrange(60) * 300, chance.choice([0, 30, 9000]), chance.choice("pq"), track, **zones
        )
        for track in range(300)
        for zones in [dict.fromkeys(chance.sample(names, chance.randrange(3)), 1.0)]
    ]
    store.write(visits)
    for _ in range(30):
        since, until = sorted((T + chance.randrange(130) * 150) * 1000 for _ in range(2))
        wanted = VisitFilter(since, until, chance.choice([None, "p"]), chance.choice([None, *names]))
        expected = sorted(
            v.id
            for v in visits
            if v.start_wall_ns <= until * 10**6
            and v.end_wall_ns >= since * 10**6
            and wanted.camera in (None, v.sender)
            and wanted.zone in (None, *v.zones)
        )
        assert search.count(wanted) == len(expected)
        for newest_first in False, True:
            found = []
            while page := search.page(wanted, 17, found[-1] if found else None, newest_first=newest_first):
                found += (each.id for each in page)
            assert found == sorted(expected, reverse=newest_first)


def test_a_visit_that_a_crash_left_open_is_closed_at_its_last_sighting_by_its_own_camera(store, tmp_path):
    now = time.time()
    store.write([visit(now - 9, 3, phase="started")])
    store.write([left := visit(now - 9, 8, phase="started", porch=2.5)])
    with closing(VisitStore(tmp_path, "yard")) as other:
        assert other.write([]) == [] and VisitSearch(tmp_path).by_id(left.id).open
    with closing(VisitStore(tmp_path, "door")) as restarted:
        assert restarted.write([]) == [visit(now - 9, 8, porch=2.5)] and restarted.write([]) == []
    assert not VisitSearch(tmp_path).by_id(left.id).open


def test_no_visit_is_open_while_nobody_writes(store, tmp_path):
    store.write([left := visit(time.time(), phase="started")])
    assert VisitSearch(tmp_path).by_id(left.id).open
    store.close()
    assert not VisitSearch(tmp_path).by_id(left.id).open


def test_a_late_write_does_not_reopen_a_visit(store, tmp_path):
    store.write([ended := visit(time.time(), 8)])
    store.write([visit(ended.start_wall_ns / 1e9, 5, phase="started")])
    found = VisitSearch(tmp_path).by_id(ended.id)
    assert (found.seconds, found.open, found.path) == (8, False, ended.path)


def test_the_age_cap_goes_by_the_end(store, tmp_path):
    store.write([visit(T, 10), long := visit(T, 500, track=2), late := visit(T + 200)])
    assert not store.prune((T + 100) * 10**9)
    assert ids(tmp_path) == [long.id, late.id]


@pytest.mark.parametrize(("shared", "modes"), [(False, {0o700, 0o600}), (True, {0o750, 0o640})])
def test_the_files_are_private(tmp_path, shared, modes):
    with closing(VisitStore(tmp_path, "door", shared=shared)) as store:
        store.write([visit(T)])
        store.set_aside([visit(T)])
        assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")} == modes


def test_nothing_is_made_until_somebody_comes(store, tmp_path):
    assert store.write([]) == [] and ids(tmp_path) == [] and not [*tmp_path.iterdir()]


def run(path, statement):
    with closing(sqlite3.connect(path)) as database:
        database.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda path: run(path, "PRAGMA user_version = 2"), "version 2.*Upgrade"),
        (lambda path: run(path, "PRAGMA user_version = 0"), "another program's"),
        (lambda path: path.write_bytes(b"no database" * 99), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:4096] + b"\xff" * 20480), "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_left_alone_and_new_visits_wait_beside_it(store, tmp_path, spoil, says):
    store.write([visit(T)])
    store.close()
    spoil(path := store_path(tmp_path))
    content = path.read_bytes()
    for attempt in (lambda: store.write([visit(T + 1)]), lambda: ids(tmp_path)):
        with pytest.raises(FoveateError, match=f"visits.sqlite.*{says}"):
            attempt()
    store.set_aside([first := visit(T + 1)])
    with path.with_name("waiting-door.jsonl").open("ab") as file:
        file.write(b'{"id": "torn by a power cu')
    store.set_aside([second := visit(T + 2)])
    assert path.read_bytes() == content
    path.rename(tmp_path / "kept")
    store.write([])
    assert ids(tmp_path) == [first.id, second.id] and not [*path.parent.glob("waiting*")]


def test_a_store_that_is_deleted_while_open_is_begun_anew(store, tmp_path):
    store.write([visit(T)])
    shutil.rmtree(store_path(tmp_path).parent)
    store.write([later := visit(T + 1)])
    assert ids(tmp_path) == [later.id]
