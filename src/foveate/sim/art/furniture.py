"""What stands in the room and hangs on its walls. On a wall, x runs to the right and y up from the floor."""

import math
from collections.abc import Callable
from random import Random

import numpy as np

from foveate.sim.art.canvas import Colour, mirrored, mix, oval, rectangle, rgb, rounded, shade
from foveate.sim.art.shapes import Surface
from foveate.sim.picture.view import Matrix

CREAM, CHARCOAL, OAK = rgb(0xF3EDE1), rgb(0x2A2F36), rgb(0xC79F6C)
_ACCENTS = tuple(map(rgb, (0xD98F3B, 0x35687A, 0xB5523F, 0xE9DDC3, 0x5F8768, 0x27405E, 0xDDB654, 0x8FB2B5)))
_LEAVES = tuple(map(rgb, (0x2C6340, 0x3C7D4B, 0x529658, 0x24533A, 0x6BA862)))


def _books(wall: Surface, rng: Random, left: float, right: float, y: float) -> None:
    """Their lettering gives a lens at full zoom something to see."""
    while (width := rng.uniform(0.028, 0.055)) < right - left:
        height, colour = rng.uniform(0.21, 0.3), shade(rng.choice(_ACCENTS), rng.uniform(0.8, 1.05))
        wall.box(left, y, width - 0.004, height, colour)
        ink, line = mix(colour, CREAM if sum(colour) < 480 else CHARCOAL, 0.65), y + 0.05
        wall.box(left + 0.003, y + 0.02, width - 0.01, 0.006, ink)
        while (line := line + rng.uniform(0.016, 0.03)) < y + height - 0.04:
            wall.box(left + width / 2 - 0.007, line, 0.009, rng.uniform(0.005, 0.012), ink)
        left += width


def bookcase(wall: Surface, rng: Random, left: float, bays: int) -> None:
    bay, shelf, frame = 0.74, 0.38, rgb(0xE6DFD0)
    wall.box(left - 0.03, 0, bays * bay + 0.06, 0.62 + 5 * shelf + 0.03, frame)
    for x in left + bay * np.arange(bays):
        wall.box(x + 0.02, 0.08, bay - 0.04, 0.48, shade(frame, 0.8))
        wall.box(x + 0.03, 0.09, bay - 0.06, 0.46, shade(frame, 0.96))
        wall.box(x + bay / 2 - 0.06, 0.47, 0.12, 0.014, shade(OAK, 0.7))
        for row in range(5):
            y = 0.62 + row * shelf
            wall.box(x + 0.02, y, bay - 0.04, shelf - 0.035, rgb(0x6C8388))
            wall.box(x + 0.02, y + shelf - 0.085, bay - 0.04, 0.05, rgb(0x586E74))
            gap = rng.choice((0, 0.2, 0.28)) if row != 2 else 0
            _books(wall, rng, x + 0.025, x + bay - 0.02 - gap, y)
            if gap > 0.25:
                plant(wall.fill, rng, x + bay - 0.16, y, 0.29)
            elif gap:
                side = [(0.025, 0.25), (0.015, 0.17), (0.08, 0.1), (0.03, 0)]
                vase = [*mirrored(side), *side]
                wall.fill(rounded(vase) + np.array([x + bay - 0.12, y]), rng.choice(_ACCENTS))


def plant(fill: Callable[[Matrix, Colour], None], rng: Random, x: float, y: float, height: float) -> None:
    def part(outline: Matrix, colour: Colour) -> None:
        fill(outline * height + (x, y), colour)

    for i in range(34):
        rise = 0.36 + 0.52 * i / 34
        lean = (-1) ** i * rng.uniform(0.03, 0.2) * math.sin(math.pi * (0.25 + 0.65 * i / 34))
        colour, turn_deg = rng.choice(_LEAVES), 90 - lean * 330
        bend_x, bend_y = lean / 3, rise - 0.08
        stem = [(-0.004, 0.2), (0.004, 0.2), (bend_x, bend_y), (lean, rise), (bend_x - 0.004, bend_y)]
        part(np.array(stem), _LEAVES[3])
        part(oval(lean, rise, 0.085, 0.036, turn_deg, 18), colour)
        part(oval(lean, rise, 0.07, 0.002, turn_deg, 6), shade(colour, 1.25))
    part(np.array([(-0.085, 0), (0.085, 0), (0.115, 0.22), (-0.115, 0.22)]), CREAM)
    part(np.array([(0.045, 0), (0.085, 0), (0.115, 0.22), (0.065, 0.22)]), shade(CREAM, 0.86))
    part(rectangle(-0.12, 0.2, 0.12, 0.225), shade(CREAM, 0.95))


