import os
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate import logins
from foveate.urls import Secret
from support.daemon import fresh_places


@pytest.fixture
def clock(monkeypatch, runtime):
    clock = SimpleNamespace(now_s=1e9, sleep=lambda _: None)
    clock.time = lambda: clock.now_s
    monkeypatch.setattr(logins, "time", clock)
    return clock


def gate(service="stream", password="hunter2"):
    """A new one each time, as after a restart."""
    return logins.LoginGate("cam", "admin", Secret(password), service)


def attempt(service="stream", right=False):
    if tried := gate(service).begin():
        gate(service).accepted() if right else gate(service).refused()
    return tried


def minutes_of_tries(clock, minutes):
    tries = []
    for half_minute in range(2 * minutes):
        tries += [half_minute / 2] * attempt()
        clock.now_s += 30
    return tries


def test_a_refused_login_waits_ever_longer(clock):
    assert minutes_of_tries(clock, 100) == [0, 10, 30, 60, 90]


def test_a_login_that_has_worked_gets_an_early_second_try(clock):
    attempt(right=True)
    assert minutes_of_tries(clock, 20) == [0, 0.5, 10.5]


def test_a_new_password_or_a_reload_ends_the_wait(clock):
    assert attempt() and not attempt()
    assert gate(password="corrected").begin()
    logins.forget_refusals()
    assert attempt()


def test_channels_that_start_together_take_turns_until_one_is_accepted(clock):
    assert [gate(str(channel)).begin() for channel in range(4)] == [True, True, False, False]
    assert not gate("2").is_waiting()
    gate("0").accepted()
    assert [gate(str(channel)).begin() for channel in range(1, 5)] == [False, True, True, True]


def test_forbidden_channels_do_not_keep_a_good_one_out(clock):
    assert attempt("a") and attempt("b") and not attempt("good", right=True)
    for _ in range(30):
        clock.now_s += logins.SHARED_WAIT_S
        attempt("a"), attempt("b")
        assert attempt("good", right=True)


def test_only_a_login_that_has_worked_may_stop_a_head_during_the_wait(clock):
    assert attempt("head", right=True) and attempt("head") and attempt("new")
    assert gate("head").begin(stopping=True) and not gate("head").begin()
    assert not gate("new").begin(stopping=True)


def test_the_try_of_a_process_that_died_holds_nobody_up(clock, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "getpid", lambda: 2**23)  # Beyond any process id.
        assert gate().begin()
    assert gate().begin() and not gate().begin()


@pytest.mark.parametrize("damage", ["garbage", "no folder"])
def test_without_a_usable_file_a_process_still_counts_its_own(clock, runtime, damage):
    if damage == "garbage":
        attempt()
        next((runtime / "logins").iterdir()).write_bytes(b"\xff" * 500)
    else:
        runtime.write_text("a file")
    own = gate()
    assert own.begin()
    own.refused()
    assert not own.begin()


def test_no_order_of_tries_fails_more_than_twice_in_five_minutes(clock):
    @given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from([0, 1, 31, 290, 700])), max_size=25))
    def check(steps):
        with fresh_places():
            worked = [attempt(service, right=True) for service in "ab"]
            failed_s = []
            for service, pause_s in steps:
                clock.now_s += pause_s
                failed_s += [clock.now_s] * attempt(service)
        assert all(worked) and bool(failed_s) == bool(steps)
        assert all(third - first >= 300 for first, third in zip(failed_s, failed_s[2:], strict=False))

    check()
