"""No damaged answer crashes a driver or keeps it from stopping its head. benchmarks/fuzz.py goes on."""

import pytest

from support.fuzzing import DRIVERS, OVER_HTTP, fuzz_challenge, fuzz_driver, http_fuzzer

pytestmark = pytest.mark.usefixtures("runtime")


@pytest.mark.parametrize("kind", DRIVERS)
def test_a_driver_survives_damaged_answers_and_stops_its_head(kind):
    assert sum(fuzz_driver(kind, seed) for seed in range(15)) > 50


@pytest.mark.parametrize("kind", OVER_HTTP)
def test_damaged_http_ends_in_a_result_or_a_failure_with_words(kind):
    with http_fuzzer(kind) as fuzz:
        assert sum(map(fuzz, range(8))) > 10


def test_a_damaged_rtsp_challenge_is_answered_on_one_line_or_not_at_all():
    for seed in range(50):
        fuzz_challenge(seed)
