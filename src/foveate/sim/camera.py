"""Renders the virtual camera's frames, and gives the ground truth of what they show."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from foveate.geometry.box import Box
from foveate.sim.art.body import SWINGS, body_edges_m, body_sprite
from foveate.sim.art.face import FACE_SIZE_M, head_sprite
from foveate.sim.art.props import prop_sprite
from foveate.sim.backdrops import split_i420
from foveate.sim.optics import Aim, Optics
from foveate.sim.picture.distortion import Distortion
from foveate.sim.picture.sprite import Sprite, for_chroma, motion_blur
from foveate.sim.picture.view import Matrix, Projection, edge_middles, focal_px, upright_plane
from foveate.sim.placement import CAMERA_HEIGHT_M, to_polar
from foveate.sim.scene import RelativePose, Scene
from foveate.video.frame import Frame

_SPRITE_HALF_WIDTH_M = 0.65
"""No sprite reaches further to either side of its middle."""
_HEAD_YAW_STEP_DEG, _BODY_YAW_STEP_DEG = 10, 60
_FINEST_HEAD_PX_PER_M, _FINEST_BODY_PX_PER_M = 2048, 1024
_NIGHT_GAIN, _NIGHT_NOISE = 0.7, 3
_NOISE_OFFSETS = 1 << 16
_FACE_GRID = np.mgrid[-0.4:0.4:5j, -0.4:0.4:5j].reshape(2, -1) * np.array(FACE_SIZE_M)[:, None]
_FACE_EDGES = edge_middles(-FACE_SIZE_M[0] / 2, FACE_SIZE_M[0] / 2, FACE_SIZE_M[1] / 2, -FACE_SIZE_M[1] / 2)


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
    body: Box | None = None
    """From the hair to the feet, not cut off at the picture's edges. None if all of it is outside."""
    point_m: tuple[float, float] | None = None
    """The room's x and z. None in real video."""
    present: bool = True
    """False while real video has no label for the person. The angles are then those of the nearest label."""


class _Billboard(NamedTuple):
    """A sprite that stands upright and faces the camera."""

    sprite: Sprite
    bearing_deg: float
    bearing_dps: float
    distance_m: float
    height_m: float


def _sprite_resolution(needed_px_per_m: float, finest: int = _FINEST_BODY_PX_PER_M) -> int:
    """A power of two, so that a few cached drawings serve every zoom."""
    return min(1 << max(math.ceil(math.log2(needed_px_per_m * 0.85)), 6), finest)


def _body_yaw_deg(pose: RelativePose) -> int:
    return round(abs(pose.yaw_deg) / _BODY_YAW_STEP_DEG) * _BODY_YAW_STEP_DEG


