"""Lets the controller steer a crop as if it were a head.

Tracking sees the whole picture, which never moves. So each subject is warped into the crop's view, and each
pose that leaves is that of the fixed camera, with the crop attached.
"""

from math import atan, degrees

from msgspec.structs import replace

from foveate.bus.messages import Message, Pose
from foveate.calibration import Calibration
from foveate.control import inputs
from foveate.control.controller import Controller
from foveate.control.loop import ControlLoop
from foveate.control.settings import ControlSettings
from foveate.geometry.box import Box
from foveate.geometry.view import View
from foveate.ptz.drivers.digital.driver import PROFILE, VIEW_DEG, DigitalLink
from foveate.video.picture_size import PictureSize

FACE_SIZE = 0.22
"""Head and shoulders, unless the settings choose a zoom. At its widest a crop could not move at all."""
LEAD_S = 0.1
"""The controller takes the picture to be this late, so it aims ahead by about what smoothing loses."""
EDGE_EASE = 0.04
"""In shares of the picture: this near its edge, the crop begins to slow down."""


def _eased_into(value: float, most: float) -> float:
    """`value` clamped between 0 and `most`, with a parabola in place of each corner."""
    ease = min(EDGE_EASE, most / 2)
    inside = min(value, most - value)
    if inside >= ease:
        return value
    gap = (inside + ease) ** 2 / (4 * ease) if inside > -ease else 0.0
    return gap if value < most / 2 else most - gap


class EptzLoop(ControlLoop):
    def __init__(
        self, link: DigitalLink, camera: str, settings: ControlSettings, aspect: float | None = None
    ) -> None:
        """`aspect` is the crop's width over its height. Unset, it is the picture's."""
        self._head, self._settings, self._aspect = link, settings, aspect
        self._set_whole(View(0.0, 0.0, VIEW_DEG, 16, 9))
        calibration = Calibration(profile=PROFILE, video_delay_s=LEAD_S)
        super().__init__(link, {camera: Controller(self._crop_settings(), calibration)})
        self.controllers[camera].every_pose = True

    def enqueue(self, camera: str, item: inputs.Input) -> None:
        if isinstance(item, inputs.SettingsChanged):
            self._settings = item.settings
            item = inputs.SettingsChanged(self._crop_settings())
        elif isinstance(item, inputs.Observation):
            whole = View(0.0, 0.0, VIEW_DEG, item.width, item.height, item.pixel_aspect)
            if whole != self._whole:
                self._set_whole(whole)
                self.enqueue(camera, inputs.SettingsChanged(self._settings))
            item = self._as_seen_by_crop(item)
        super().enqueue(camera, item)

    def tick(self, now_ns: int) -> list[tuple[str, Message]]:
        return [
            (camera, self._as_fixed_camera(message) if isinstance(message, Pose) else message)
            for camera, message in super().tick(now_ns)
        ]

    def needs_frames(self, camera: str) -> bool:
        """A crop that gives up on its subject does not move the picture, so the camera may idle meanwhile."""
        return super().needs_frames(camera) and self.controllers[camera].mode not in ("widen", "home")

    def _set_whole(self, whole: View) -> None:
        self._whole = whole
        self._widest = PictureSize(whole.width, whole.height, whole.pixel_aspect).shares_for(self._aspect)
        self._head.set_widest(self._widest[0])

    def _crop_settings(self) -> ControlSettings:
        settings, top_deg = self._settings, self._whole.direction(self._whole.width / 2, 0)[1]
        top_deg = max(top_deg, abs(home[1]) if (home := settings.home_direction) else 0)
        return replace(
            settings,
            flipped=(False, False),
            face_size=settings.face_size if settings.zooms else FACE_SIZE,
            tilt_limits=settings.tilt_limits or (-top_deg, top_deg),
        )

    def _as_seen_by_crop(self, observation: inputs.Observation) -> inputs.Observation:
        width = max(round(observation.width * self._widest[0]), 1)
        height = max(round(observation.height * self._widest[1]), 1)
        if self._aspect:
            observation = replace(observation, width=width, height=height)
        if (subject := observation.subject) is None:
            return observation
        pan_deg, tilt_deg, zoom = self._head.pose(observation.arrived_ns - round(LEAD_S * 1e9))
        # Tilt stands for the picture's row alone, or the crop would rise and sink as it pans along one. And a
        # crop has no perspective of its own: far from the middle row, a degree spans up to twice the rows.
        (x, y), whole = subject.aim_px, self._whole
        _, row = whole.pixel(0.0, tilt_deg) or (0.0, 0.0)
        tilt_deg = whole.direction(x, y)[1] + degrees(atan((row - y) / whole.focal_px[1]))
        crop = View(
            pan_deg, tilt_deg, self._head.profile.view_at(zoom), width, height, observation.pixel_aspect
        )
        return replace(observation, subject=subject.in_crop(whole, crop))

    def _as_fixed_camera(self, pose: Pose) -> Pose:
        whole = self._whole
        pan_deg, tilt_deg, zoom = self._head.pose(pose.t_ns)
        x, _ = whole.pixel(pan_deg, 0.0) or (0.0, 0.0)
        _, y = whole.pixel(0.0, tilt_deg) or (0.0, 0.0)
        width, height = (share / PROFILE.magnification_at(zoom) for share in self._widest)
        left = _eased_into(x / whole.width - width / 2, 1 - width)
        top = _eased_into(y / whole.height - height / 2, 1 - height)
        return replace(
            pose,
            pan=0.0,
            tilt=0.0,
            zoom=1.0,
            pan_dps=0.0,
            tilt_dps=0.0,
            view_deg=VIEW_DEG,
            video_delay_s=0.0,
            crop=Box(left, top, width, height),
        )
