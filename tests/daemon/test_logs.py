import logging
import threading

from foveate.daemon.logs import LINES_PER_MINUTE, REPEAT_S, RateLimitFilter, logging_to


def record(text, worker="capture/main"):
    return logging.makeLogRecord({"msg": text, "FOVEATE_WORKER": worker})


def test_a_repeated_line_passes_once_a_minute_with_a_count():
    now = 0.0
    limiter = RateLimitFilter(lambda: now)
    assert [limiter.filter(record("no route")) for _ in range(4)] == [True, False, False, False]
    now = REPEAT_S
    assert limiter.filter(later := record("no route"))
    assert later.getMessage() == "no route (3 earlier lines were left out)"


def test_one_workers_flood_does_not_silence_another():
    limiter = RateLimitFilter(lambda: 0.0)
    assert sum(limiter.filter(record(f"line {n}")) for n in range(1000)) == LINES_PER_MINUTE
    assert limiter.filter(record("line 1", "control/main"))


def test_a_stalled_terminal_holds_nothing_up():
    released, written = threading.Event(), []

    class Stalled(logging.Handler):
        def emit(self, record):
            released.wait()
            written.append(record.getMessage())

    with logging_to(Stalled()):
        for n in range(5000):
            logging.getLogger("foveate.test").info("line", extra={"FOVEATE_WORKER": str(n)})
        assert not written
        released.set()
    assert 0 < len(written) < 5000
