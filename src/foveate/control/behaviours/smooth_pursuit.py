"""Pursuit as a camera operator does it, on one axis: whole moves in one direction, eased in and out.

A move starts when the subject leaves a dead zone. It goes at the subject's pace, which is low-passed, plus a
small gain on the error. It never turns back: it ends, and the head waits for the subject to move again. Gain,
easing and forecast all grow firmer as the subject nears the picture's edge.
"""

from math import copysign, exp, sqrt
from typing import NamedTuple

from msgspec import Struct

from foveate.control.behaviours.setpoint import Setpoint
from foveate.geometry.limits import clamp


class PursuitGains(NamedTuple):
    dead_zone: float
    """In `Setpoint.unit_deg`."""
    gain_per_s: float
    catch_up: float
    """In views per second: the most by which the head outruns a subject who is far from the edge."""
    feed_forward: float = 1.0
    """The share of the subject's pace that is matched and forecast."""
    lead_room: float = 0.0
    """In views."""
    rest_zone: float = 0.0
    """The share of the slack within which the head does not come back to a subject that it has passed."""
    first_move: float = 1.0
    """The share of the dead zone that holds until the head has first moved for this subject."""


SMOOTH_PAN = PursuitGains(dead_zone=0.055, gain_per_s=0.85, catch_up=0.03, lead_room=0.07, rest_zone=0.48)
SMOOTH_TILT = PursuitGains(dead_zone=0.025, gain_per_s=1.5, catch_up=0.055, feed_forward=0.5)
TIGHT_PAN = PursuitGains(dead_zone=0.05, gain_per_s=1.5, catch_up=0.15, rest_zone=0.13)
TIGHT_TILT = PursuitGains(dead_zone=0.014, gain_per_s=4.0, catch_up=0.5, feed_forward=0.3, first_move=0.35)

PACE_S = 0.27
"""The time constant of the low-pass filter on the subject's velocity."""
PACE_BAND = 0.04
"""In `unit_deg` a second. A velocity further than this from the low-passed one is no gait, and drags it."""
SWAY_SPEED = 0.05
"""In `unit_deg` a second. A pace well below this is swaying, and is not forecast."""
TURN_AHEAD_S = 0.3
"""A subject who turns back starts a move if they will have come back by the dead zone this much later."""
EASE_IN_S, EASE_OUT_S = 0.36, 0.13
"""The time constants with which the head's speed rises and falls to the wanted one."""
SHORT_WALK_S = 2.5
"""A walk that lasts longer is worth overtaking, so the head may catch up ever faster."""
REFRAMING_SPEED = 0.12
"""In views per second. The head may always go this fast, as it must to reach someone who stands."""
BRAKING_S = 0.45
"""A fast head may brake harder, so as to stop in about this time."""
MOST_LAG = 0.28
"""The share of the slack by which the head stays behind a runner, who may stop or turn at any moment."""
ACCELERATION = 0.7
"""The most, in views per second², while the subject is far from the edge."""
STOP_SHARE = 0.6
"""A move may end once less than this share of the head's slowest speed is wanted."""
STOPPING_S = 0.28
"""Beyond the delays, the head goes on for about this long when a walker stops."""

PASSING = 0.36
"""The share of the slack by which it may then have passed them."""

FIRM = (0.42, 0.64)
"""Between these shares of the slack, the law goes from gentle to firm."""
FIRM_AHEAD_S = 0.2
"""That is judged by the error as it will be this much later."""
FIRM_GAIN_PER_S, FIRM_EASE_S, FIRM_ACCELERATION = 3.3, 0.09, 5.0


