"""Telling someone who walks at the head's own pace from a box that is stuck to the picture.

Both keep their place in the picture for as long as the head turns steadily. So after a long turn the head
aims a little ahead, which moves a person in the picture and a stuck box not at all.
"""

from math import copysign

from msgspec import Struct

from foveate.control.estimation.response_check import LONGEST_GAP_S

STILL = 0.04
"""In views. A subject that moves this far across the picture is not stuck to it."""
LONG_TURN_VIEWS, LONG_TURN_DEG = 1.2, 65.0
LEAD, LEAD_RISE_S = 0.15, 0.8
"""How far ahead the head then aims, in views, and how soon."""
ANSWER_S = 2.0
"""The time that the subject has to move, besides the video delay."""
LEAST_TRAVEL = 0.3
"""In views. A head that turns less in that time is at its limit, and shows nothing."""


class PaceCheck(Struct):
    offset: float = 0.0
    from_deg: float = 0.0
    """The subject's place in views, and the head's pan, when it last moved in the picture."""
    checked_s: float = -LONGEST_GAP_S
    leading: tuple[float, float] | None = None
    """The time and the pan at which the head began to aim ahead."""

    @property
    def lead(self) -> float:
        """How far to the right of the subject the head should aim, in views."""
        if not self.leading:
            return 0.0
        since_s, pan_deg = self.leading
        return copysign(LEAD * min((self.checked_s - since_s) / LEAD_RISE_S, 1.0), pan_deg - self.from_deg)

    def fails(self, arrived_s: float, offset: float, pan_deg: float, view_deg: float, delay_s: float) -> bool:
        interrupted, self.checked_s = arrived_s > self.checked_s + LONGEST_GAP_S, arrived_s
        if interrupted or abs(offset - self.offset) > STILL:
            self.offset, self.from_deg, self.leading = offset, pan_deg, None
        elif not self.leading:
            if abs(pan_deg - self.from_deg) > max(LONG_TURN_VIEWS * view_deg, LONG_TURN_DEG):
                self.leading = arrived_s, pan_deg
        elif arrived_s > self.leading[0] + ANSWER_S + delay_s:
            turned = abs(pan_deg - self.leading[1]) > LEAST_TRAVEL * view_deg
            self.from_deg, self.leading = pan_deg, None
            return turned
        return False
