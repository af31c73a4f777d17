"""What lies behind the people: the drawn room, a panorama or a video.

A camera that only turns sees any two of its views related by a homography. So the backdrop is painted now
and then, as a *plate*: an image somewhat larger and finer than the view. Each frame is one warp of it.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from foveate.errors import UsageError
from foveate.sim.art.room import paint_room
from foveate.sim.picture.sprite import Planes
from foveate.sim.picture.view import Matrix, Projection, focal_px
from foveate.video.convert import to_bgr
from foveate.video.files.reader import VideoFile
from foveate.video.frame import Frame, Pixels

PLATES_PER_OCTAVE = 3
"""Of zoom. A plate is then at most 1.26 times finer than the frame, so that shrinking it does not alias."""
PANORAMA_HEIGHT_DEG = 60
"""What a picture covers, unless its shape of 2:1 says that it is a whole sphere."""
LONGEST_PANORAMA_PX = 32_000
"""OpenCV cannot remap much more."""
VIDEO_WIDTH_DEG = 90


class Plate(NamedTuple):
    planes: Planes
    to_room: Matrix
    """From the plate's pixels to directions in the room."""

    @classmethod
    def of(cls, image: Pixels, view: Projection) -> "Plate":
        planes = split_i420(np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), np.uint8))
        return cls(planes, np.asarray(np.linalg.inv(view.projection()), float))

    @classmethod
    def of_frame(cls, frame: Frame, view: Projection) -> "Plate":
        """A frame that has the plate's size and format already is used as it is."""
        if (frame.width, frame.height, frame.colours, frame.chroma_shift) != (
            view.width,
            view.height,
            "bt601",
            (1, 1),
        ):
            return cls.of(to_bgr(frame, view.width, view.height), view)
        luma, u, v = frame.visible_planes()
        return cls((luma, u, v), np.asarray(np.linalg.inv(view.projection()), float))


Backdrop = Callable[[Projection, float], Plate]
"""Gives a plate that covers the view at a time in seconds."""