class SmoothPursuit(Struct):
    pace_dps: float = 0.0
    velocity_dps: float = 0.0
    """What the head is asked for, before it is rounded to a speed code."""
    moving: bool = False
    moved_s: float = 0.0
    direction: float = 0.0
    """Of the present move, or of the last."""
    furthest_deg: float = 0.0
    """How far the subject has been seen to go in that direction."""

    def observe(self, dt: float, seen_deg: float, subject_dps: float, unit_deg: float) -> None:
        self.pace_dps += (1 - exp(-dt / PACE_S)) * (subject_dps - self.pace_dps)
        band_dps = PACE_BAND * unit_deg
        self.pace_dps = clamp(self.pace_dps, (subject_dps - band_dps, subject_dps + band_dps))
        if (seen_deg - self.furthest_deg) * self.direction > 0:
            self.furthest_deg = seen_deg

    def going_dps(self, gains: PursuitGains, unit_deg: float) -> float:
        """The part of the pace that is matched and forecast."""
        going = self.pace_dps**4 / (self.pace_dps**4 + (SWAY_SPEED * unit_deg) ** 4)
        return gains.feed_forward * going * self.pace_dps

    def may_start(self, gains: PursuitGains, point: Setpoint, error_deg: float) -> bool:
        dead_zone = gains.dead_zone * (1.0 if self.direction else gains.first_move)
        dead_deg = max(min(dead_zone * point.unit_deg, point.slack_deg / 3), point.near_deg)
        if abs(error_deg) <= dead_deg:
            return False
        if error_deg * self.direction >= 0 or abs(error_deg) > gains.rest_zone * point.slack_deg:
            return True
        soon_deg = point.head_deg + error_deg + TURN_AHEAD_S * point.velocity_dps
        # After a sudden stop the pace swings back for a moment, so some of the way must have been seen.
        seen, soon = ((self.furthest_deg - at) * self.direction for at in (point.seen_deg, soon_deg))
        return seen > dead_deg / 4 and soon > dead_deg

    def begin(self, point: Setpoint, direction: float) -> None:
        self.moving, self.direction, self.furthest_deg = True, copysign(1.0, direction), point.seen_deg
        self.moved_s = 0.0

    def end(self) -> None:
        self.moving, self.velocity_dps = False, 0.0

    def velocity(self, gains: PursuitGains, point: Setpoint, dt: float, slowest_dps: float) -> float:
        error_deg, pace_dps = point.error_deg, point.velocity_dps
        if not self.moving:
            if not self.may_start(gains, point, error_deg):
                return 0.0
            self.begin(point, error_deg)
        soon_deg = error_deg + FIRM_AHEAD_S * (pace_dps - self.velocity_dps)
        firm = clamp((abs(soon_deg) / point.slack_deg - FIRM[0]) / (FIRM[1] - FIRM[0]), (0.0, 1.0))
        gain = gains.gain_per_s + firm * max(FIRM_GAIN_PER_S - gains.gain_per_s, 0.0)
        gain = min(gain, 0.3 / point.command_s)
        most_dps2 = point.view_deg * (ACCELERATION + firm * (FIRM_ACCELERATION - ACCELERATION))

        # From here on, positive is the direction of the move.
        pace_dps *= self.direction
        room_deg = max(point.room_deg[1] if self.direction > 0 else -point.room_deg[0], 0.0)
        left_deg = min(error_deg * self.direction + _lead_deg(gains, point, pace_dps), room_deg)
        closing_dps = gain * left_deg
        self.moved_s += dt
        catch_up_dps = gains.catch_up * point.view_deg * max(self.moved_s / SHORT_WALK_S, 1.0) ** 2
        catch_up_dps = max(catch_up_dps, REFRAMING_SPEED * point.view_deg - max(pace_dps, 0.0))
        if closing_dps > catch_up_dps:
            closing_dps = catch_up_dps + firm * (closing_dps - catch_up_dps)
        wanted_dps = min(pace_dps + closing_dps, sqrt(most_dps2 * room_deg))
        speed_dps = self.velocity_dps * self.direction
        ease_s = EASE_IN_S if wanted_dps > speed_dps else EASE_OUT_S
        ease_s = min(ease_s + firm * (FIRM_EASE_S - ease_s), 0.4 / gain)
        change_dps = (1 - exp(-dt / ease_s)) * (wanted_dps - speed_dps)
        braking_dps2 = most_dps2 + speed_dps / BRAKING_S
        speed_dps = max(speed_dps + clamp(change_dps, (-braking_dps2 * dt, most_dps2 * dt)), 0.0)
        arrived = left_deg < point.near_deg and max(speed_dps, wanted_dps) < STOP_SHARE * slowest_dps
        if arrived or room_deg < point.near_deg:
            self.end()
            return 0.0
        self.velocity_dps = speed_dps * self.direction
        return max(speed_dps, slowest_dps) * self.direction


def _lead_deg(gains: PursuitGains, point: Setpoint, pace_dps: float) -> float:
    """Room ahead of a walker, but no more than lets the head stop within the rest zone if they do."""
    going = clamp(pace_dps / (2 * SWAY_SPEED * point.unit_deg), (0.0, 1.0))
    most_deg = going * min(gains.lead_room * point.view_deg, point.slack_deg / 6)
    spare_deg = PASSING * point.slack_deg - pace_dps * (point.ahead_s + STOPPING_S)
    return clamp(spare_deg, (-MOST_LAG * point.slack_deg, most_deg))
