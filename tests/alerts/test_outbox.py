import threading
from contextlib import closing

import pytest

from foveate.alerts.alert import Alert
from foveate.alerts.catch_up import CatchUp
from foveate.alerts.ledger import Ledger, LedgerFile, WebhookLedger
from foveate.alerts.outbox import MAX_WAITING, Outbox
from foveate.alerts.sightings import visit_of
from foveate.alerts.webhook import DeliveryError
from foveate.visits.store import VisitStore
from support.visits import visit
from support.waiting import wait_for


def alert(number):
    stored = visit_of(visit(1000).id, "door", 0)
    return Alert(id=str(number), event="entered", time=stored.start, visit=stored)


def tries(status_of, count, seconds):
    """Each try's second and alert, in virtual time; and the outbox."""
    made, outbox = [], Outbox("a", [alert(number) for number in range(count)])

    def job():
        if (status := status_of(*made[-1])) != 200:
            raise DeliveryError("no.", status, 100 * (status == 429))

    with closing(outbox):
        for now_s in range(seconds):
            while due := outbox.next_alert(now_s):
                made.append((now_s, due.id))
                outbox.send(due, job)
                outbox._sending[1].exception(60)
    return made, outbox


def test_tries_back_off_and_then_all_go_in_order():
    made, outbox = tries(lambda now_s, _: 200 if now_s > 150 else 503, 2, 300)
    assert made == [*((now_s, "0") for now_s in (0, 1, 3, 7, 15, 31, 63, 123, 183)), (183, "1")]
    assert outbox.counts == {"delivered": 2} and outbox.error is None


def test_the_receiver_may_ask_for_a_longer_pause():
    assert tries(lambda *_: 429, 1, 150)[0] == [(0, "0"), (100, "0")]


def test_a_refused_alert_is_tried_once_and_counted():
    made, outbox = tries(lambda *_: 401, 2, 100)
    assert made == [(0, "0"), (0, "1")] and outbox.counts == {"refused": 2} and "dropped" in outbox.error


def test_an_alert_that_crashes_the_receiver_does_not_hold_the_others():
    assert (31, "1") in tries(lambda _, name: 500 if name == "0" else 200, 2, 40)[0]


def test_a_full_queue_drops_the_oldest_but_the_one_on_its_way():
    waiting, answered = [alert(0)], threading.Event()
    with closing(Outbox("a", waiting)) as outbox:
        outbox.send(outbox.next_alert(0), answered.wait)
        for number in range(1, MAX_WAITING + 3):
            outbox.add(alert(number))
        assert outbox.counts == {"overflow": 3} and len(waiting) == MAX_WAITING
        answered.set()
        assert wait_for(lambda: outbox.next_alert(0)).id == "4"


def test_the_file_is_private_and_gives_back_what_waited(tmp_path):
    with closing(LedgerFile(tmp_path)) as file:
        file.ledger.webhooks["a"] = WebhookLedger([alert(1)], alert(2), {"visit": True})
        file.poll(True, 0)
        wait_for((tmp_path / "alerts.json").exists)
    assert LedgerFile(tmp_path).ledger == file.ledger
    assert (tmp_path / "alerts.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("content", [b'{"version": 2, "webhooks": []}', b'{"version": 1, "webh', b"\xff"])
def test_a_file_that_cannot_be_read_is_left_until_it_is_moved_away(tmp_path, content):
    (path := tmp_path / "alerts.json").write_bytes(content)
    with closing(LedgerFile(tmp_path)) as file:
        assert "move it away" in wait_for(lambda: file.poll(True, 0)) and path.read_bytes() == content
        path.unlink()
        wait_for(lambda: file.poll(False, 60) is None and path.exists())


@pytest.mark.parametrize(("catch_up_ms", "tracks"), [(None, [1, 4]), (4_000_000, [1, 3, 4])])
def test_catching_up_looks_far_back_only_after_a_crash(tmp_path, catch_up_ms, tracks):
    visits = [visit(start_s, track=n) for n, start_s in enumerate((1000, 2000, 5000, 9980), 1)]
    with closing(VisitStore(tmp_path, "door")) as store:
        store.write(visits)
    ledger = Ledger(catch_up_ms=catch_up_ms, webhooks={"a": WebhookLedger(alerted={visits[0].id: True})})
    catch_up = CatchUp(ledger, tmp_path, 10_000_000, 0)
    assert [each.track for each in wait_for(lambda: catch_up.poll(60))] == tracks
