"""A head seen from any side: a painted skin wrapped round an egg, with a nose, ears and hair added.

The origin is the middle of the face. A positive yaw turns the face to the picture's right.
"""

import math
from functools import lru_cache

import cv2
import numpy as np

from foveate.sim.art.appearance import PersonAppearance
from foveate.sim.art.canvas import Canvas, mirrored, mix, oval, rectangle, rgb, rounded, shade
from foveate.sim.picture.sprite import Sprite
from foveate.video.frame import Pixels

FACE_SIZE_M = 0.16, 0.205
"""From cheek to cheek, and from the hairline to the chin."""

_RADIUS = 0.08
_CHIN, _CROWN = -0.105, 0.135
_HALF_TURN = math.pi * _RADIUS
_EYE_Y, _NOSE_Y, _MOUTH_Y = 0.024, -0.018, -0.052
_WHITE, _INK = rgb(0xFFF6EC), rgb(0x140C0A)


def _paint_eye(canvas: Canvas, appearance: PersonAppearance, side: int) -> None:
    x, y = side * appearance.eye_gap_m / 2 * 1.03, _EYE_Y
    canvas.glow(x, y + 0.003, 0.023, 0.015, shade(appearance.skin, 0.42), 0.85)
    lid = [(x - 0.015, y - 0.001), (x - 0.007, y + 0.007), (x + 0.007, y + 0.007), (x + 0.015, y - 0.001)]
    white = mix(shade(appearance.skin, 0.9), _WHITE, 0.5)
    canvas.fill(np.vstack([rounded(lid, False), [(x + 0.007, y - 0.005), (x - 0.007, y - 0.005)]]), white)
    canvas.fill(oval(x, y + 0.0005, 0.0066, 0.0062), rgb(0x33200F))
    canvas.fill(oval(x, y + 0.0005, 0.003, 0.003), _INK)
    canvas.stroke(rounded(lid, False), 0.0022, _INK)
    canvas.fill(oval(x - 0.002, y + 0.002, 0.0008, 0.0008), _WHITE)
    brow = [(x - side * 0.016, y + 0.018), (x + side * 0.006, y + 0.024), (x + side * 0.021, y + 0.016)]
    canvas.stroke(rounded(brow, False), 0.0045, mix(appearance.hair, _INK, 0.45))


def _paint_nose_and_mouth(canvas: Canvas, appearance: PersonAppearance) -> None:
    shadow, nostril = shade(appearance.skin, 0.5), shade(appearance.skin, 0.3)
    lips = mix(shade(appearance.skin, 0.66), rgb(0x9A3038), 0.36)
    half = appearance.mouth_width_m / 2
    canvas.glow(0, _NOSE_Y - 0.007, 0.018, 0.006, shadow, 0.9)
    for side in (-1, 1):
        canvas.glow(side * 0.016, _NOSE_Y + 0.004, 0.005, 0.011, shadow, 0.45)
        canvas.fill(oval(side * 0.0095, _NOSE_Y - 0.005, 0.004, 0.0018, side * 12), nostril)
    y = _MOUTH_Y
    smile = [(-half, y + 0.003), (-half / 2, y - 0.002), (half / 2, y - 0.002), (half, y + 0.003)]
    upper = [(-half, y + 0.003), (-0.008, y + 0.007), (0, y + 0.004), (0.008, y + 0.007), (half, y + 0.003)]
    lower = [(half, y + 0.003), (half / 2, y - 0.011), (-half / 2, y - 0.011), (-half, y + 0.003)]
    canvas.glow(0, y - 0.016, 0.022, 0.006, shadow, 0.45)
    canvas.fill(np.vstack([rounded(upper, False), rounded(lower, False)]), lips)
    canvas.stroke(rounded(smile, False), 0.002, shade(lips, 0.35))


def _paint_hair(canvas: Canvas, appearance: PersonAppearance) -> None:
    covers_ears = appearance.hairdo in ("long", "bob")
    nape = -0.2 if covers_ears else -0.055
    temple = (
        [(0.076, 0.05), (0.088, -0.01), (0.1, -0.2)]
        if covers_ears
        else [(0.078, 0.06), (0.1, 0.0), (0.112, 0.0), (0.118, 0.04), (0.148, 0.035), (0.16, nape)]
    )
    side = [*temple, (_HALF_TURN + 0.02, nape)]
    fringe = {
        "parted": [(-0.05, 0.085), (-0.035, 0.106), (0.0, 0.086), (0.05, 0.072)],
        "long": [(-0.04, 0.078), (0, 0.112), (0.04, 0.078)],
        "bob": [(-0.055, 0.074), (0.02, 0.082), (0.04, 0.1), (0.055, 0.08)],
    }.get(appearance.hairdo, [(-0.062, 0.094), (0, 0.09), (0.062, 0.094)])
    hairline = rounded([*mirrored(side), *fringe, *side], False)
    canvas.fill(np.vstack([hairline, [(0.3, 0.2), (-0.3, 0.2)]]), appearance.hair)
    for x in np.linspace(-_HALF_TURN, _HALF_TURN, 40):
        y, length = (0.113, 0.012) if abs(x) < 0.16 else (0.07, 0.05)
        canvas.glow(x, y, 0.003, length, mix(appearance.hair, _WHITE, 0.3), 0.35)


