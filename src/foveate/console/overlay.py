"""What the page draws over one picture, and what the API says of a camera."""

import asyncio
from math import radians, tan
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from foveate.bus.async_client import AsyncClient
from foveate.bus.messages import Pose, Track, Tracks
from foveate.control.composition import Outline
from foveate.control.framing import frame_tracks
from foveate.control.settings import FOVEA, ControlSettings
from foveate.geometry.box import Box
from foveate.geometry.view import View, wrap_deg

_STATE_WAIT_S = 2.0
"""Several times the gap between the poses of a still head."""
_KEYFRAME_WAIT_S = 4.0
"""With that, longer than the gap between the frames of an idle camera."""


class Overlay(Struct, kw_only=True):
    width: int = 0
    height: int = 0
    pixel_aspect: float = 1.0
    frame: int | None = None
    tracking: bool = False
    """Whether the tracks are known. While tracking restarts, pictures come without them."""
    detector: str = ""
    target: int | None = None
    targets: tuple[int, ...] = ()
    waiting_for: tuple[int, ...] = ()
    tracks: list[Track] = []
    pose: Pose | None = None
    fovea: tuple[float, float, float] | None = None
    """The x and y at which control wants the target, and the radius that it keeps it within, in pixels."""
    error_deg: tuple[float, float] | None = None
    """The pan and tilt from the fovea's centre to the target, while that is seen."""

    @property
    def followed(self) -> Track | None:
        return next((track for track in self.tracks if track.id == self.target), None)


class PreviewImage(NamedTuple):
    overlay: Overlay
    jpeg: bytes
    close_up: tuple[Box, bytes] | None


def overlay_of(tracks: Tracks, pose: Pose | None, camera: dict[str, Any]) -> Overlay:
    """`camera` is that camera's table of the config."""
    overlay = Overlay(
        width=tracks.width,
        height=tracks.height,
        pixel_aspect=tracks.pixel_aspect,
        frame=tracks.frame,
        tracking=True,
        detector=tracks.detector,
        target=tracks.target,
        targets=tracks.targets,
        waiting_for=tracks.waiting_for,
        tracks=tracks.tracks,
        pose=pose,
    )
    if pose and pose.view_deg and not pose.crop:  # A digital crop moves, and leaves the picture as it is.
        view = View.of(pose, tracks.width, tracks.height, tracks.pixel_aspect)
        settings = msgspec.convert(camera.get("control", {}), ControlSettings)
        subject, shape = frame_tracks(tracks), tracks.height / tracks.width / tracks.pixel_aspect
        outline = Outline.of(subject, view) if subject else Outline()
        rise = outline.placement(settings, pose.view_deg, shape, len(tracks.targets) > 1).rise_deg
        across, down = map(abs, view.focal_px)
        x, y = tracks.width / 2, tracks.height / 2 - down * tan(radians(rise))
        overlay.fovea = x, y, across * tan(radians(FOVEA * pose.view_deg))
        if subject:
            (pan, tilt), aim = view.direction(*subject.aim_px), view.direction(x, y)
            overlay.error_deg = wrap_deg(pan - aim[0]), tilt - aim[1]
    return overlay


async def camera_state(client: AsyncClient, name: str) -> Overlay:
    """A camera's next tracks and pose. What does not come in time is left out."""
    camera = client.config["cameras"][name]
    tracks, pose = await asyncio.gather(
        client.next(Tracks, name, _STATE_WAIT_S + _KEYFRAME_WAIT_S * (name in client.idle_cameras)),
        client.next(Pose, name, _STATE_WAIT_S * (camera["ptz"] != "none")),
    )
    return overlay_of(tracks, pose, camera) if tracks else Overlay(pose=pose)


async def camera_states(client: AsyncClient) -> dict[str, Overlay]:
    names = list(client.config["cameras"])
    return dict(
        zip(names, await asyncio.gather(*(camera_state(client, name) for name in names)), strict=True)
    )
