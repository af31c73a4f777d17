"""The table `[recording]`: the black box."""

from typing import Annotated

from msgspec import Meta, Struct


class RecordingSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    enabled: bool = True
    max_mb: Annotated[float, Meta(ge=10, le=1e8)] = 1000.0
    """The most that the black box's files take together. The oldest go first."""
    max_days: Annotated[float, Meta(ge=0.001, le=3650)] = 7.0
    """Files older than this are deleted."""
    video: bool = False
    """Record pictures as well as messages."""
    video_fps: Annotated[float, Meta(ge=0.01, le=240)] = 5.0
    """The most pictures a second, per camera."""
    video_width: Annotated[int, Meta(ge=32, le=7680)] = 640
    """Wider pictures are scaled down to this."""
