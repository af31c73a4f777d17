"""The tables `[cameras.NAME.pictures]` and `[cameras.NAME.clips]`."""

from typing import Annotated

from msgspec import Meta, Struct

_Days = Annotated[float, Meta(gt=0, le=36_500)]


class PictureSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    save: bool = False
    """Keep a picture of each visit in the state folder."""
    max_mb: Annotated[float, Meta(gt=0, le=1e6)] = 500.0
    """The oldest pictures of a camera go when together they take more than this."""
    max_age_days: _Days = 30.0


class ClipSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    save: bool = False
    """Keep a clip of each visit in the state folder."""
    before_s: Annotated[float, Meta(ge=0, le=60)] = 5.0
    """A clip starts at the last keyframe that is at least this long before the visit."""
    after_s: Annotated[float, Meta(ge=0, le=60)] = 3.0
    """It goes on for at least this long after the last sighting."""
    max_minutes: Annotated[float, Meta(ge=0.1, le=120)] = 60.0
    """No more than this is kept of one visit."""
    max_mb: Annotated[float, Meta(ge=1, le=1e8)] = 20_000.0
    """The oldest clips of a camera go when together they take more than this."""
    max_age_days: _Days = 14.0
