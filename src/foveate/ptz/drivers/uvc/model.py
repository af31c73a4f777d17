"""What a UVC camera's controls make of it: one that takes positions, or one that takes speeds."""

from foveate.geometry.limits import clamp
from foveate.ptz.command_queue import ActiveSpeeds
from foveate.ptz.kinematics import HeadPose
from foveate.ptz.profile import Axis, HeadProfile, Scale, even_speeds, geometric_zoom, lens

ARC_SECONDS = 3600
DELAY_S = 0.06
"""How far a camera is taken to lag behind the positions that it is given."""
MAX_CODES = 24
POSITIONS = ("pan_absolute", "tilt_absolute", "zoom_absolute")
SPEEDS = ("pan_speed", "tilt_speed", "zoom_continuous")

SLOWEST_SHARE = 1 / 4
"""A camera that turns one way at less than this share of its top speed cannot follow anyone."""
LOPSIDED = (
    "Linux lets it turn left and down only at its slowest speed, which is a fault of the uvcvideo module "
    "before 2026; update Linux to steer it by speed"
)

Ranges = dict[str, tuple[int, int, int]]
"""The lowest value, the highest and the step of each control that the camera has."""


class UvcModel:
    def __init__(self, ranges: Ranges, goto: bool = True) -> None:
        """Raises ValueError for a camera that cannot turn."""
        has_speeds = any(name in ranges for name in SPEEDS[:2])
        self.lopsided = any(
            -ranges[name][0] < SLOWEST_SHARE * ranges[name][1] for name in SPEEDS[:2] if name in ranges
        )
        has_positions = any(name in ranges for name in POSITIONS[:2])
        self.by_position = has_positions and (goto or not has_speeds or self.lopsided)
        if not (self.by_position or has_speeds):
            raise ValueError("it has no pan and tilt controls; for a fixed camera, use `digital`")
        used = [*(POSITIONS if self.by_position else SPEEDS)[:2]]
        used.append(POSITIONS[2] if POSITIONS[2] in ranges else SPEEDS[2])
        self._ranges = {name: ranges[name] for name in used if name in ranges}
        self.stops = {name: 0 for name in SPEEDS if name in ranges}
        zoom_codes = 8 if used[2] == POSITIONS[2] else self._codes(SPEEDS[2])
        self.profile = HeadProfile(
            "uvc",
            self._axis(used[0]),
            self._axis(used[1]),
            lens(70, geometric_zoom(4)) if used[2] in ranges else ((0.0, 70.0),),
            tuple(code / zoom_codes / 2 for code in range(1, zoom_codes + 1)) if used[2] in ranges else (),
            DELAY_S,
            reports_position=self.by_position,
            can_goto=self.by_position,
            travel_in_positions=True,
        )

    def _codes(self, name: str) -> int:
        return min(max(self._ranges.get(name, (0, 1, 1))[1], 1), MAX_CODES)

    def _axis(self, name: str) -> Axis:
        if not self.by_position:
            codes = self._codes(name)
            fastest_dps = 20 if codes == 1 else 40
            return Axis(-90, 90, tuple(fastest_dps * code / codes for code in range(1, codes + 1)), 300, 0.1)
        low_deg, high_deg, step_deg = (units / ARC_SECONDS for units in self._ranges.get(name, (0, 0, 1)))
        # UVC positions do not wrap, even where the travel is a full circle.
        low_deg, high_deg = (clamp(end_deg, (-179, 179)) for end_deg in (low_deg, high_deg))
        return Axis(low_deg, high_deg, even_speeds(0.5, 40, 80), 150, step_deg)

    def _scale(self, name: str) -> Scale:
        low, high, _ = self._ranges[name]
        return Scale((low, high), (0, 1) if name == POSITIONS[2] else (low / ARC_SECONDS, high / ARC_SECONDS))

    def positions(self, pose: HeadPose) -> dict[str, int]:
        """The nearest values that the position controls take."""
        values = {}
        for name, value in zip(POSITIONS, pose, strict=True):
            if name in self._ranges:
                low, high, step = self._ranges[name]
                steps = round((self._scale(name).to_device(value) - low) / step)
                values[name] = low + step * min(steps, (high - low) // step)
        return values

    def speeds(self, speeds: ActiveSpeeds) -> dict[str, int]:
        values = {}
        for name, code in zip(SPEEDS, speeds, strict=True):
            if name in self._ranges:
                low, high, _ = self._ranges[name]
                values[name] = min(max(round(code * max(high, 1) / self._codes(name)), low), high)
        return values

    def pose(self, values: dict[str, int], otherwise: HeadPose) -> HeadPose:
        return HeadPose._make(
            self._scale(name).from_device(values[name]) if name in values and name in self._ranges else value
            for name, value in zip(POSITIONS, otherwise, strict=True)
        )

    def plausible(self, values: dict[str, int]) -> dict[str, int]:
        """Without pan and tilt, which are one control, if either reads far outside its range."""
        for name in values.keys() & POSITIONS[:2]:
            low, high, _ = self._ranges[name]
            if abs(values[name] - (low + high) / 2) > high - low:
                return {name: value for name, value in values.items() if name not in POSITIONS[:2]}
        return values

    def differ(self, first: dict[str, int], second: dict[str, int]) -> bool:
        """By more than rounding explains."""
        return any(
            abs(value - second.get(name, value)) > self._ranges[name][2] for name, value in first.items()
        )
