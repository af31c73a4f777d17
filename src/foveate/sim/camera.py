"""Renders the virtual camera's frames, and gives the ground truth of what they show."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from foveate.geometry.box import Box
from foveate.geometry.view import focal_px
from foveate.sim.art.body import SWINGS, body_sprite
from foveate.sim.art.face import FACE_SIZE_M, head_sprite
from foveate.sim.art.props import prop_sprite
from foveate.sim.art.room import CAMERA_HEIGHT_M
from foveate.sim.backdrops import split_i420
from foveate.sim.optics import Aim, Optics
from foveate.sim.picture.sprite import Sprite, for_chroma, motion_blur
from foveate.sim.picture.view import Projection, upright_plane
from foveate.sim.scene import Scene
from foveate.video.frame import Frame

_SPRITE_HALF_WIDTH_M = 0.65
"""No sprite reaches further to either side of its middle."""
_YAW_STEP_DEG = 10
_FINEST_HEAD_PX_PER_M, _FINEST_BODY_PX_PER_M = 2048, 1024
_NIGHT_GAIN, _NIGHT_NOISE = 0.7, 3
_NOISE_OFFSETS = 1 << 16
_FACE_GRID = np.mgrid[-0.4:0.4:5j, -0.4:0.4:5j].reshape(2, -1) * np.array(FACE_SIZE_M)[:, None]
_FACE_EDGES = np.array([[-0.5, 0.5, 0, 0], [0, 0, 0.5, -0.5], [1, 1, 1, 1]]) * [*zip((*FACE_SIZE_M, 1))]


class Truth(NamedTuple):
    """One person at one moment. The product under test never sees this."""

    pan_deg: float
    tilt_deg: float
    """With `pan_deg`, the head's pose that puts the face in the middle of the picture."""
    box: Box | None
    """The face, or None if its middle is outside the picture."""
    visible: float
    """The share of the face that nothing stands in front of."""
    yaw_deg: float
    """0 faces the camera, ±90 is a profile and ±180 the back of the head."""


class _Billboard(NamedTuple):
    """A sprite that stands upright and faces the camera."""

    sprite: Sprite
    pan_deg: float
    pan_dps: float
    distance_m: float
    height_m: float


def _sprite_resolution(needed_px_per_m: float, finest: int = _FINEST_BODY_PX_PER_M) -> int:
    """A power of two, so that a few cached drawings serve every zoom."""
    return min(1 << max(math.ceil(math.log2(needed_px_per_m * 0.85)), 6), finest)