def split_i420(pixels: Pixels) -> Planes:
    height, width = len(pixels) * 2 // 3, pixels.shape[1]
    u, v = pixels[height:].reshape(2, height // 2, width // 2)
    return pixels[:height], u, v


@lru_cache(maxsize=32)
def _plate(paint: Callable[[Projection], Pixels], centre: Projection, step_deg: float) -> Plate:
    """A plate for all views within half a step of `centre`, and down to the next coarser zoom level."""
    widest = centre._replace(focal_px=centre.focal_px / 2 ** (1 / PLATES_PER_OCTAVE))
    corners = np.array([[0, centre.width] * 2, [0, 0, centre.height, centre.height], [1] * 4])
    to_plate, reach = centre._replace(width=1, height=1).projection(), np.zeros(2)
    for tilt_deg in (centre.tilt_deg - step_deg / 4, centre.tilt_deg + step_deg / 4):
        turned = widest._replace(pan_deg=centre.pan_deg + step_deg / 2, tilt_deg=tilt_deg)
        points = to_plate @ np.linalg.inv(turned.projection()) @ corners
        reach = np.maximum(reach, np.abs(points[:2] / points[2]).max(1))
    view = centre._replace(width=2 * math.ceil(reach[0] + 2), height=2 * math.ceil(reach[1] + 2))
    return Plate.of(paint(view), view)


def _painted(paint: Callable[[Projection], Pixels], view: Projection, _t_s: float) -> Plate:
    focal = 2 ** (math.ceil(math.log2(view.focal_px) * PLATES_PER_OCTAVE) / PLATES_PER_OCTAVE)
    step_deg = min(math.degrees(view.width / focal) / 2, 20)
    pan_deg = round(view.pan_deg / step_deg) * step_deg
    tilt_deg = round(view.tilt_deg / step_deg * 2) * step_deg / 2
    return _plate(paint, view._replace(pan_deg=pan_deg, tilt_deg=tilt_deg, focal_px=focal), step_deg)


ROOM: Backdrop = partial(_painted, paint_room)


class _Panorama:
    def __init__(self, image: Pixels) -> None:
        rows, columns = image.shape[:2]
        self._is_sphere = abs(columns / rows - 2) < 0.01
        self._px_per_deg = max(rows / (180 if self._is_sphere else PANORAMA_HEIGHT_DEG), columns / 360)
        self._pyramid = [image]
        while min(self._pyramid[-1].shape[:2]) > 2:
            self._pyramid.append(
                np.asarray(cv2.resize(self._pyramid[-1], None, None, 0.5, 0.5, cv2.INTER_AREA))
            )

    def __call__(self, view: Projection) -> Pixels:
        """Remap the level of the image pyramid whose resolution is nearest to the view's."""
        level = round(math.log2(self._px_per_deg / math.radians(view.focal_px)))
        image, full = self._pyramid[min(max(level, 0), len(self._pyramid) - 1)], self._pyramid[0]
        x, y, z = view.rays(view.width, view.height).astype(np.float32)
        across, down = (
            np.degrees(angle) * (self._px_per_deg * image.shape[axis] / full.shape[axis])
            + (image.shape[axis] - 1) / 2
            for axis, angle in ((1, np.arctan2(x, z)), (0, np.arctan2(-y, np.hypot(x, z))))
        )
        border = cv2.BORDER_WRAP if self._is_sphere else cv2.BORDER_CONSTANT
        return np.asarray(cv2.remap(image, across, down, cv2.INTER_LINEAR, borderMode=border), np.uint8)


class VideoScreen:
    """A video that plays for ever on a flat screen straight ahead."""

    def __init__(
        self,
        path: Path,
        width_deg: float = VIDEO_WIDTH_DEG,
        start_s: float = 0,
        max_width_px: float = math.inf,
    ) -> None:
        """`start_s` is the video's time when the scene's is 0. A video over `max_width_px` is shrunk."""
        self._path, self._width_deg = path, width_deg
        self._start_s, self._max_width_px = start_s, max_width_px
        self._rewind()

    def _rewind(self) -> None:
        self._frames = self._looped(self._path)
        self._frame, self._until_s = next(self._frames)
        self._from_s = -math.inf
        self._plate: Plate | None = None

    @staticmethod
    def _looped(path: Path) -> Iterator[tuple[Frame, float]]:
        until_s = 0.0
        while True:
            with VideoFile(path) as video:
                for frame, _ in video:
                    until_s += 1 / video.fps
                    yield frame, until_s

    def __call__(self, view: Projection, t_s: float) -> Plate:
        if self._start_s + t_s < self._from_s:
            self._rewind()
        while self._start_s + t_s >= self._until_s:
            self._plate, self._from_s = None, self._until_s
            self._frame, self._until_s = next(self._frames)
        if self._plate is None:
            sides = self._frame.width * self._frame.pixel_aspect, self._frame.height
            scale = min(self._max_width_px / sides[0], 1)
            width, height = (max(round(side * scale / 2), 1) * 2 for side in sides)
            screen = Projection(0, 0, focal_px(self._width_deg, width), width, height)
            self._plate = Plate.of_frame(self._frame, screen)
        if math.cos(math.radians(view.pan_deg)) < 0:
            # A homography cannot tell ahead from behind: put the screen under the floor.
            return self._plate._replace(to_room=self._plate.to_room[[0, 2, 1]] * [[1], [-1], [1]])
        return self._plate


def backdrop_from(path: Path) -> Backdrop:
    """A user's panorama (equirectangular) or video."""
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise UsageError(f"the room {path} {problem}; give a panorama or a video file")
    if not cv2.haveImageReader(str(path)):
        return VideoScreen(path)
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    except cv2.error:
        image = None
    if image is None:
        raise UsageError(f"the panorama {path} is damaged or too large to read")
    if max(image.shape) > LONGEST_PANORAMA_PX:
        raise UsageError(f"the panorama {path} is more than {LONGEST_PANORAMA_PX} pixels long: shrink it")
    return partial(_painted, _Panorama(np.asarray(image, np.uint8)))