def window(wall: Surface, rng: Random, left: float, width: float) -> None:
    """A view over a town."""
    bottom, height = 0.85, 1.85
    wall.box(left - 0.06, bottom - 0.06, width + 0.12, height + 0.12, CHARCOAL)
    for i in range(37):
        wall.box(left, bottom + i * 0.05, width, 0.05, mix(rgb(0xFFEBD0), rgb(0x8CC4F0), (i / 36) ** 0.8))
    for tallest, colour in ((1.15, rgb(0xB4C6DA)), (0.8, rgb(0x8BA3BF))):
        x = left
        while x < left + width:
            wide, tall = min(rng.uniform(0.14, 0.3), left + width - x), tallest * rng.uniform(0.45, 1)
            wall.box(x, bottom, wide, tall, shade(colour, rng.uniform(0.92, 1.04)))
            for across in np.arange(x + 0.03, x + wide - 0.03, 0.05):
                for up in np.arange(bottom + 0.2, bottom + tall - 0.06, 0.08):
                    if rng.random() < 0.6:
                        wall.box(across, up, 0.014, 0.03, mix(colour, CREAM, 0.45))
            x += wide + 0.01
    for x in np.arange(left + 0.14, left + width - 0.13, 0.1):
        wall.disc(x, bottom + rng.uniform(0.1, 0.2), 0.13, mix(rng.choice(_LEAVES), CREAM, 0.25))
    for x in np.linspace(left, left + width, 4):
        wall.box(x - 0.018, bottom, 0.036, height, CHARCOAL)
    wall.box(left, bottom + 1.35, width, 0.03, CHARCOAL)
    wall.box(left - 0.12, bottom - 0.06, width + 0.24, 0.11, CREAM)


def painting(wall: Surface, rng: Random, left: float, bottom: float, width: float, height: float) -> None:
    """Hills under a sun."""
    for inset, colour in ((-0.02, OAK), (0, CREAM), (0.06, rgb(0xEBCFA6))):
        wall.box(left + inset, bottom + inset, width - 2 * inset, height - 2 * inset, colour)
    wall.disc(left + width * rng.uniform(0.3, 0.7), bottom + 0.7 * height, 0.12 * height, _ACCENTS[0])
    xs = np.linspace(left + 0.06, left + width - 0.06, 30)
    for level, accent in ((0.55, 7), (0.42, 4), (0.3, 1), (0.19, 5)):
        ys = bottom + height * (level + 0.06 * np.sin(xs * rng.uniform(5, 9) + rng.uniform(0, 6)))
        wall.fill(
            [*zip(xs, ys, strict=True), (xs[-1], bottom + 0.06), (xs[0], bottom + 0.06)], _ACCENTS[accent]
        )


def sofa(wall: Surface, left: float, width: float, colour: Colour) -> None:
    def cushion(x: float, y: float, w: float, h: float, paint: Colour) -> None:
        edge = [(0.06, 0), (w - 0.06, 0), (w, 0), (w, 0.06), (w, h - 0.06), (w, h), (w - 0.06, h), (0.06, h)]
        wall.fill(rounded([*edge, (0, h), (0, h - 0.06), (0, 0.06), (0, 0)]) + np.array([x, y]), paint)

    seat = (width - 0.3) / 3
    for x in (left + 0.1, left + width - 0.15):
        wall.box(x, 0, 0.05, 0.16, CHARCOAL)
    cushion(left + 0.05, 0.14, width - 0.1, 0.62, shade(colour, 0.68))
    for i in range(3):
        cushion(left + 0.155 + i * seat, 0.46, seat - 0.012, 0.42, shade(colour, 0.9))
        cushion(left + 0.155 + i * seat, 0.3, seat - 0.012, 0.16, shade(colour, 1.05))
    cushion(left + 0.2, 0.46, 0.34, 0.31, CREAM)
    cushion(left + width - 0.56, 0.46, 0.34, 0.31, _ACCENTS[5])
    for x in (left, left + width - 0.16):
        cushion(x, 0.14, 0.16, 0.5, colour)


def pendant(plane: Surface, x: float, y: float, ceiling: float) -> None:
    plane.box(x - 0.003, y, 0.006, ceiling - y, CHARCOAL)
    plane.disc(x, y, 0.055, rgb(0xFFF4C8))
    plane.fill(oval(x, y, 0.19, 0.17)[:21], CHARCOAL)
    plane.box(x - 0.19, y - 0.008, 0.38, 0.012, _ACCENTS[6])


def door(wall: Surface, left: float) -> None:
    wall.box(left - 0.07, 0, 1.04, 2.12, CREAM)
    wall.box(left, 0, 0.9, 2.05, OAK)
    for y in (0.15, 1.1):
        wall.box(left + 0.13, y, 0.64, 0.8, shade(OAK, 0.88))
    wall.box(left + 0.04, 1.0, 0.14, 0.025, CHARCOAL)
