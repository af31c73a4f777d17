"""A body from the shoulders down. Its origin is the middle of the face, like the head's."""

import math
from functools import lru_cache

import numpy as np

from foveate.sim.art.appearance import PersonAppearance
from foveate.sim.art.canvas import Canvas, mirrored, mix, oval, rgb, rounded, shade
from foveate.sim.picture.sprite import Sprite

SWINGS = 3
"""Drawings from standing to a full stride, for each leg."""

_SHOULDER, _WAIST, _HIP = -0.19, -0.52, -0.7
_ARM_M = 0.05
"""How far a hanging arm stands out from the shoulder."""
_HAIR_TOP_M = {"bun": 0.18, "curly": 0.168}
_CREAM = rgb(0xF2EDE4)


def _draw_leg(canvas: Canvas, appearance: PersonAppearance, hip_x: float, swing: float) -> None:
    floor = -appearance.face_height_m
    knee_x, knee_y = hip_x + 0.13 * swing + 0.02 * abs(swing), (_HIP + floor) / 2
    foot_x = hip_x + 0.22 * swing
    canvas.fill(oval(foot_x, floor + 0.035, 0.075, 0.035), rgb(0x221E1C))
    outline = [
        *((hip_x - 0.09, _HIP + 0.08), (knee_x - 0.066, knee_y), (foot_x - 0.048, floor + 0.06)),
        *((foot_x + 0.048, floor + 0.06), (knee_x + 0.066, knee_y), (hip_x + 0.09, _HIP + 0.08)),
    ]
    canvas.fill(outline, shade(appearance.trousers, 1 if hip_x < 0 else 0.86))


def _draw_arm(canvas: Canvas, appearance: PersonAppearance, side: int, half: float, swing: float) -> None:
    shoulder = np.array([side * (half - 0.035), _SHOULDER - 0.045])
    elbow = np.array([side * (half + 0.008) + 0.04 * swing, -0.49])
    wrist = np.array([side * (half + 0.004) + 0.1 * swing, -0.73])
    skin, sleeve = shade(appearance.skin, 0.92), shade(appearance.top, 0.86)
    canvas.fill(oval(wrist[0], wrist[1] - 0.055, 0.031, 0.058), skin)
    canvas.stroke([elbow, wrist], 0.06, skin)
    if appearance.outfit == "tee":
        canvas.stroke([shoulder, elbow], 0.072, skin)
        canvas.stroke([shoulder, (shoulder + elbow) / 2], 0.096, sleeve)
    else:
        canvas.stroke([shoulder, elbow], 0.094, sleeve)
        canvas.stroke([elbow, wrist + np.array([0, 0.03])], 0.078, sleeve)


def _draw_torso(canvas: Canvas, appearance: PersonAppearance, half: float, front: bool) -> None:
    side = [(0.04, -0.128), (0.07, -0.152), (half, _SHOULDER + 0.005), (half - 0.018, -0.33)]
    side += [(half - 0.045, _WAIST), (half - 0.018, _HIP + 0.02), (half - 0.018, _HIP)]
    canvas.fill(rounded([*side, *mirrored(side)]), appearance.top)
    contrast = _CREAM if sum(appearance.top) < 560 else rgb(0x33415C)
    if appearance.outfit == "striped":
        for y in np.arange(-0.27, _HIP + 0.04, -0.075):
            edge = float(np.interp(-y, [-p[1] for p in side], [p[0] for p in side])) - 0.016
            canvas.stroke(
                rounded([(-edge, y), (0, y - 0.016), (edge, y)], False),
                0.02,
                mix(appearance.top, contrast, 0.8),
            )
    if appearance.outfit == "jacket" and front:
        shirt = [(0.055, -0.145), (0.04, _HIP + 0.005)]
        canvas.fill([*shirt, *mirrored(shirt)], contrast)
        for x in (-1, 1):
            canvas.fill(
                [(x * 0.052, -0.14), (x * 0.105, -0.22), (x * 0.045, -0.42)], shade(appearance.top, 0.72)
            )
    else:
        canvas.fill(oval(0, -0.158, 0.062, 0.04 if front else 0.02), shade(appearance.top, 0.7))


def _shoulder_half_width_m(yaw_deg: float) -> float:
    return 0.15 + 0.06 * abs(math.cos(math.radians(yaw_deg)))


def body_edges_m(appearance: PersonAppearance, yaw_deg: float) -> tuple[float, float, float, float]:
    """The left, right, top and bottom of a whole standing person, hair included."""
    half = _shoulder_half_width_m(yaw_deg) + _ARM_M
    return -half, half, _HAIR_TOP_M.get(appearance.hairdo, 0.143), -appearance.face_height_m


@lru_cache(maxsize=128)
def body_sprite(appearance: PersonAppearance, yaw_deg: int, swing: int, px_per_m: int) -> Sprite:
    """`swing` runs from -SWINGS to SWINGS."""
    canvas = Canvas(-0.42, -appearance.face_height_m - 0.02, 0.42, -0.1, px_per_m)
    cos = math.cos(math.radians(yaw_deg))
    half, stride = _shoulder_half_width_m(yaw_deg), swing / SWINGS
    for side in (1, -1):
        _draw_leg(canvas, appearance, side * (half - 0.11), side * stride * 0.8)
    _draw_arm(canvas, appearance, 1, half, -stride * 0.6)
    _draw_arm(canvas, appearance, -1, half, stride * 0.6)
    _draw_torso(canvas, appearance, half, front=cos > 0)
    x, y = canvas.axes()
    canvas.light((1 - 2.2 * (x + 0.06) ** 2).clip(0.6, 1) * (1.04 + 0.16 * y).clip(0.8, 1))
    return canvas.sprite()
