"""How a camera's video is captured: the `[cameras.NAME.video]` table."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MAX_SIDE_PX = 8192
"""Larger pictures are refused: 8K is the most that cameras deliver."""

# Formats as v4l2-ctl and manuals name them.
_FOURCCS = {
    "mjpg": "mjpeg",
    "yuyv": "yuyv422",
    "yuy2": "yuyv422",
    "uyvy": "uyvy422",
    "yu12": "yuv420p",
    "grey": "gray",
    "h265": "hevc",
}

Side = Annotated[int, Meta(ge=16, le=MAX_SIDE_PX)]


class VideoSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    width: Side | None = None
    """This and the five below ask a V4L2 device for a mode. Unset, the device keeps the one it is in.
    The size, rate and format also describe a file that does not state its own."""
    height: Side | None = None
    fps: Annotated[float, Meta(gt=0, le=1000)] | None = None
    format: str | None = None
    """Such as mjpeg, h264 or yuyv422."""
    input: Annotated[int, Meta(ge=0, le=255)] | None = None
    """Which socket of an analogue grabber, such as composite or S-Video, by number."""
    standard: str | None = None
    """The television standard of an analogue grabber, such as NTSC or PAL."""
    transport: Literal["tcp", "udp"] = "tcp"
    """How RTSP carries the video."""
    verify_tls: bool = True
    """Whether an rtsps:// or https:// camera must show a certificate that can be trusted."""
    ca_file: str | None = None
    """A PEM file to trust in place of the system's authorities, such as the camera's own certificate."""
    deinterlace: bool | None = None
    """Unset, it is done to video that is marked as interlaced or comes from an analogue grabber."""
    pixel_aspect: Annotated[float, Meta(ge=0.25, le=4)] | None = None
    """A pixel's width over its height, for a source that states it wrongly."""
    rotate: Literal[0, 90, 180, 270] = 0
    """Degrees to turn the picture clockwise, after any turn that a file itself asks for."""
    timestamps: bool = True
    """Whether the camera's timestamps keep real time. If not, a frame's time is simply its arrival."""
    timeout_s: Annotated[float, Meta(ge=0.2, le=120)] = 3.0
    """How long a stream may be silent before it is connected afresh."""
    idle: Literal["all", "keyframes"] = "all"
    """Which frames are decoded while nobody is in view, the head is still, and nobody takes the picture."""

    def __post_init__(self) -> None:
        if (self.width is None) != (self.height is None):
            raise ValueError("give both `width` and `height`, or neither")


def ffmpeg_format(name: str) -> str:
    """A pixel format or codec as FFmpeg names it."""
    name = name.strip().lower()
    return _FOURCCS.get(name, name)
