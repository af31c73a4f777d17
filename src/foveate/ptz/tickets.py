"""The motions of one head for which a Receipt is owed."""

from collections import deque
from collections.abc import Iterator

from foveate.ptz.motion import Motion

REPLACED = "a newer motion took its place before the head had accepted it"
MAX_TICKETS = 256
"""Only Stops can pile up, while the head is out of reach. The oldest have long been given up by then."""


class Tickets:
    """Motions are told apart by identity, so that the reply to one is never credited to an equal one."""

    def __init__(self) -> None:
        self._pending: deque[tuple[Motion, int]] = deque(maxlen=MAX_TICKETS)

    def __iter__(self) -> Iterator[Motion]:
        return iter([motion for motion, _ in self._pending])

    def __contains__(self, motion: Motion) -> bool:
        return any(pending is motion for pending, _ in self._pending)

    def add(self, motion: Motion, ticket: int | None) -> None:
        if ticket is not None:
            self._pending.append((motion, ticket))

    def pop(self, motion: Motion) -> int | None:
        for index, (pending, ticket) in enumerate(self._pending):
            if pending is motion:
                del self._pending[index]
                return ticket
        return None
