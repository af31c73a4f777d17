"""Collects the points for a pairing from both cameras' tracks, while one person walks about."""

from collections import deque

from foveate.bus.messages import Pose, Track, Tracks
from foveate.control.cueing.fit import Correspondence, fit_walk
from foveate.control.cueing.geometry import Figure, line_through, shape_of
from foveate.control.cueing.pairing import Pairing

RESTING_S = 3.0
"""Whoever has not taken a step for this long, such as someone at a desk, is not the walker."""
BEFORE_S, AFTER_S = 0.4, 0.1
"""The head's directions in this span around a frame's arrival give its direction and rate."""
MOST_POINTS = 300


class Walk:
    def __init__(self) -> None:
        self.matches: list[Correspondence] = []
        self.crowded = 0
        """Steps that were left out since several people were walking."""
        self._shape, self._inverted = 9 / 16, False
        self._steps: dict[int, tuple[Figure, float | None]] = {}
        """By track: where its last step ended, and when."""
        self._unmatched: deque[tuple[float, Figure]] = deque(maxlen=100)
        self._directions: deque[tuple[float, int, float, float]] = deque(maxlen=300)

    def add_pose(self, pose: Pose) -> None:
        self._inverted = pose.flipped[1]

    def add_fixed(self, message: Tracks) -> None:
        now_s, self._shape, stepped = message.arrived_ns / 1e9, shape_of(message), []
        self._steps = {track.id: self._steps[track.id] for track in message.tracks if track.id in self._steps}
        for track in filter(_seen, message.tracks):
            figure = Figure.of(track, message)
            if figure.stepped_from(self._steps.setdefault(track.id, (figure, None))[0], self._shape):
                self._steps[track.id] = figure, now_s
                stepped.append(figure)
        if sum(at_s is not None and now_s < at_s + RESTING_S for _, at_s in self._steps.values()) > 1:
            self.crowded += len(stepped)
        else:
            self._unmatched += [(now_s, figure) for figure in stepped]

    def add_head(self, message: Tracks) -> None:
        now_s, seen = message.t_ns / 1e9, list(filter(_seen, message.tracks))
        for track in seen:
            if (track.id == message.target or len(seen) == 1) and track.pan is not None:
                self._directions.append((now_s, track.id, track.pan, track.tilt or 0.0))
        while self._unmatched and self._unmatched[0][0] + AFTER_S < now_s:
            if match := self._match(*self._unmatched.popleft()):
                self.matches.append(match)

    def fit(self) -> Pairing:
        """Raises UsageError for a walk that fixes no pairing."""
        thinned = self.matches[:: len(self.matches) // MOST_POINTS + 1]
        return fit_walk(thinned, self._shape, inverted=self._inverted)

    def _match(self, arrived_s: float, figure: Figure) -> Correspondence | None:
        near = [each for each in self._directions if -BEFORE_S <= each[0] - arrived_s <= AFTER_S]
        if len({each[1] for each in near}) != 1 or near[-1][0] - near[0][0] < (BEFORE_S + AFTER_S) / 2:
            return None
        pan, pan_dps = line_through([(t_s - arrived_s, pan) for t_s, _, pan, _ in near])
        return Correspondence(figure, (pan, sum(each[3] for each in near) / len(near)), pan_dps)


def _seen(track: Track) -> bool:
    return track.state == "tracked"
