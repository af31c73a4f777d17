"""Schedules read as people write them, and follow the wall clock."""

import time
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from foveate.schedule import check_schedule, parse_schedule

DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
MONDAY = datetime(2026, 1, 5, tzinfo=UTC)
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"


@pytest.fixture(autouse=True)
def zone(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    yield lambda name: monkeypatch.setenv("TZ", name)
    monkeypatch.undo()
    time.tzset()


def at(day, clock):
    hours, minutes = map(int, clock.split(":"))
    return (MONDAY + timedelta(days=DAYS.index(day), hours=hours, minutes=minutes)).timestamp()


def open_minutes(text, first_day_utc, days=1):
    start = datetime.fromisoformat(f"{first_day_utc}+00:00").timestamp()
    return sum(parse_schedule(text).is_open(start + 60 * minute) for minute in range(days * 1440))


def test_hours_past_midnight_belong_to_the_day_on_which_they_begin():
    nights = parse_schedule("mon-fri 18:00-07:00")
    opened = ("mon", "18:00"), ("tue", "00:00"), ("sat", "06:59")
    closed = ("mon", "06:00"), ("mon", "17:59"), ("tue", "07:00"), ("sat", "18:00")
    assert all(nights.is_open(at(*each)) for each in opened)
    assert not any(nights.is_open(at(*each)) for each in closed)
    assert parse_schedule("sun 22:00-02:00").is_open(at("mon", "01:59"))


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("  Mon \u2013 FRI\u00a018:00 \u2014 7:00 ", "mon-fri 18:00-07:00"),
        ("Weekdays 6PM to 7 am", "mon-fri 18:00-07:00"),
        ("Mo-Fr 18.00-07.00;", "mon-fri 18:00-07:00"),
        ("Saturdays and Sundays", "sat-sun 00:00-24:00"),
        ("mon-fri 9-12, 13-17, sat 9-12", "mon-fri 09:00-12:00; mon-fri 13:00-17:00; sat 09:00-12:00"),
        ("tues,thurs 12am-12pm", "tue 00:00-12:00\nthu 00:00-12:00"),
        ("fri-mon", "mon; fri; weekend"),
        ("22-6", "daily 22:00-06:00"),
        ("07:00-07:00", "always"),
    ],
)
def test_ways_of_writing_mean_the_same(written, plain):
    assert parse_schedule(written) == parse_schedule(plain)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (" ; ", "empty"),
        ("mon-fry 9-17", "'fry' is no day"),
        ("s 9-17", "'s' is no day"),
        ("mon 18:00", "'18:00' is neither"),
        ("18:00-25:00", "'25:00' is no time"),
        ("18:60-19:00", "'18:60' is no time"),
        ("13pm-2pm", "'13:00pm' is no time"),
        ("mon 9-5", "afternoon or at night"),
        ("9-5pm", "am or pm at both ends"),
        ("18:00-07:00 mon-fri", "days before their hours"),
        ("0900-1700", "is neither"),
        ("mon " * 300, "at most 1000"),
    ],
)
def test_a_mistake_is_named(text, problem):
    with pytest.raises(ValueError, match=f"^hours is no schedule: .*{problem}"):
        check_schedule("hours", text)


def test_a_night_is_an_hour_shorter_or_longer_when_the_clocks_change(zone):
    zone(BERLIN)
    nights = [open_minutes("sat 22:00-06:00", f"2026-{day}T12:00") for day in ("03-21", "03-28", "10-24")]
    assert nights == [8 * 60, 7 * 60, 9 * 60]
    assert open_minutes("sun 02:30-04:00", "2026-03-28T12:00") == 60  # It opens when 02:00 becomes 03:00.


def test_a_new_time_zone_counts_at_once(zone):
    evening = parse_schedule("18:00-19:00")
    assert not evening.is_open(at("mon", "17:30"))
    zone(BERLIN)
    assert evening.is_open(at("mon", "17:30"))


def test_a_schedule_that_never_changes_says_so():
    assert [parse_schedule(text).next_change(0) for text in ("always", "Never")] == [None, None]


@pytest.mark.parametrize("seed", range(20))
def test_random_schedules_agree_with_plain_arithmetic_at_times_in_any_order(seed):
    rng = Random(seed)
    periods = [(rng.randrange(7), rng.randrange(1440), rng.randrange(1, 1440)) for _ in range(3)]

    def clock(minute):
        return f"{minute // 60 % 24:02}:{minute % 60:02}"

    def expected(minute):
        return any((minute - day * 1440 - start) % 10080 < length for day, start, length in periods)

    schedule = parse_schedule("; ".join(f"{DAYS[d]} {clock(s)}-{clock(s + n)}" for d, s, n in periods))
    edges = [day * 1440 + start + step for day, start, length in periods for step in (-1, 0, length)]
    for minute in [*edges, *rng.sample(range(-(10**7), 10**7), 5)]:
        wall_s = MONDAY.timestamp() + 60 * minute + rng.uniform(0, 59)
        change = next(m for m in range(minute, minute + 10080) if expected(m) != expected(minute))
        assert schedule.is_open(wall_s) == expected(minute)
        assert schedule.next_change(wall_s) == f"{DAYS[change // 1440 % 7].title()} {clock(change)}"


def test_any_text_is_a_schedule_or_a_value_error():
    rng, parts = Random(0), [*DAYS, "-", " ", ",", ";", ":", "9", "24", "00", "pm", "to", "\u0663", "\0"]
    accepted = 0
    for _ in range(3000):
        try:
            accepted += parse_schedule("".join(rng.choices(parts, k=rng.randrange(6)))).minutes > 0
        except ValueError as error:
            assert "invalid literal" not in str(error)
    assert accepted > 100
