"""The capture loop's side of clips. It hands all work to other threads, and never waits for them."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Final

from foveate.background import BackgroundWriter
from foveate.bus.messages import Event, Visit
from foveate.clips.encoder import ClipEncoder
from foveate.clips.settings import ClipSettings
from foveate.clips.writer import ClipWriter
from foveate.video.feed import Captured, Feed

_CONFIRM_S = 10.0
"""A visit may be announced this long after it began."""
_RESUME_NS = 300_000_000_000
"""How long a visit is recorded after a restart, during which its end may have been announced."""
_WRITE_NS = 250_000_000
_IDLE_NS = 10_000_000_000
_STALL_NS = 5_000_000_000
_CLOSE_S = 1.0
_CAUSE: Final = "clips"


class ClipRecorder:
    """Give it each visit message and each frame, and call `poll` several times a second."""

    def __init__(self, folder: Path, feed: Feed, settings: ClipSettings, now_ns: Callable[[], int]) -> None:
        self.visits: dict[str, int] = {}
        """The latest time until which each open visit is recorded, by id."""
        self._feed, self._settings, self._now_ns = feed, settings, now_ns
        self._writer = ClipWriter(folder, feed.packets, settings)
        self._encoder = ClipEncoder(feed.packets)
        self._thread = BackgroundWriter("clips", close_s=_CLOSE_S)
        self._job: Future[None] | None = None
        self._submitted_ns = self._dropped = 0
        self._error: str | None = None
        self.configure(settings)

    def configure(self, settings: ClipSettings) -> None:
        self._settings = self._writer.settings = settings
        self._feed.packets.keep(settings.before_s + _CONFIRM_S)

    def resume(self, visits: dict[str, int]) -> None:
        """Go on, in their next parts, with the `visits` of a recorder that was killed."""
        now_ns = self._now_ns()
        for visit, until_ns in visits.items():
            if until_ns > now_ns:
                self._begin(visit, now_ns, min(until_ns, now_ns + _RESUME_NS))

    def on_visit(self, visit: Visit) -> None:
        settings = self._settings
        if visit.phase == "started":
            # Someone who long kept still is announced late, and their first packets are gone.
            start_ns = max(visit.start_ns, visit.end_ns - round(_CONFIRM_S * 1e9))
            from_ns = start_ns - round(settings.before_s * 1e9)
            self._begin(visit.id, from_ns, start_ns + round(settings.max_minutes * 60e9))
        elif self.visits.pop(visit.id, None) is not None:
            until_ns = visit.end_ns + round(settings.after_s * 1e9)
            self._thread.submit(partial(self._writer.end, visit.id, until_ns), size=0)

    def on_frame(self, captured: Captured) -> None:
        if self._feed.stream and not self._feed.stream.kept:
            self._encoder.submit(captured.frame, captured.t_ns)

    def poll(self) -> Event | None:
        """Start a write if one is due. Returns an event when clips start to be lost, or no longer are."""
        now_ns = self._now_ns()
        waited_ns = now_ns - self._submitted_ns
        if waited_ns < _WRITE_NS:
            return None
        if self._job and not self._job.done():
            return self._report("the disk has stalled") if waited_ns > _STALL_NS else None
        event = self._report(self._writer.error)
        if self.visits or self._writer.busy or waited_ns > _IDLE_NS:
            if self._job:
                self._job.result()
            self.visits = {visit: t_ns for visit, t_ns in self.visits.items() if t_ns > now_ns}
            self._job, self._submitted_ns = self._thread.submit(partial(self._writer.write, now_ns)), now_ns
        return event

    def take_dropped(self) -> int:
        """How many pictures have been left out of clips since the last call."""
        before, self._dropped = self._dropped, self._writer.lost_packets + self._encoder.dropped
        return self._dropped - before

    def stop(self) -> Event | None:
        """Finish the clips in the background. Returns the event that withdraws a fault, if one stands."""
        self._feed.packets.keep(None)
        self._encoder.close()
        self._thread.submit(partial(self._writer.close, self._now_ns()), size=0)
        self._thread.finish()
        return self._report(None)

    def close(self) -> None:
        """Write what has come and finish the clips, unless the disk takes too long."""
        self._encoder.close()
        self._thread.submit(partial(self._writer.close, self._now_ns()), size=0)
        self._thread.close()

    def _begin(self, visit: str, from_ns: int, until_ns: int) -> None:
        self.visits[visit] = until_ns
        self._thread.submit(partial(self._writer.record, visit, from_ns, until_ns))

    def _report(self, error: str | None) -> Event | None:
        before, self._error = self._error, error
        if bool(error) == bool(before):
            return None
        if error:
            return Event(event="fault", reason=f"clips are being lost: {error}", cause=_CAUSE)
        return Event(event="recovered", reason="clips are no longer lost", cause=_CAUSE)