class SimulatedCamera:
    """The same scene, optics, seed, time and aim always give the same pixels."""

    def __init__(self, scene: Scene, optics: Optics | None = None, seed: int = 0) -> None:
        self.scene, self.optics = scene, optics or Optics()
        self.people_hidden = False
        self._sign = -1 if self.optics.upside_down else 1
        sigma = self.optics.noise * (_NIGHT_NOISE if self.optics.night else 1)
        count = self.optics.width * self.optics.height + _NOISE_OFFSETS
        self._noise = np.random.default_rng(seed).normal(128.5, sigma, count).clip(0, 255).astype(np.uint8)

    def _view(self, aim: Aim) -> tuple[Projection, Distortion]:
        """The pinhole camera that is rendered, and the distortion that turns its picture into the frame."""
        optics, place = self.optics, self.optics.placement
        focal = focal_px(aim.view_deg, optics.width)
        lens = Distortion.of(optics.distortion, focal, optics.width, optics.height)
        pan_deg, tilt_deg = place.heading_deg + self._sign * aim.pan_deg, self._sign * aim.tilt_deg
        origin_m = place.x_m, place.height_m - CAMERA_HEIGHT_M, place.z_m
        return Projection(pan_deg, tilt_deg, focal, *lens.pinhole_size, origin_m), lens

    def _billboards(self, poses: list[RelativePose], view: Projection) -> Iterator[_Billboard]:
        reach_deg = math.degrees(math.atan(math.hypot(view.width, view.height) / 2 / view.focal_px))

        def near_view(bearing_deg: float, distance_m: float) -> bool:
            half_width_deg = math.degrees(_SPRITE_HALF_WIDTH_M / distance_m)
            aside_deg = abs(math.remainder(bearing_deg - view.pan_deg, 360)) - half_width_deg
            return aside_deg * math.cos(math.radians(view.tilt_deg)) < reach_deg

        for (appearance, _), pose in zip(self.scene.people, poses, strict=True):
            if not self.people_hidden and near_view(pose.bearing_deg, pose.distance_m):
                needed, swing = view.focal_px / pose.distance_m, round(pose.swing * SWINGS)
                head_yaw_deg = round(pose.yaw_deg / _HEAD_YAW_STEP_DEG) * _HEAD_YAW_STEP_DEG
                for sprite in (
                    body_sprite(appearance, _body_yaw_deg(pose), swing, _sprite_resolution(needed)),
                    head_sprite(appearance, head_yaw_deg, _sprite_resolution(needed, _FINEST_HEAD_PX_PER_M)),
                ):
                    yield _Billboard(
                        sprite, pose.bearing_deg, pose.bearing_dps, pose.distance_m, pose.height_m
                    )
        for prop in self.scene.props:
            bearing_deg, distance_m = prop.seen_from(self.optics.placement)
            if near_view(bearing_deg, distance_m):
                sprite = prop_sprite(prop.kind, _sprite_resolution(view.focal_px / distance_m))
                yield _Billboard(sprite, bearing_deg, 0, distance_m, -self.optics.placement.height_m)

    def shoot(self, t_s: float, aim: Aim) -> Frame:
        """The frame whose exposure has its middle at `t_s`."""
        optics, (view, lens) = self.optics, self._view(aim)
        planes = luma, u, v = split_i420(np.empty((view.height * 3 // 2, view.width), np.uint8))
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
        billboards = self._billboards(self.scene.seen_from(optics.placement, t_s), view)
        for board in sorted(billboards, key=lambda board: -board.distance_m):
            stand = upright_plane(board.bearing_deg, board.distance_m, board.height_m)
            blur_px = (board.bearing_dps - pan_dps) * px_per_dps, down_px
            board.sprite.draw(planes, projection @ stand, blur_px)
        planes = luma, u, v = lens.apply(planes)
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
        view, lens = self._view(aim)
        projection = view._replace(width=1, height=1).projection()
        poses = self.scene.seen_from(self.optics.placement, t_s)
        alone = len(poses) + len(self.scene.props) < 2
        billboards, truths = [] if alone else list(self._billboards(poses, view)), []
        for (appearance, _), pose in zip(self.scene.people, poses, strict=True):
            to_picture = projection @ upright_plane(pose.bearing_deg, pose.distance_m, pose.height_m)
            face = self._face_box(to_picture @ _FACE_EDGES, lens)
            body_edges = edge_middles(*body_edges_m(appearance, _body_yaw_deg(pose)))
            body = self._box(to_picture @ body_edges, lens)
            visible = _visible_share(billboards, pose) if face and not self.people_hidden else 0.0
            angles_deg = self._centring_pose(pose.bearing_deg, pose.distance_m, pose.height_m)
            truths.append(Truth(*angles_deg, face, visible, pose.yaw_deg, body, pose.point_m))
        for person in self.scene.filmed(t_s):
            x, y, z = person.face.mean(1).tolist()
            face = body = None
            if person.present:
                face = self._face_box(projection @ person.face, lens)
                body = None if person.body is None else self._box(projection @ person.body, lens)
            angles_deg, visible = self._centring_pose(*to_polar(x, z), y), person.visible if face else 0.0
            truths.append(Truth(*angles_deg, face, visible, 0.0, body, None, person.present))
        return truths

    def _centring_pose(self, bearing_deg: float, distance_m: float, height_m: float) -> tuple[float, float]:
        pan_deg = math.remainder(bearing_deg - self.optics.placement.heading_deg, 360)
        return self._sign * pan_deg, self._sign * math.degrees(math.atan2(height_m, distance_m))

    def _box(self, edges: Matrix, lens: Distortion) -> Box | None:
        """From the projected middles of a box's edges, about the picture's centre. None if it is outside."""
        points = edges.T.tolist()
        if min(depth for _, _, depth in points) <= 0:
            return None
        left, right, top, bottom = (lens.distorted(x / depth, y / depth) for x, y, depth in points)
        x = (left[0] + right[0]) / 2 * (-1 if self.optics.mirror else 1)
        y = (top[1] + bottom[1]) / 2
        box = Box.around(lens.width / 2 + x, lens.height / 2 + y, right[0] - left[0], bottom[1] - top[1])
        return box if box.shared_area(Box(0, 0, lens.width, lens.height)) else None

    def _face_box(self, edges: Matrix, lens: Distortion) -> Box | None:
        box = self._box(edges, lens)
        return box if box and 0 <= box.centre[0] < lens.width and 0 <= box.centre[1] < lens.height else None


def _visible_share(billboards: list[_Billboard], face: RelativePose) -> float:
    clear = np.ones(_FACE_GRID.shape[1])
    for board in billboards:
        reach_deg = math.degrees(math.atan((_SPRITE_HALF_WIDTH_M + FACE_SIZE_M[0]) / board.distance_m))
        aside_deg = math.remainder(face.bearing_deg - board.bearing_deg, 360)
        if board.distance_m < face.distance_m and abs(aside_deg) < reach_deg:
            aside = math.radians(aside_deg) + _FACE_GRID[0] / face.distance_m
            up_m = (face.height_m + _FACE_GRID[1]) * board.distance_m / np.cos(aside) / face.distance_m
            clear *= 1 - board.sprite.cover(np.tan(aside) * board.distance_m, up_m - board.height_m)
    return float(clear.mean())
