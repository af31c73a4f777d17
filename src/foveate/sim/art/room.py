"""The drawn room: a studio with a bookcase, windows and a sofa, and the light that falls in it."""

from functools import cache
from random import Random

import cv2
import numpy as np

from foveate.sim.art import furniture
from foveate.sim.art.canvas import Colour, mix, oval, rgb, shade
from foveate.sim.art.shapes import Shapes, Surface
from foveate.sim.picture.view import Matrix, Projection
from foveate.sim.placement import BACK_M, CAMERA_HEIGHT_M, CEILING_M, FRONT_M, SIDE_M
from foveate.video.frame import Pixels

_PIECE_M = 0.5
_PLASTER, _TEAL = rgb(0xE9E3D6), rgb(0x3F7480)
_LOW = np.array([-SIDE_M, -CAMERA_HEIGHT_M, -BACK_M])
_HIGH = np.array([SIDE_M, CEILING_M - CAMERA_HEIGHT_M, FRONT_M])
_POOLS = (
    ((-2.4, 0.2, 6.3), 1.5, 0.12),
    ((-2.2, -1.5, 5.0), 1.3, 0.22),
    ((1.9, 0.6, 6.5), 0.8, 0.26),
    ((3.1, 0.6, 6.5), 0.8, 0.26),
    ((-5.0, 0.2, 3.0), 2.0, 0.12),
    ((2.5, -1.5, 6.1), 0.9, -0.3),
)
"""Pools of light and of shadow: where, how wide, how strong."""


def _paint(wall: Surface, left: float, right: float, colour: Colour) -> None:
    for x in np.arange(left, right, _PIECE_M):
        width = min(_PIECE_M + 0.01, right - x)
        wall.box(x, 0, width, CEILING_M, colour)
        wall.box(x, 0, width, 0.11, furniture.CREAM)


def _bricks(wall: Surface, rng: Random, left: float, right: float) -> None:
    """Whitewashed. No two are alike, so that a shifted picture matches in one place only."""
    _paint(wall, left, right, shade(_PLASTER, 0.88))
    for y in np.arange(0.12, CEILING_M - 0.08, 0.09):
        x = left
        while x < right:
            length = min(rng.uniform(0.18, 0.32), right - x)
            colour = mix(_PLASTER, rgb(0xD2B7A2), rng.random() ** 3 * 0.8)
            wall.box(x, y, length - 0.014, 0.074, shade(colour, rng.uniform(0.97, 1.03)))
            x += length


def _floor_and_ceiling(polygons: list[tuple[Matrix, Colour]], rng: Random) -> None:
    floor = Surface(polygons, (0, -CAMERA_HEIGHT_M, 0), (1, 0, 0), (0, 0, 1))
    for x in np.arange(-SIDE_M, SIDE_M, 0.2):
        for z in np.arange(-BACK_M - rng.random(), FRONT_M, 1.0):
            floor.box(x, z, 0.2, 1.0, shade(rgb(0xBE9C74), rng.uniform(0.88, 1.08)))
    for radius, colour in ((1.3, rgb(0xDDD5C4)), (1.16, _TEAL), (1.1, rgb(0xDDD5C4))):
        floor.fill(oval(2.3, 5.0, radius, radius * 0.7), colour)
    ceiling = floor._replace(origin=(0, _HIGH[1], 0))
    for x in np.arange(-SIDE_M, SIDE_M):
        for z in np.arange(-BACK_M, FRONT_M):
            ceiling.box(x, z, 1.01, 1.01, furniture.CREAM)
            ceiling.box(x + 0.43, z, 0.14, 1.01, shade(furniture.OAK, 0.85))


@cache
def _shapes() -> Shapes:
    rng = Random(7)
    polygons: list[tuple[Matrix, Colour]] = []
    _floor_and_ceiling(polygons, rng)
    front = Surface(polygons, (0, -CAMERA_HEIGHT_M, FRONT_M), (1, 0, 0), (0, 1, 0))
    back = Surface(polygons, (0, -CAMERA_HEIGHT_M, -BACK_M), (-1, 0, 0), (0, 1, 0))
    left = Surface(polygons, (-SIDE_M, -CAMERA_HEIGHT_M, 0), (0, 0, 1), (0, 1, 0))
    right = Surface(polygons, (SIDE_M, -CAMERA_HEIGHT_M, 0), (0, 0, -1), (0, 1, 0))
    _bricks(front, rng, -SIDE_M, 0)
    _paint(front, 0, SIDE_M, _TEAL)
    _bricks(left, rng, -BACK_M, FRONT_M)
    _paint(right, -FRONT_M, BACK_M, _PLASTER)
    _bricks(back, rng, -SIDE_M, SIDE_M)
    furniture.window(front, rng, -3.7, 2.1)
    furniture.window(left, rng, 2.4, 2.4)
    furniture.window(left, rng, -1.6, 2.4)
    furniture.bookcase(front, rng, -1.11, 3)
    furniture.bookcase(right, rng, -1.6, 3)
    furniture.door(right, -5.6)
    furniture.door(back, -0.45)
    furniture.painting(front, rng, 1.6, 1.25, 1.05, 0.85)
    furniture.painting(front, rng, 2.85, 1.25, 0.65, 0.85)
    furniture.painting(right, rng, -3.9, 1.1, 1.5, 1.0)
    furniture.painting(right, rng, 1.4, 1.1, 1.0, 1.2)
    furniture.sofa(front.forward(0.6), 1.35, 2.0, rgb(0xD9A441))
    furniture.sofa(right.forward(0.6), -3.7, 1.8, rgb(0x5F8768))
    for x, height in ((-4.1, 1.9), (-1.4, 1.2), (3.9, 2.0)):
        furniture.plant(front.forward(0.6).fill, rng, x, 0, height)
    for x in (1.75, 2.85):
        furniture.pendant(front.forward(0.5), x, 2.45, CEILING_M)
    return Shapes(polygons)


def _light(view: Projection) -> Matrix:
    """The brightness where each ray of a coarse grid meets the room: corners are dim."""
    rays = np.moveaxis(view.rays(96, 64), 0, -1)
    reach = np.abs(np.where(rays > 0, _HIGH, _LOW) - view.origin_m) / np.maximum(np.abs(rays), 1e-9)
    points = rays * reach.min(-1, keepdims=True) + view.origin_m
    to_corner = np.sort(np.minimum(points - _LOW, _HIGH - points))[..., 1]
    gain: Matrix = 0.96 - 0.2 * np.exp(-to_corner / 0.4)
    for place, radius, strength in _POOLS:
        gain += strength * np.exp(-((points - place) ** 2).sum(-1) / radius**2)
    return gain


def paint_room(view: Projection) -> Pixels:
    """The empty room in BGR."""
    image = np.full((view.height, view.width, 3), 200, np.uint8)
    _shapes().paint(image, view)
    light = cv2.resize((_light(view) * 200).astype(np.uint8), (view.width, view.height))
    cv2.multiply(image, cv2.cvtColor(light, cv2.COLOR_GRAY2BGR), dst=image, scale=1 / 200)
    return image
