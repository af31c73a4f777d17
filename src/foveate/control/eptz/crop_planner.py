"""Plans the crop through a whole file, knowing where everyone is going to be.

Each shot is planned by itself: first the crop's size, and then its place down and across. The crop of a frame
is a weighted mean of three neighbouring points, so it holds whatever all three of them hold.
"""

from collections.abc import Iterator
from math import inf, radians

import numpy as np
from msgspec.structs import replace

from foveate.bus.messages import Tracks
from foveate.control.composition import Outline
from foveate.control.eptz.axis_plan import FORBIDDEN, STEP_S, AxisStyle, plan_axis
from foveate.control.eptz.loop import FACE_SIZE
from foveate.control.eptz.path_solver import RangeCost, Series
from foveate.control.eptz.shot_log import BYSTANDER_STEP_S, ShotLog, Table
from foveate.control.settings import ControlSettings
from foveate.geometry.box import Box
from foveate.geometry.view import field_of_view_deg, half_width
from foveate.ptz.drivers.digital.driver import MAX_MAGNIFICATION, VIEW_DEG

_PAN = {"smooth": AxisStyle(0.07, 0.2, 0.04, 0.7), "tight": AxisStyle(0.02, 0.06, 0.01, 0.3)}
_ZOOM = {"smooth": AxisStyle(0.2, 0.45, 0.12, 0.8), "tight": AxisStyle(0.1, 0.3, 0.05, 0.5)}
"""On the logarithm of the crop's size."""
MARGIN = 0.03
"""The share of the crop that is kept clear beyond a head, where the picture has room for that."""
LEAD_S = 2.0
"""The time that the crop is given to get to someone new."""
LEAST_WIDE_S = 4.0
"""The crop does not widen to an empty picture for less than this."""
MAX_FRAME_GAP_S = 2.0
"""A longer pause in the recording ends a shot."""
_SEEN_S = 0.25
"""A point this near a frame that shows the subject knows where the subject is."""
_SLICED_S, _BYSTANDER_WEIGHT = 1.5, 5.0
"""If the crop's side would run through someone else's head for this long, it is moved past them."""
_MARGIN_WEIGHT = 30.0


class CropPlanner:
    """Add every frame's tracks, and then iterate for every frame's crop, in the source's pixels."""

    def __init__(self, settings: ControlSettings, shape: float) -> None:
        """`shape` is the crop's height over its width, as it is shown."""
        self._settings = settings if settings.zooms else replace(settings, face_size=FACE_SIZE)
        self._shape = shape
        self._shots: list[ShotLog] = []

    def add(self, tracks: Tracks, *, cut: bool = False) -> None:
        """`cut` says that this frame begins another shot."""
        shot = self._shots[-1] if self._shots else None
        if (
            shot is None
            or cut
            or (shot.view.width, shot.view.height) != (tracks.width, tracks.height)
            or tracks.t_ns / 1e9 - shot.start_s - shot.times_s[-1] > MAX_FRAME_GAP_S
        ):
            self._shots.append(shot := ShotLog(tracks, self._shape))
        shot.add(tracks)

    def __iter__(self) -> Iterator[Box]:
        for shot in self._shots:
            x, y, height = (_at(points, np.array(shot.times_s)) for points in self._points(shot))
            height = np.minimum(height, shot.tallest)
            width, aspect = height / shot.shape, shot.view.pixel_aspect
            left = np.maximum(np.minimum(x - width / 2, shot.width - width), 0)
            top = np.maximum(np.minimum(y - height / 2, shot.height - height), 0)
            for crop in np.column_stack([left / aspect, top, width / aspect, height]):
                yield Box(*crop.tolist())

    def _points(self, shot: ShotLog) -> list[Series]:
        """The crop's centre and height, every STEP_S from one step before the shot."""
        times_s = STEP_S * np.arange(-1, round(shot.times_s[-1] / STEP_S) + 3, dtype=np.float64)
        if not len(subjects := shot.subjects):
            return [np.full(len(times_s), value) for value in (shot.width / 2, shot.height / 2, shot.tallest)]
        plan = _ShotPlan(shot, _without_handovers(subjects), times_s, self._settings)
        height = plan.height()
        y = plan.down(height)
        return [plan.across(y, height), y, height]