@lru_cache(maxsize=32)
def _skin(appearance: PersonAppearance, px_per_m: int) -> Pixels:
    """The whole head unrolled: x is the way round it from the nose."""
    canvas = Canvas(-_HALF_TURN, _CHIN, _HALF_TURN, _CROWN, px_per_m)
    canvas.fill(rectangle(-1, -1, 1, 1), appearance.skin)
    # Dark skin owes most of its contrast to its sheen.
    sheen = mix(shade(appearance.skin, min(1.45, 255 / appearance.skin[2])), _WHITE, 0.14)
    canvas.glow(0, 0.066, 0.05, 0.022, sheen, 0.8)
    canvas.glow(0, 0.012, 0.009, 0.034, sheen, 0.95)
    canvas.glow(0, -0.082, 0.028, 0.011, sheen, 0.5)
    for side in (-1, 1):
        canvas.glow(side * 0.04, -0.008, 0.022, 0.016, sheen, 0.75)
        canvas.glow(side * 0.052, -0.024, 0.02, 0.016, mix(appearance.skin, rgb(0xD0524A), 0.4), 0.3)
        canvas.fill(oval(side * 0.131, 0.006, 0.014, 0.026), shade(appearance.skin, 0.8))
        canvas.glow(side * 0.129, 0.004, 0.007, 0.014, shade(appearance.skin, 0.45), 0.8)
        _paint_eye(canvas, appearance, side)
    _paint_nose_and_mouth(canvas, appearance)
    _paint_hair(canvas, appearance)
    return canvas.pixels


def _draw_hair_mass(canvas: Canvas, appearance: PersonAppearance, sin: float) -> None:
    back, colour = -0.018 * sin, shade(appearance.hair, 0.8)
    if appearance.hairdo == "curly":
        canvas.fill(oval(back, 0.065, 0.098, 0.09), colour)
        for angle in np.linspace(-0.5, math.pi + 0.5, 15):
            canvas.fill(
                oval(back + 0.09 * math.cos(angle), 0.065 + 0.084 * math.sin(angle), 0.019, 0.019), colour
            )
    elif appearance.hairdo in ("long", "bob"):
        end, half = (-0.16 if appearance.hairdo == "long" else -0.105), 0.106 - 0.03 * abs(sin)
        side = [(0.07, 0.15), (0.102, 0.06), (half, end + 0.03), (half - 0.01, end)]
        outline = [*side, *mirrored(side)]
        canvas.fill(rounded([(x + back * (0.6 if y > 0 else 2.2), y) for x, y in outline]), colour)
    else:
        canvas.fill(oval(back * 0.6, 0.066, 0.085, 0.077), colour)


def _wrap(canvas: Canvas, skin: Pixels, yaw: float) -> None:
    x, y = canvas.axes()
    above, below = (y / (_CROWN - 0.035) - 0.35).clip(0, 1), ((0.035 - y) / (0.035 - _CHIN)).clip(0, 1)
    radius = _RADIUS * np.sqrt((1 - above**2.2) * (1 - below**3.1)) + 1e-6
    jaw = 0.034 * below**2.5 * math.sin(yaw)
    across = ((x - jaw) / radius).astype(np.float32)
    cover = ((1 - np.abs(across)) * (radius / (x[0, 1] - x[0, 0])).astype(np.float32)).clip(0, 1)
    across = across.clip(-1, 1)
    rows, columns = skin.shape[:2]
    round_px = ((np.arcsin(across) - yaw) / (2 * math.pi) + 0.5) % 1 * (columns - 1)
    down_px = np.broadcast_to((_CROWN - y) / (_CROWN - _CHIN) * rows - 0.5, across.shape).astype(np.float32)
    painted = cv2.remap(skin, round_px, down_px, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    light = 0.66 + 0.34 * np.sqrt(1 - across**2) - 0.04 * across - (0.14 * below**6).astype(np.float32)
    lit = cv2.multiply(painted, cv2.merge([light, light, light, np.ones_like(light)]), dtype=cv2.CV_8U)
    canvas.pixels[:] = cv2.blendLinear(lit, canvas.pixels, cover, 1 - cover)


def draw_head(canvas: Canvas, appearance: PersonAppearance, yaw_deg: float, px_per_m: int) -> None:
    yaw = math.radians(yaw_deg)
    sin, cos = math.sin(yaw), math.cos(yaw)
    _draw_hair_mass(canvas, appearance, sin)
    half = [(0.052, -0.15), (0.04, -0.13), (0.04, 0)]
    neck = rounded([*mirrored(half), (0, -0.195), *half])
    canvas.fill(neck - (0.008 * sin, 0), shade(appearance.skin, 0.8))
    canvas.glow(0, -0.105, 0.045, 0.022, shade(appearance.skin, 0.42), 0.8)
    if appearance.hairdo not in ("long", "bob"):
        for side in (-1, 1):
            canvas.fill(oval(side * 0.08 * cos, 0.006, 0.01, 0.024, -side * 10), shade(appearance.skin, 0.78))
    nose = [(0.07, 0.03), (0.082, 0.02), (0.107, _NOSE_Y - 0.003), (0.074, _NOSE_Y - 0.012)]
    canvas.fill(rounded([(x * sin, y) for x, y in nose]), shade(appearance.skin, 0.78))
    _wrap(canvas, _skin(appearance, max(2 * px_per_m, 1024) if px_per_m < 1024 else px_per_m), yaw)
    if appearance.hairdo == "bun":
        canvas.fill(oval(-0.06 * sin, 0.152 - 0.02 * abs(sin), 0.036, 0.03), appearance.hair)
    if cos < -0.3 and appearance.hairdo in ("long", "bob", "curly"):
        _draw_hair_mass(canvas, appearance, sin)
        canvas.glow(-0.02, 0.07, 0.05, 0.05, mix(appearance.hair, _WHITE, 0.2), 0.6)


@lru_cache(maxsize=256)
def head_sprite(appearance: PersonAppearance, yaw_deg: int, px_per_m: int) -> Sprite:
    canvas = Canvas(-0.14, -0.22, 0.14, 0.19, px_per_m)
    draw_head(canvas, appearance, yaw_deg, px_per_m)
    return canvas.sprite()
