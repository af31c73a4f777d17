import pytest

from foveate.daemon.watchdog import STARTING_S, STARVED_S, Watchdog, backoff_s


def declared_hung_at(dog, activity):
    now = 0.0
    while not dog.hung(now, lambda now=now: activity(now)):
        now += 0.01
    return now


def beaten(grace_s=0.0):
    dog = Watchdog(0.4, 0)
    dog.beat(0, grace_s)
    return dog


@pytest.mark.parametrize(
    ("activity", "expected_s"),
    [
        (lambda now: (False, 0.0), 0.4),
        (lambda now: (True, now), 0.5),
        (lambda now: (True, now / 10), 0.4 + STARVED_S),
    ],
    ids=["frozen", "spinning", "starved"],
)
def test_only_a_starved_worker_gets_more_time(activity, expected_s):
    assert expected_s <= declared_hung_at(beaten(), activity) <= expected_s + 0.12


def test_starting_asking_for_grace_and_a_pause_of_the_whole_box_each_move_the_deadline():
    extended = beaten()
    extended.extend_deadline(5, 5)
    times = [
        declared_hung_at(dog, lambda now: (False, 0.0)) for dog in (Watchdog(0.4, 0), beaten(2), extended)
    ]
    assert times == pytest.approx([STARTING_S + 0.4, 2.4, 5.4], abs=0.02)


def test_a_heartbeat_from_before_a_pause_of_the_whole_box_counts_from_its_end():
    dog = beaten()
    dog.extend_deadline(5, 5)
    dog.beat(0.1)
    assert declared_hung_at(dog, lambda now: (False, 0.0)) == pytest.approx(5.4, abs=0.02)


def test_the_first_restart_is_at_once_and_the_wait_has_a_ceiling():
    assert [backoff_s(failures) for failures in (1, 2, 3, 4, 10**6)] == [0, 0.2, 0.4, 0.8, 30]