class _ShotPlan:
    def __init__(self, shot: ShotLog, seen: Table, times_s: Series, settings: ControlSettings) -> None:
        self._shot, self._times_s, self._settings = shot, times_s, settings
        seen_s = seen["time_s"]
        self._nearest = seen[np.searchsorted((seen_s[1:] + seen_s[:-1]) / 2, times_s)]
        self._known = 1.0 * (np.abs(self._nearest["time_s"] - times_s) <= _SEEN_S)
        self._empty = _empty(seen_s, times_s, settings.widen_after_s or inf)
        self._outlines = [Outline(*row) for row in self._nearest[list(Outline._fields)].tolist()]
        self._focal = abs(shot.view.focal_px[1])
        self._heads = {
            edge: sign * _least(len(times_s), seen_s, sign * seen[edge], 1)
            for edge, sign in (("left", 1), ("top", 1), ("right", -1), ("bottom", -1))
        }

    def height(self) -> Series:
        shot, settings, heads = self._shot, self._settings, self._heads
        least = shot.tallest / (settings.fixed_zoom or settings.max_zoom or MAX_MAGNIFICATION)
        halves = [
            max(each.shot_half_width(settings, shot.shape) or 0, each.least_half_width(shot.shape, 0, 0))
            for each in self._outlines
        ]
        wanted = np.multiply(halves, 0 if settings.fixed_zoom else 2 * self._focal * shot.shape)
        needed = np.maximum((heads["right"] - heads["left"]) * shot.shape, heads["bottom"] - heads["top"])
        if settings.pan_only:
            needed = np.maximum(needed, heads["bottom"].max() - heads["top"].min())
        needed = np.log(np.clip(needed / (1 - 2 * MARGIN), least, shot.tallest))
        wanted = np.log(np.where(self._empty, shot.tallest, np.clip(wanted, least, shot.tallest)))
        limits = [
            RangeCost(0, FORBIDDEN, needed, np.log(shot.tallest)),
            RangeCost(0, _MARGIN_WEIGHT * self._empty, np.log(shot.tallest), inf),
        ]
        known = np.maximum(self._known, self._empty)
        return np.exp(plan_axis(wanted, known, np.ones_like(wanted), limits, _ZOOM[settings.style]))

    def down(self, height: Series) -> Series:
        shape, settings = self._shot.shape, self._settings
        rises = [
            outline.placement(settings, field_of_view_deg(half), shape, bool(group)).rise_deg
            for outline, half, group in zip(
                self._outlines,
                (height / shape / 2 / self._focal).tolist(),
                self._nearest["group"],
                strict=True,
            )
        ]
        wanted = self._nearest["y"] + self._focal * np.radians(rises)
        if settings.pan_only:
            wanted[:] = np.median(wanted)
        travel = settings.tilt_limits and (-settings.tilt_limits[1], -settings.tilt_limits[0])
        heads = self._heads["top"], self._heads["bottom"]
        still = [RangeCost(1, _MARGIN_WEIGHT)] * settings.pan_only
        return self._place(wanted, height, self._shot.height, heads, travel, still)

    def across(self, y: Series, height: Series) -> Series:
        width, heads = height / self._shot.shape, (self._heads["left"], self._heads["right"])
        axis = self._nearest["x"], width, self._shot.width, heads, self._settings.pan_limits
        x = self._place(*axis, [])
        clear = self._clear_of_bystanders(x, y, height)
        return self._place(*axis, [clear]) if clear else x

    def _place(
        self,
        wanted: Series,
        side: Series,
        picture: float,
        heads: tuple[Series, Series],
        travel_deg: tuple[float, float] | None,
        limits: list[RangeCost],
    ) -> Series:
        """The crop's centre on one axis, given its `side` and the `picture`'s."""
        (first, last), focal = heads, self._shot.width / 2 / half_width(VIEW_DEG)
        low, high = side / 2, picture - side / 2
        if travel_deg:
            ends = picture / 2 + focal * np.tan(np.radians(np.clip(travel_deg, -80, 80)))
            low, high = np.clip(ends[0], low, high), np.clip(ends[1], low, high)
        limits = [*limits, RangeCost(0, FORBIDDEN, low, high)]
        for weight, reach in (FORBIDDEN, side / 2), (_MARGIN_WEIGHT, side * (0.5 - MARGIN)):
            limits.append(
                RangeCost(0, weight, np.minimum(last - reach, high), np.maximum(first + reach, low))
            )
        if speed_dps := self._settings.max_speed_dps:
            step = focal * radians(speed_dps) * STEP_S
            limits.append(RangeCost(1, 10 * FORBIDDEN, -step, step))
        wanted = np.clip(np.where(self._empty, picture / 2, wanted), low, high)
        return plan_axis(wanted, self._known, side, limits, _PAN[self._settings.style])

    def _clear_of_bystanders(self, x: Series, y: Series, height: Series) -> RangeCost | None:
        """Limits that take each head on a side of this crop wholly in or out, whichever is nearer."""
        others, count = self._shot.bystanders, len(x)
        x, y, height = (_at(points, others["time_s"]) for points in (x, y, height))
        half, level = height / self._shot.shape / 2, np.abs(others["top"] - y + height / 20) < height / 2
        low, high = np.full(count, -inf), np.full(count, inf)
        people = np.unique(others["id"], return_inverse=True)[1]
        for reach in -half, half:
            to_left, to_right = others["left"] - x - reach, others["right"] - x - reach
            sliced = level & (to_left < 0) & (to_right > 0)
            lasting = (np.bincount(people, sliced) * BYSTANDER_STEP_S >= _SLICED_S)[people]
            rightwards = (np.bincount(people, sliced * (to_left + to_right)) < 0)[people]
            near = lasting & level & (to_left < half / 4) & (to_right > -half / 4)
            spread, rows = round(BYSTANDER_STEP_S / STEP_S / 2), near & rightwards
            low = np.maximum(low, -_least(count, others["time_s"][rows], -(x + to_right)[rows], spread))
            rows = near & ~rightwards
            high = np.minimum(high, _least(count, others["time_s"][rows], (x + to_left)[rows], spread))
        return RangeCost(0, _BYSTANDER_WEIGHT, low, high) if np.isfinite([low, high]).any() else None