class SimulatedCamera:
    """The same scene, optics, seed, time and aim always give the same pixels."""

    def __init__(self, scene: Scene, optics: Optics | None = None, seed: int = 0) -> None:
        self.scene, self.optics = scene, optics or Optics()
        self.people_hidden = False
        self._sign = -1 if self.optics.upside_down else 1
        sigma = self.optics.noise * (_NIGHT_NOISE if self.optics.night else 1)
        count = self.optics.width * self.optics.height + _NOISE_OFFSETS
        self._noise = np.random.default_rng(seed).normal(128.5, sigma, count).clip(0, 255).astype(np.uint8)

    def _view(self, aim: Aim) -> Projection:
        width, height = self.optics.width, self.optics.height
        pan_deg, tilt_deg = self._sign * aim.pan_deg, self._sign * aim.tilt_deg
        return Projection(pan_deg, tilt_deg, focal_px(aim.view_deg, width), width, height)

    def _billboards(self, t_s: float, view: Projection) -> Iterator[_Billboard]:
        reach_deg = math.degrees(math.atan(math.hypot(view.width, view.height) / 2 / view.focal_px))

        def near_view(pan_deg: float, distance_m: float) -> bool:
            half_width_deg = math.degrees(_SPRITE_HALF_WIDTH_M / distance_m)
            aside_deg = abs(math.remainder(pan_deg - view.pan_deg, 360)) - half_width_deg
            return aside_deg * math.cos(math.radians(view.tilt_deg)) < reach_deg

        for appearance, route in () if self.people_hidden else self.scene.people:
            pan_deg, pan_dps, distance_m, yaw_deg, swing = route.at(t_s)
            if near_view(pan_deg, distance_m):
                needed, height_m = view.focal_px / distance_m, appearance.face_height_m - CAMERA_HEIGHT_M
                body_yaw_deg = round(abs(yaw_deg) / 60) * 60
                head_yaw_deg = round(yaw_deg / _YAW_STEP_DEG) * _YAW_STEP_DEG
                body = body_sprite(
                    appearance, body_yaw_deg, round(swing * SWINGS), _sprite_resolution(needed)
                )
                head = head_sprite(
                    appearance, head_yaw_deg, _sprite_resolution(needed, _FINEST_HEAD_PX_PER_M)
                )
                yield from (_Billboard(part, pan_deg, pan_dps, distance_m, height_m) for part in (body, head))
        for kind, pan_deg, distance_m in self.scene.props:
            if near_view(pan_deg, distance_m):
                sprite = prop_sprite(kind, _sprite_resolution(view.focal_px / distance_m))
                yield _Billboard(sprite, pan_deg, 0, distance_m, -CAMERA_HEIGHT_M)

    def shoot(self, t_s: float, aim: Aim) -> Frame:
        """The frame whose exposure has its middle at `t_s`."""
        optics, view = self.optics, self._view(aim)
        planes = luma, u, v = split_i420(np.empty((optics.height * 3 // 2, optics.width), np.uint8))
        projection, plate = view.projection(), self.scene.backdrop(view, t_s)
        px_per_dps = math.radians(view.focal_px) * optics.exposure_s
        pan_dps, down_px = self._sign * aim.pan_dps, aim.tilt_dps * px_per_dps
        warp = projection @ plate.to_room
        chroma_warp = for_chroma(warp)
        for plane, source, homography, scale, black in (
            (luma, plate.planes[0], warp, 1, 16),
            (u, plate.planes[1], chroma_warp, 0.5, 128),
            (v, plate.planes[2], chroma_warp, 0.5, 128),
        ):
            cv2.warpPerspective(source, homography, plane.shape[::-1], dst=plane, borderValue=(black,))
            motion_blur(plane, pan_dps * px_per_dps * scale, down_px * scale)
        for board in sorted(self._billboards(t_s, view), key=lambda board: -board.distance_m):
            stand = upright_plane(board.pan_deg, board.distance_m, board.height_m)
            board.sprite.draw(planes, projection @ stand, ((board.pan_dps - pan_dps) * px_per_dps, down_px))
        if optics.mirror:
            for plane in planes:
                cv2.flip(plane, 1, dst=plane)
        if optics.night:
            u[:] = v[:] = 128
        offset = hash((round(t_s * 1e6), 1)) % _NOISE_OFFSETS
        noise = self._noise[offset : offset + luma.size].reshape(luma.shape)
        cv2.addWeighted(luma, _NIGHT_GAIN if optics.night else 1, noise, 1, -128, dst=luma)
        return Frame(planes, optics.width, optics.height, "bt601")

    def truth(self, t_s: float, aim: Aim) -> list[Truth]:
        """Each person of the scene, in the scene's order."""
        view = self._view(aim)
        alone = len(self.scene.people) + len(self.scene.props) < 2
        projection, billboards, truths = (
            view.projection(),
            [] if alone else list(self._billboards(t_s, view)),
            [],
        )
        for appearance, route in self.scene.people:
            pan_deg, _, distance_m, yaw_deg, _ = route.at(t_s)
            height_m = appearance.face_height_m - CAMERA_HEIGHT_M
            points = projection @ upright_plane(pan_deg, distance_m, height_m) @ _FACE_EDGES
            box = self._box(*(points[:2] / points[2] + 0.5).tolist()) if points[2].min() > 0 else None
            shown = box is not None and not self.people_hidden
            visible = _visible_share(billboards, pan_deg, distance_m, height_m) if shown else 0.0
            tilt_deg = math.degrees(math.atan2(height_m, distance_m))
            truths.append(Truth(self._sign * pan_deg, self._sign * tilt_deg, box, visible, yaw_deg))
        return truths

    def _box(self, xs: list[float], ys: list[float]) -> Box | None:
        x, y = (xs[0] + xs[1]) / 2, (ys[2] + ys[3]) / 2
        if not (0 <= x < self.optics.width and 0 <= y < self.optics.height):
            return None
        return Box.around(self.optics.width - x if self.optics.mirror else x, y, xs[1] - xs[0], ys[3] - ys[2])


def _visible_share(billboards: list[_Billboard], pan_deg: float, distance_m: float, height_m: float) -> float:
    clear = np.ones(_FACE_GRID.shape[1])
    for board in billboards:
        reach_deg = math.degrees(math.atan((_SPRITE_HALF_WIDTH_M + FACE_SIZE_M[0]) / board.distance_m))
        if board.distance_m < distance_m and abs(pan_deg - board.pan_deg) < reach_deg:
            aside = math.radians(pan_deg - board.pan_deg) + _FACE_GRID[0] / distance_m
            up_m = (height_m + _FACE_GRID[1]) * board.distance_m / np.cos(aside) / distance_m
            clear *= 1 - board.sprite.cover(np.tan(aside) * board.distance_m, up_m - board.height_m)
    return float(clear.mean())
