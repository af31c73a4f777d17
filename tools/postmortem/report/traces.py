"""One camera's values over time, in a fixed number of bins, so that hours take no more memory."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from foveate.bus.codec import split_worker_name
from foveate.bus.messages import Command, Health, Message, Pose, Tracks
from foveate.tools.postmortem.report.incidents import target_in

BINS = 1200
"""About one to a pixel of a plot."""

_BATCH = 4096
_MAX_MODES = 16
_MODE_SILENCE_S = 0.75  # Control gives a pose twice a second for as long as it has a head.
_SLOW_WORK = {"detection": "whole-frame search", "control": "control step"}

_Values = NDArray[np.float64]


class Series:
    """Min/max decimation: each bin keeps its lowest and highest value, so a one-frame spike still shows."""

    def __init__(self, bin_s: float) -> None:
        self._bin_s = bin_s
        self._waiting: list[float] = []
        self._low, self._high = np.full(BINS, np.nan), np.full(BINS, np.nan)

    def add(self, time_s: float, value: float) -> None:
        self._waiting += time_s, value
        if len(self._waiting) > _BATCH:
            self._flush()

    def line(self, silence_s: float) -> tuple[_Values, _Values]:
        """Times and values, with NaN wherever nothing came for `silence_s`."""
        self._flush()
        (bins,) = np.nonzero(~np.isnan(self._low))
        times_s = np.repeat((bins + 0.5) * self._bin_s, 2)
        values = np.column_stack((self._low[bins], self._high[bins])).ravel()
        (breaks,) = np.nonzero(np.diff(times_s) > silence_s + 1.5 * self._bin_s)
        return np.insert(times_s, breaks + 1, np.nan), np.insert(values, breaks + 1, np.nan)

    def _flush(self) -> None:
        times_s, values = np.array(self._waiting, np.float64).reshape(-1, 2).T
        self._waiting = []
        kept = (times_s >= 0) & (times_s <= BINS * self._bin_s) & (np.abs(values) < 1e12)
        bins = np.minimum(times_s[kept] / self._bin_s, BINS - 1).astype(np.intp)
        np.fmin.at(self._low, bins, values[kept])
        np.fmax.at(self._high, bins, values[kept])


class Traces:
    def __init__(self, start_ns: int, end_ns: int) -> None:
        self.start_ns = start_ns
        self.seconds = max((end_ns - start_ns) / 1e9, 1.0)
        self.bin_s = self.seconds / BINS
        self.series: defaultdict[tuple[str, str], Series] = defaultdict(lambda: Series(self.bin_s))
        """By panel and label."""
        self.modes: dict[str, NDArray[np.bool_]] = {}
        """The bins in which the controller was in each mode."""
        self.iterations: Counter[int] = Counter()
        self._mode = ""
        self._mode_s = 0.0
        self._drops: dict[str, int] = {}

    def add(self, message: Message, time_ns: int, sent_ns: int) -> None:
        """`time_ns` is the message's `t_ns` and `sent_ns` its sending, on the recording's clock."""
        time_s = (time_ns - self.start_ns) / 1e9
        if isinstance(message, Tracks):
            self._tracks(message, time_s, (sent_ns - time_ns) - (message.ready_ns - message.t_ns))
        elif isinstance(message, Pose):
            self.series["pan", "camera"].add(time_s, message.pan)
            self.series["tilt", "camera"].add(time_s, message.tilt)
            self.series["zoom", "camera"].add(time_s, message.zoom)
            self._set_mode(message.mode or self._mode, time_s)
        elif isinstance(message, Command):
            self._set_mode(message.mode, time_s)
        elif isinstance(message, Health):
            self._health(message, time_s)

    def _tracks(self, message: Tracks, time_s: float, latency_ns: int) -> None:
        series = self.series
        if latency_ns > 0:
            series["latency", "frame to track"].add(time_s, latency_ns / 1e6)
        for track in message.tracks:
            if track.iterations is not None and track.state == "tracked":
                self.iterations[min(max(track.iterations, 0), 100)] += 1
        if (target := target_in(message)) is None:
            return
        if target.pan is not None and target.tilt is not None:
            series["pan", "target"].add(time_s, target.pan)
            series["tilt", "target"].add(time_s, target.tilt)
        elif message.width and message.height:
            x, y = target.box.centre
            series["place", "from the left"].add(time_s, 100 * x / message.width)
            series["place", "from the top"].add(time_s, 100 * y / message.height)
        for label, value in (
            ("score", target.score),
            ("ρ", target.rho),
            ("φ", target.phi),
            ("γ", target.gamma),
        ):
            if value is not None:
                series["score", label].add(time_s, value)

    def _health(self, message: Health, time_s: float) -> None:
        worker, total = split_worker_name(message.sender)[0], sum(message.drops.values())
        if message.latency_ms and worker in _SLOW_WORK:
            self.series["latency", _SLOW_WORK[worker]].add(time_s, message.latency_ms)
        before, self._drops[worker] = self._drops.get(worker, total if message.seq else 0), total
        self.series["drops", worker].add(time_s, total - before if total >= before else total)

    def _set_mode(self, mode: str, time_s: float) -> None:
        (left, since_s), self._mode, self._mode_s = (self._mode, self._mode_s), mode, time_s
        if not left or time_s < 0 or not 0 <= time_s - since_s <= _MODE_SILENCE_S:
            return
        if left not in self.modes and len(self.modes) < _MAX_MODES:
            self.modes[left] = np.zeros(BINS, np.bool_)
        if (bins := self.modes.get(left)) is not None:
            bins[max(0, int(since_s / self.bin_s)) : int(time_s / self.bin_s) + 1] = True
