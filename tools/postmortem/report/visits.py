"""The visits in a recording."""

from collections.abc import Collection

from msgspec.structs import replace

from foveate.bus.messages import Event, Message, Pose, Tracks, Visit
from foveate.geometry.pose_history import PoseHistory
from foveate.tracking.visits.tracker import VisitTracker, view_of

MAX_LISTED = 1000


class VisitCollector:
    """Takes the recorded `visit` messages. For a camera that has none, it replays the tracks instead."""

    def __init__(self, replayed: Collection[str]) -> None:
        self._trackers = {camera: VisitTracker(camera) for camera in replayed}
        self._poses = {camera: PoseHistory[Pose]() for camera in replayed}
        self._visits: dict[str, Visit] = {}

    def add(self, camera: str, message: Message, clock_ns: int) -> None:
        """`clock_ns` leads from the messages' clock to the wall clock."""
        if isinstance(message, Visit):
            # The times in zones that the first message gives are soon out of date.
            self._take([message if message.phase == "ended" else replace(message, zones={})])
        elif camera not in self._trackers:
            return
        elif isinstance(message, Pose):
            self._poses[camera].add(message)
        elif isinstance(message, Tracks):
            if abs(clock_ns - self._trackers[camera].wall_offset_ns) > 1e9:  # Another boot, or a jump.
                self._take(self._trackers[camera].close())
                self._trackers[camera] = VisitTracker(camera)
                self._trackers[camera].wall_offset_ns = clock_ns
            self._take(self._trackers[camera].update(message, view_of(message, self._poses[camera])))

    def overlapping(self, since_ns: int, until_ns: int) -> list[Visit]:
        """By their start. One whose phase is `started` did not end in the recording."""
        for tracker in self._trackers.values():
            self._take(tracker.open_visits())
        found = (
            visit
            for visit in self._visits.values()
            if visit.start_wall_ns <= until_ns and (visit.phase == "started" or visit.end_wall_ns >= since_ns)
        )
        return sorted(found, key=lambda visit: (visit.start_wall_ns, visit.id))

    def _take(self, news: Collection[Visit | Event]) -> None:
        self._visits |= {each.id: each for each in news if isinstance(each, Visit)}
