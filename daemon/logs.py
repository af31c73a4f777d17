"""The daemon's log: rate-limited, and written off the main loop to the journal or a terminal."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from logging.handlers import QueueHandler, QueueListener
from queue import SimpleQueue

from foveate.daemon.sd_notify import systemd_module, under_systemd

REPEAT_S = 60.0
LINES_PER_MINUTE = 60
_BACKLOG = 1000


class RateLimitFilter(logging.Filter):
    """Each minute, passes at most `LINES_PER_MINUTE` of a worker's warnings and as many other lines.

    A repeated line passes once, unless it reports an event. The rest are counted.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self._clock = clock
        self._window_start: dict[tuple[str, bool], float] = {}
        self._passed: dict[tuple[str, bool], list[str]] = {}
        self._suppressed: dict[tuple[str, bool], int] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        source = getattr(record, "FOVEATE_WORKER", ""), record.levelno != logging.INFO
        text, now = record.getMessage(), self._clock()
        if source not in self._window_start or now - self._window_start[source] >= REPEAT_S:
            self._window_start[source], self._passed[source] = now, []
            if suppressed := self._suppressed.pop(source, 0):
                record.msg, record.args = f"{text} ({suppressed} earlier lines were left out)", None
        passed = self._passed[source]
        if (text in passed and not hasattr(record, "FOVEATE_EVENT")) or len(passed) >= LINES_PER_MINUTE:
            self._suppressed[source] = self._suppressed.get(source, 0) + 1
            return False
        passed.append(text)
        return True


class _DroppingQueueHandler(QueueHandler):
    """A stalled terminal or journal loses lines, and holds nothing up."""

    queue: SimpleQueue[logging.LogRecord]

    def emit(self, record: logging.LogRecord) -> None:
        if self.queue.qsize() < _BACKLOG:
            self.enqueue(record)  # Unformatted, as formatting a traceback reads source files.


def _default_target() -> logging.Handler:
    if under_systemd():
        journal: logging.Handler = systemd_module("journal").JournalHandler(SYSLOG_IDENTIFIER="foveate")
        return journal
    terminal = logging.StreamHandler()
    terminal.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    return terminal


@contextmanager
def logging_to(target: logging.Handler | None = None) -> Iterator[None]:
    handler = _DroppingQueueHandler(SimpleQueue())
    listener = QueueListener(handler.queue, target or _default_target())
    listener.start()
    handler.addFilter(RateLimitFilter())
    logger = logging.getLogger("foveate")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        stopping = threading.Thread(target=listener.stop, daemon=True)  # `stop` has no timeout.
        stopping.start()
        stopping.join(1)
