"""Fits the geometry between a fixed camera and a head to points that both have seen.

Levenberg-Marquardt on the head's angles, from several starts. Weak priors settle what the points leave open,
such as the scale, or the floor's place when the cameras stand together.
"""

from collections.abc import Callable, Sequence
from itertools import product
from math import atan2, cos, degrees, exp, hypot, radians, sin
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from foveate.control.cueing.geometry import Figure, PairGeometry, Point, RoomPoint, Stature
from foveate.control.cueing.pairing import Pairing
from foveate.errors import UsageError
from foveate.geometry.view import wrap_deg

LEAST_CLICKS, LEAST_WALK_POINTS = 6, 20
WORST_CLICK_DEG, WORST_WALK_DEG = 1.0, 3.0
"""A medium shot at 6 m is 10° high."""
LEAST_SPREAD = 0.05
"""The points' standard deviation across their longest axis, as a share of their distance."""

_CLICK_SIGMA_DEG, _WALK_SIGMA_DEG, _HEIGHT_SIGMA_M = 0.2, 0.7, 0.05
_OUTLIER_SIGMAS = 2.5
_START_POINTS, _START_STEPS, _STEPS = 12, 20, 60

_Vector = NDArray[np.float64]
# x, y, z, log height, yaw, pitch, roll, log focal, distortion, the two leans, the video delay
_PRIOR = np.array([0, 0, 0, 0.95, 0, -20, 0, 0.1, -0.05, 0, 0, 0.2])
_PRIOR_SIGMA = np.array([20, 3, 20, 0.5, 1e6, 40, 8, 0.7, 0.1, 0.02, 0.02, 0.15])


class Correspondence(NamedTuple):
    """One thing as both cameras saw it."""

    seen: Figure | Point
    """By the fixed camera: a person, or a spot on the floor."""
    direction: tuple[float, float]
    """In which the head saw that face or spot, when the fixed camera's frame arrived."""
    pan_dps: float = 0.0


def fit_clicks(matches: Sequence[Correspondence], shape: float, *, inverted: bool) -> Pairing:
    """Raises UsageError for points that fix no pairing."""
    if len(matches) < LEAST_CLICKS:
        raise UsageError(f"pairing needs {LEAST_CLICKS} pairs of points, and has {len(matches)}.")
    problem = _Problem(matches, shape, inverted, robust=False)
    values = problem.solve()
    errors = problem.errors_deg(values)
    if errors.max() > WORST_CLICK_DEG:
        raise UsageError(
            f"the points do not fit together: pair {errors.argmax() + 1} is {errors.max():.1f}° off, and "
            f"{WORST_CLICK_DEG:g}° is allowed. Each pair must mark the same spot, on one flat floor."
        )
    return problem.pairing(values, "clicks", errors.max(), "Mark spots near and far, left and right.")


def fit_walk(matches: Sequence[Correspondence], shape: float, *, inverted: bool) -> Pairing:
    """Raises UsageError for a walk that fixes no pairing."""
    if len(matches) < LEAST_WALK_POINTS:
        raise UsageError(
            f"both cameras saw the walker at only {len(matches)} places, and pairing needs "
            f"{LEAST_WALK_POINTS}. Walk alone, where both can see you, and for longer."
        )
    problem = _Problem(matches, shape, inverted, robust=True)
    values = problem.solve()
    place = problem.geometry(values)
    checked = [
        each._replace(seen=place.checked(each.seen, Stature())) if isinstance(each.seen, Figure) else each
        for each in matches
    ]
    problem = problem._replace(matches=checked)
    values = problem.refine(values, _STEPS)[1]
    if (error_deg := float(np.quantile(problem.errors_deg(values), 0.8))) > WORST_WALK_DEG:
        raise UsageError(
            f"the two cameras' views of the walk do not fit together: they are {error_deg:.1f}° apart, and "
            f"{WORST_WALK_DEG:g}° is allowed. Walk alone on one flat floor, after `foveate calibrate`."
        )
    return problem.pairing(values, "walk", error_deg, "Walk near and far, left and right.")


