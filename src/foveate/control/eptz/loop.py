"""Lets the controller steer a crop as if it were a head.

Tracking sees the whole picture, which never moves. So each subject is warped into the crop's view, and each
pose that leaves is that of the fixed camera, with the crop attached.
"""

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
    def __init__(self, link: DigitalLink, camera: str, settings: ControlSettings) -> None:
        self._head, self._settings = link, settings
        self._whole = View(0.0, 0.0, VIEW_DEG, 16, 9)
        calibration = Calibration(profile=PROFILE, video_delay_s=LEAD_S)
        super().__init__(link, {camera: Controller(self._crop_settings(), calibration)})

    def enqueue(self, camera: str, item: inputs.Input) -> None:
        if isinstance(item, inputs.SettingsChanged):
            self._settings = item.settings
            item = inputs.SettingsChanged(self._crop_settings())
        elif isinstance(item, inputs.Observation):
            whole = View(0.0, 0.0, VIEW_DEG, item.width, item.height, item.pixel_aspect)
            if whole != self._whole:
                self._whole = whole
                self.enqueue(camera, inputs.SettingsChanged(self._settings))
            item = self._as_seen_by_crop(item)
        super().enqueue(camera, item)

    def tick(self, now_ns: int) -> list[tuple[str, Message]]:
        return [
            (camera, self._as_fixed_camera(message) if isinstance(message, Pose) else message)
            for camera, message in super().tick(now_ns)
        ]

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
        if (subject := observation.subject) is None:
            return observation
        pan_deg, tilt_deg, zoom = self._head.pose(observation.arrived_ns - round(LEAD_S * 1e9))
        # Tilt stands for the picture's row alone, or the crop would rise and sink as it pans along one.
        x, y = subject.aim_px
        tilt_deg += self._whole.direction(x, y)[1] - self._whole.direction(self._whole.width / 2, y)[1]
        crop = self._whole._replace(pan_deg=pan_deg, tilt_deg=tilt_deg, view_deg=PROFILE.view_at(zoom))
        return replace(observation, subject=subject.in_crop(self._whole, crop))

    def _as_fixed_camera(self, pose: Pose) -> Pose:
        whole = self._whole
        pan_deg, tilt_deg, zoom = self._head.pose(pose.t_ns)
        x, _ = whole.pixel(pan_deg, 0.0) or (0.0, 0.0)
        _, y = whole.pixel(0.0, tilt_deg) or (0.0, 0.0)
        side = 1 / PROFILE.magnification_at(zoom)
        left, top = (_eased_into(at - side / 2, 1 - side) for at in (x / whole.width, y / whole.height))
        return replace(
            pose,
            pan=0.0,
            tilt=0.0,
            zoom=1.0,
            pan_dps=0.0,
            tilt_dps=0.0,
            view_deg=VIEW_DEG,
            video_delay_s=0.0,
            crop=Box(left, top, side, side),
        )
