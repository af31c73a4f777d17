from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from foveate.errors import UsageError
from foveate.tools.postmortem.times import ReferenceTimes, parse, span


def ns(text):
    return round(datetime.fromisoformat(f"2026-05-{text}+02:00").timestamp() * 1000) * 10**6


REFERENCE = ReferenceTimes(ns("20 23:30"), ns("21 14:05"), ns("30 09:00"))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("10 min ago", "30 08:50"),
        ("  10 Minutes  AGO ", "30 08:50"),
        ("10m", "30 08:50"),
        ("an hour ago", "30 08:00"),
        ("1h30m ago", "30 07:30"),
        ("1.5 days ago", "28 21:00"),
        ("now", "30 09:00"),
        ("+30s", "20 23:30:30"),
        ("-5 min", "21 14:00"),
        ("14:02", "21 14:02"),
        ("2:02 PM", "21 14:02"),
        ("12am", "21 00:00"),
        ("14:02:03.5", "21 14:02:03.500"),
        ("14:10", "21 14:10"),
        ("23:40", "20 23:40"),
        ("23:00", "20 23:00"),
        ("yesterday 14:02", "29 14:02"),
        ("today", "30 00:00"),
        ("2026-05-21", "21 00:00"),
        ("2026-05-21 9:02", "21 09:02"),
        ("2026-05-21T12:02:00Z", "21 14:02"),
    ],
)
def test_times_are_read_as_people_mean_them(typed, meant):
    assert parse(typed, REFERENCE) == ns(meant)


@pytest.mark.parametrize(
    "typed", ["", "30", "14.02", "25:00", "13pm", "01/02/2026", "5 moons ago", "+5s ago"]
)
def test_what_could_mean_several_things_or_nothing_is_refused(typed):
    with pytest.raises(UsageError, match="Write it like"):
        parse(typed, REFERENCE)


def test_a_range_may_pass_midnight_but_not_run_backwards():
    assert span("23:50", "00:10", None, REFERENCE) == (ns("20 23:50"), ns("21 00:10"))
    assert span(None, None, "14:02", REFERENCE) == (ns("21 14:00"), ns("21 14:04"))
    with pytest.raises(UsageError, match="comes before"):
        span("14:02", "14:00", None, REFERENCE)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from([*"0129:-+. ", "min", "w", "ago", "pm", "9999-12-31", "0001-01-01", "today"]))
)
def test_any_text_gives_a_time_or_a_usage_error(parts):
    with suppress(UsageError):
        assert 0 <= parse("".join(parts), REFERENCE) < 2**63
