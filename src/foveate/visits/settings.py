"""The table `[visits]`."""

from typing import Annotated

from msgspec import Meta, Struct


class VisitSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    store: bool = True
    """Keep visits in the state folder. They are published either way."""
    max_days: Annotated[float, Meta(ge=0.001, le=36500)] = 90.0
    """Visits that ended longer ago are deleted."""
    hidden_s: Annotated[float, Meta(ge=1, le=300)] = 10.0
    """How long someone who vanished inside the picture may be unseen before their visit ends."""
