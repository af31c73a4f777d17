"""The people whom the operator chose, and the wait for those of them who are unseen."""

from collections.abc import Container, Iterable

from foveate.bus.messages import Event

MISSING_S = 1.0
"""Someone unseen for less than this has only passed behind something, which is worth no event."""


class OperatorChoice:
    def __init__(self, ids: Iterable[int] = (), time_s: float = 0.0) -> None:
        self.seen_s = dict.fromkeys(ids, time_s)
        """When each of the chosen was last seen, in the order in which they were named."""
        self.held = tuple(self.seen_s)
        """Those who are in view or waited for. The others are held again if their id returns."""
        self.missing: tuple[int, ...] = ()
        """Those who are waited for."""

    def update(self, seen: Container[int], time_s: float, wait_s: float) -> list[Event]:
        """Take the ids that are seen in a frame. A `wait_s` of 0 has no end."""
        events, held, missing = [], [], []
        for track in self.seen_s:
            unseen_s = time_s - self.seen_s[track]
            if track in seen:
                self.seen_s[track] = time_s
                held.append(track)
                if track in self.missing:
                    reason = f"the operator's choice is back after {unseen_s:.1f} s"
                    events.append(Event(event="found", reason=reason, track=track))
            elif track not in self.held:
                continue
            elif 0 < wait_s < unseen_s:
                events.append(Event(event="lost", reason=f"unseen for {wait_s:g} s", track=track))
            else:
                held.append(track)
                if unseen_s > MISSING_S:
                    missing.append(track)
        limit = f"for up to {wait_s:g} s" if wait_s else "without a limit"
        for track in missing:
            if track not in self.missing:
                reason = f"the operator's choice is unseen, and the camera waits {limit}"
                events.append(Event(event="missing", reason=reason, track=track))
        self.held, self.missing = tuple(held), tuple(missing)
        return events