def _at(points: Series, times_s: Series) -> Series:
    """The quadratic B-spline with these control points."""
    nearest = np.rint(times_s / STEP_S).astype(int)
    part = times_s / STEP_S - nearest
    before, middle, after = (points[nearest + step] for step in range(3))
    return np.asarray(
        middle + (before - middle) * (0.5 - part) ** 2 / 2 + (after - middle) * (0.5 + part) ** 2 / 2
    )


def _least(count: int, times_s: Series, values: Series, spread: int) -> Series:
    """For each point, the least of the values within `spread` steps of it, or infinity."""
    least, nearest = np.full(count, inf), np.rint(times_s / STEP_S).astype(int) + 1
    for step in range(-spread, spread + 1):
        np.minimum.at(least, np.clip(nearest + step, 0, count - 1), values)
    return least


def _without_handovers(seen: Table) -> Table:
    """Leaves out the LEAD_S before the subject becomes someone elsewhere, so that the crop can go there."""
    jumps = np.zeros(len(seen) - 1, bool)
    for first, last in ("left", "right"), ("top", "bottom"):
        steps = np.diff(seen[first]), np.diff(seen[last])
        both = np.minimum(*np.abs(steps)) * (
            steps[0] * steps[1] > 0
        )  # Someone who joins moves one edge only.
        jumps |= both > np.minimum(seen["right"] - seen["left"], seen["bottom"] - seen["top"])[1:]
    times_s = seen["time_s"]
    handovers_s = np.append(times_s[1:][jumps & (seen["changed"][1:] > 0)], inf)
    return seen.compress(handovers_s[np.searchsorted(handovers_s, times_s, "right")] - times_s > LEAD_S)


def _empty(seen_s: Series, times_s: Series, widen_after_s: float) -> Series:
    """1 where the subject has been gone for long enough, and stays away for long enough, to show it all."""
    later = np.searchsorted(seen_s, times_s)
    from_s = np.append(times_s[0], seen_s + widen_after_s)[later]
    until_s = np.append(seen_s - LEAD_S, times_s[-1])[later]
    worth = (until_s - from_s >= LEAST_WIDE_S) & (widen_after_s < inf)
    return np.asarray(1.0 * (worth & (from_s <= times_s) & (times_s <= until_s)))