class _Problem(NamedTuple):
    matches: Sequence[Correspondence]
    shape: float
    inverted: bool
    robust: bool
    """A walk has outliers, which get Cauchy's loss. A wrong click is for the user to mend."""

    def geometry(self, values: _Vector) -> PairGeometry:
        x, y, z, height, yaw, pitch, roll, focal, distortion, lean_x, lean_z, _ = values.tolist()
        height, focal = (exp(min(max(value, -5), 5)) for value in (height, focal))
        lens = focal, distortion
        return PairGeometry(
            x, y, z, height, yaw, pitch, roll, *lens, lean_x, lean_z, self.shape, self.inverted
        )

    def solve(self) -> _Vector:
        few = self._replace(matches=self.matches[:: max(len(self.matches) // _START_POINTS, 1)])
        starts = (few.start(*each) for each in product((0, 90, -90, 180), (-15, -45)))
        best = min((few.refine(start, _START_STEPS) for start in starts), key=lambda result: result[0])
        return self.refine(best[1], _STEPS)[1]

    def start(self, turn_deg: float, pitch_deg: float) -> _Vector:
        """Both cameras look at the points' middle from the same distance, `turn_deg` apart."""
        pans = np.radians([match.direction[0] for match in self.matches]) * (-1 if self.inverted else 1)
        bearing = atan2(np.sin(pans).sum(), np.cos(pans).sum())
        values = _PRIOR.copy()
        values[4:6] = degrees(bearing) + turn_deg, pitch_deg
        x, _, z = np.median(self.points(self.geometry(values)), axis=0)
        values[0], values[2] = hypot(x, z) * sin(bearing) - x, hypot(x, z) * cos(bearing) - z
        return values

    def refine(self, values: _Vector, steps: int) -> tuple[float, _Vector]:
        return _least_squares(self.residuals, values, steps)

    def points(self, place: PairGeometry) -> list[RoomPoint]:
        return [_locate(place, match)[0] for match in self.matches]

    def misses(self, values: _Vector) -> _Vector:
        """For each match: in pan and tilt degrees, and in the metres of the face's height."""
        place, delay_s, rows = self.geometry(values), float(values[-1]), []
        for match in self.matches:
            point, height_error_m = _locate(place, match)
            (pan, tilt), (seen_pan, seen_tilt) = place.direction(point), match.direction
            across = wrap_deg(pan + match.pan_dps * delay_s - seen_pan) * cos(radians(seen_tilt))
            rows.append((across, tilt - seen_tilt, height_error_m))
        return np.array(rows)

    def errors_deg(self, values: _Vector) -> _Vector:
        errors: _Vector = np.hypot(*self.misses(values)[:, :2].T)
        return errors

    def residuals(self, values: _Vector) -> _Vector:
        sigma_deg = _WALK_SIGMA_DEG if self.robust else _CLICK_SIGMA_DEG
        scaled = self.misses(values) / (sigma_deg, sigma_deg, _HEIGHT_SIGMA_M)
        if self.robust:
            scaled = np.sign(scaled) * _OUTLIER_SIGMAS * np.sqrt(np.log1p((scaled / _OUTLIER_SIGMAS) ** 2))
        return np.concatenate((scaled.ravel(), (values - _PRIOR) / _PRIOR_SIGMA))

    def pairing(
        self, values: _Vector, method: Literal["walk", "clicks"], error_deg: float, advice: str
    ) -> Pairing:
        place = self.geometry(values)
        fitting = self.errors_deg(values) <= error_deg
        floor = np.array(self.points(place))[fitting][:, ::2] - (place.x_m, place.z_m)
        spread = np.linalg.svd(floor - floor.mean(0), compute_uv=False)[-1] / len(floor) ** 0.5
        if spread < LEAST_SPREAD * np.median(np.hypot(*floor.T)):
            raise UsageError(
                f"the points lie along one line or in one spot, which fixes no pairing. {advice}"
            )
        across = [
            each.seen.face[0] if isinstance(each.seen, Figure) else each.seen[0] for each in self.matches
        ]
        return Pairing(
            geometry=replace(place, yaw_deg=wrap_deg(place.yaw_deg)),
            video_delay_s=min(max(float(values[-1]), 0.0), 3.0),
            method=method,
            points=len(self.matches),
            error_deg=float(error_deg),
            coverage=min(max(across) - min(across), 1.0),
        )


def _locate(place: PairGeometry, match: Correspondence) -> tuple[RoomPoint, float]:
    """The point, and by how much a walker's face is above the usual height."""
    if not isinstance(match.seen, Figure):
        return place.on_floor(match.seen), 0.0
    point, stature = place.locate(match.seen, usual := Stature())
    return point, stature.face_height_m - usual.face_height_m


def _least_squares(
    residuals: Callable[[_Vector], _Vector], values: _Vector, steps: int
) -> tuple[float, _Vector]:
    """The least sum of squares that was found, and its values."""
    present, damping, nudge = residuals(values), 1e-2, 1e-5
    for _ in range(steps):
        jacobian = np.array([residuals(values + step) - present for step in nudge * np.eye(len(values))]).T
        jacobian /= nudge
        normal, gradient, cost = jacobian.T @ jacobian, jacobian.T @ present, present @ present
        while damping < 1e6:
            trial = values - np.linalg.solve(normal + damping * np.diag(np.diag(normal)), gradient)
            if (result := residuals(trial)) @ result < cost:
                values, present, damping = trial, result, damping / 10
                break
            damping *= 5
        if cost - present @ present <= 1e-4 * cost:
            break
    return float(present @ present), values
