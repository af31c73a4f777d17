"""How a camera's zones differ from its config's. Only the difference is stored, so the config stays live."""

from collections.abc import Sequence
from typing import Self

from msgspec import Struct

from foveate.geometry.zones import Zone


class ZoneChanges(Struct, frozen=True, forbid_unknown_fields=True):
    drawn: tuple[Zone, ...]
    """They act besides the config's."""
    disabled: tuple[Zone, ...]
    """Zones of the config that do not act. One that is edited there is another zone, and acts."""

    @classmethod
    def between(cls, written: Sequence[Zone], wanted: Sequence[Zone]) -> Self:
        return cls(_without(wanted, written), _without(written, wanted))

    def applied_to(self, written: Sequence[Zone]) -> tuple[Zone, ...]:
        kept = _without(written, self.disabled)
        return kept + _without(self.drawn, kept)

    def rebased(self, written: Sequence[Zone]) -> Self:
        """Forgets disabled zones that have left the config, so that they act if they are put back."""
        return type(self)(self.drawn, tuple(zone for zone in self.disabled if zone in written))


def _without(zones: Sequence[Zone], others: Sequence[Zone]) -> tuple[Zone, ...]:
    unwanted = set(others)
    return tuple(zone for zone in zones if zone not in unwanted)
