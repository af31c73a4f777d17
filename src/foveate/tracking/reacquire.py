"""What a restarted tracking worker needs to find the targets again, by their place and their colours."""

from math import inf
from typing import NamedTuple

from foveate.tracking.frame_geometry import FrameGeometry
from foveate.tracking.saved_person import SavedPerson

MAX_UNSEEN_S = 5.0
"""A target that the rule picked is not looked for after a longer outage."""
POSE_WAIT_S = 1.0
"""How long after the first frame a pose is waited for. Nothing else tells how far the head has turned."""


class SavedTargets(NamedTuple):
    time_s: float
    geometry: FrameGeometry
    """Of the frame at `time_s`, in whose pixels the boxes are."""
    people: list[SavedPerson]
    chosen: bool
    """Whether the operator chose them."""

    def worth_finding(self, time_s: float, wait_s: float) -> bool:
        """Whether the outage until `time_s` was short enough. The operator's choice has `wait_s`."""
        limit_s = (wait_s or inf) if self.chosen else MAX_UNSEEN_S
        return 0 <= time_s - self.time_s < limit_s
