"""Things that stand among the people. The origin of each is on the floor, under its middle."""

from functools import lru_cache
from random import Random
from typing import Literal

import numpy as np

from foveate.sim.art import furniture
from foveate.sim.art.appearance import random_appearances
from foveate.sim.art.canvas import Canvas, oval, rectangle, rgb, shade
from foveate.sim.art.face import draw_head
from foveate.sim.picture.sprite import Sprite

Kind = Literal["pillar", "board", "plant", "poster", "portrait"]

POSTER_FACE_HEIGHT_M = 1.65


def _pillar(px_per_m: int) -> Canvas:
    canvas = Canvas(-0.2, 0, 0.2, 3.1, px_per_m)
    canvas.fill(rectangle(-0.15, 0, 0.15, 3.1), rgb(0xDAD6CE))
    for y in (0, 2.98):
        canvas.fill(rectangle(-0.18, y, 0.18, y + 0.12), furniture.CREAM)
    x, _ = canvas.axes()
    canvas.light((1 - 11 * (x + 0.04) ** 2).clip(0.55, 1))
    return canvas


def _board(px_per_m: int) -> Canvas:
    """A whiteboard on legs, with a bar chart."""
    canvas, rng = Canvas(-0.55, 0, 0.55, 2.05, px_per_m), Random(1)
    for x in (-0.45, 0.45):
        canvas.stroke([(x, 0.02), (x, 1)], 0.03, furniture.CHARCOAL)
    canvas.fill(rectangle(-0.5, 0.8, 0.5, 2.0), rgb(0x9AA0A6))
    canvas.fill(rectangle(-0.48, 0.82, 0.48, 1.98), rgb(0xF4F6F7))
    for i, x in enumerate(np.arange(-0.34, 0.36, 0.12)):
        canvas.fill(rectangle(x, 1.0, x + 0.08, 1.1 + 0.08 * i + rng.uniform(0, 0.15)), rgb(0x4C8FB8))
    canvas.stroke([(-0.39, 1.7), (-0.39, 0.98), (0.4, 0.98)], 0.008, furniture.CHARCOAL)
    canvas.stroke(
        [(x, 1.85 + rng.uniform(-0.02, 0.02)) for x in np.arange(-0.38, 0.2, 0.015)], 0.005, rgb(0xB5523F)
    )
    return canvas


def _plant(px_per_m: int) -> Canvas:
    canvas = Canvas(-0.65, 0, 0.65, 2.05, px_per_m)
    furniture.plant(canvas.fill, Random(3), 0, 0, 2.0)
    return canvas


def _portrait(px_per_m: int) -> Canvas:
    """A head and shoulders on an easel, about the face's middle. A person detector may well find it."""
    canvas = Canvas(-0.35, -POSTER_FACE_HEIGHT_M, 0.35, 0.3, px_per_m)
    (appearance,) = random_appearances(Random(5), 1)
    for x in (-0.3, 0.3):
        canvas.stroke([(x, -POSTER_FACE_HEIGHT_M), (x / 4, 0.2)], 0.03, furniture.OAK)
    canvas.fill(rectangle(-0.25, -0.35, 0.25, 0.29), furniture.CREAM)
    canvas.fill(rectangle(-0.23, -0.24, 0.23, 0.27), rgb(0x8FB2B5))
    canvas.fill([(-0.2, -0.24), (-0.18, -0.17), (0, -0.12), (0.18, -0.17), (0.2, -0.24)], appearance.top)
    canvas.fill(rectangle(-0.16, -0.31, 0.16, -0.28), shade(appearance.top, 0.7))
    draw_head(canvas, appearance, 0, px_per_m)
    return canvas


def _poster(px_per_m: int) -> Canvas:
    """The portrait behind a mount that shows only the face, so that only face detectors find it."""
    canvas, window = _portrait(px_per_m), oval(0, 0, 0.089, 0.1155)
    edge = [(0.25, 0), (0.25, -0.35), (-0.25, -0.35), (-0.25, 0.29), (0.25, 0.29), (0.25, 0)]
    canvas.fill(np.vstack([window, window[:1], edge]), rgb(0x27405E))
    for y in (-0.2, -0.25, -0.3):
        canvas.fill(rectangle(-0.18, y, 0.18, y + 0.025), furniture.CREAM)
    return canvas


_DRAWINGS = {"pillar": _pillar, "board": _board, "plant": _plant, "poster": _poster, "portrait": _portrait}


@lru_cache(maxsize=16)
def prop_sprite(kind: Kind, px_per_m: int) -> Sprite:
    sprite = _DRAWINGS[kind](px_per_m).sprite()
    if kind in ("poster", "portrait"):
        sprite.to_plane[1, 2] += POSTER_FACE_HEIGHT_M
    return sprite
