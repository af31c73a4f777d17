"""When a silent worker counts as hung, and how long a failed one waits. Nothing here reads a clock."""

from collections.abc import Callable

STARTING_S = 120.0
"""The first start compiles the kernels, which takes a slow box this long at most."""
STARVED_S = 3.0
"""How far past its deadline a worker may be while it is kept waiting for a processor or a disk."""
SETTLED_S = 10.0
"""A worker that has run this long has ended its streak of failures."""
CRASH_LOOP_FAILURES = 4

_RECHECK_S = 0.1
_SPINNING_SHARE = 0.6
_FIRST_BACKOFF_S, _LONGEST_BACKOFF_S = 0.2, 30.0

Activity = Callable[[], tuple[bool, float]]
"""Whether a process is ready to run or waits for a disk, and the processor time that it has used."""


class Watchdog:
    """Tells a hung worker from one that an overloaded box starves, which a restart would only set back."""

    def __init__(self, deadline_s: float, now: float) -> None:
        self._deadline_s, self._resumed_at = deadline_s, now
        self.beat(now, STARTING_S)

    def beat(self, now: float, grace_s: float = 0.0) -> None:
        self.due = self._deadline = max(now, self._resumed_at) + self._deadline_s + grace_s
        self._sample: tuple[float, float] | None = None

    def extend_deadline(self, seconds: float, now: float) -> None:
        """The supervisor was itself held up this long, and the worker may have been too.

        Heartbeats that were sent before, and are still unread, count from `now`.
        """
        self._resumed_at = now
        self.due += seconds
        self._deadline += seconds

    def hung(self, now: float, activity: Activity) -> bool:
        if now < self.due:
            return False
        runnable, cpu_s = activity()
        spinning = self._sample and cpu_s - self._sample[1] > _SPINNING_SHARE * (now - self._sample[0])
        if not runnable or spinning or now > self._deadline + STARVED_S:
            return True
        self._sample = self._sample or (now, cpu_s)
        self.due = now + _RECHECK_S
        return False


def backoff_s(failures: int) -> float:
    """The wait before the next start: none after a first failure, then doubling."""
    return 0.0 if failures < 2 else min(_FIRST_BACKOFF_S * 2.0 ** min(failures - 2, 20), _LONGEST_BACKOFF_S)
