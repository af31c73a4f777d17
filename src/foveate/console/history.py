"""The events since the console started: the latest in full, and a count of all."""

from collections import Counter, deque
from collections.abc import Iterable

from foveate.bus.messages import Event

KEPT_EVENTS = 200


class History:
    def __init__(self) -> None:
        self.events: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self.counts: Counter[tuple[str, str]] = Counter()
        """By sender and kind of event."""

    def add(self, messages: Iterable[object]) -> None:
        for event in messages:
            if isinstance(event, Event):
                self.events.append(event)
                self.counts[event.sender, event.event] += 1
