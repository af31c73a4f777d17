"""Subscribes to the bus, and turns its messages into records."""

import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from foveate.bus.sockets import BUS, QUEUE_LENGTH, Subscriber
from foveate.recording.format import Manifest, Record, boot_id, clock_ns
from foveate.recording.gaps import GapCounter, read_stamp
from foveate.recording.settings import RecordingSettings

_POLL_S = 0.5  # Taking messages in batches costs far less than waking for each.
_VIDEO_POLL_S = 0.02  # The ring keeps a frame for little more than 100 ms.
_BATCH = QUEUE_LENGTH // 20  # On a busy bus polling quickens, which keeps the queue free for a hold-up.
_JUMP_NS = 1_000_000_000
_JITTER_NS = 1_000_000  # Of reading two clocks one after the other.
_QUEUED_NS = 600_000_000_000  # Longer than any message waits in a queue.


class BusRecorder:
    """Call `take` every `poll_s`. The times of its records follow the monotonic clock, and never go back."""

    def __init__(
        self, folder: Path, settings: RecordingSettings, prefixes: Iterable[str] = ("",), socket: str = BUS
    ) -> None:
        self.drops: Counter[str] = Counter()
        self.poll_s = self._max_poll_s = _VIDEO_POLL_S if settings.video else _POLL_S
        prefixes = [*prefixes, *(["frame/"] if settings.video else [])]
        self._subscriber = Subscriber(folder, [prefix.encode() for prefix in prefixes], socket)
        self._gaps = GapCounter()
        self._jpegs = None
        if settings.video:
            from foveate.recording.jpeg_recorder import JpegRecorder  # OpenCV doubles our memory.

            self._jpegs = JpegRecorder(settings.video_fps, settings.video_width, self.drops)
        self.set_clock()

    def set_clock(self) -> None:
        """Take the wall clock as it is now. The records that follow need a new manifest."""
        self._epoch, self._clock_ns, self._last_ns = time.time_ns() // 1000, clock_ns(), 0

    @property
    def clock_jumped(self) -> bool:
        return abs(clock_ns() - self._clock_ns) > _JUMP_NS

    def manifest(self, config: dict[str, Any], calibrations: dict[str, Any]) -> Manifest:
        return Manifest(
            boot=boot_id(),
            epoch=self._epoch,
            clock_ns=self._clock_ns,
            config=config,
            calibrations=calibrations,
        )

    def take(self) -> list[Record]:
        waiting = list(self._subscriber.packed())
        self.poll_s = min(self._max_poll_s, max(_VIDEO_POLL_S, self.poll_s * _BATCH / (len(waiting) + 1)))
        jump_ns, now_ns = clock_ns() - self._clock_ns, time.monotonic_ns() + self._clock_ns
        if abs(jump_ns) < _JITTER_NS:
            jump_ns = 0
        records = []
        for name, data in waiting:
            try:
                topic, stamp = name.decode(), read_stamp(data)
            except ValueError:
                self.drops["garbled"] += 1
                continue
            if missing := self._gaps.before(topic, stamp.epoch, stamp.seq):
                self.drops["gap"] += missing
            sent_ns = stamp.wall_ns - jump_ns
            # A time of sending out of bounds was read before a jump, or comes from `bus play`.
            if not now_ns - _QUEUED_NS < sent_ns <= now_ns:
                sent_ns = now_ns
            self._last_ns = max(self._last_ns, sent_ns)
            records.append(Record(topic, self._last_ns, stamp.seq, data))
            if self._jpegs and topic.startswith("frame/") and (picture := self._jpegs.capture(records[-1])):
                records.append(picture)
        return records

    def close(self) -> None:
        self._subscriber.close()
