"""What the bytes of a `wire` message say, in words. Positions are in the head's own units."""

from foveate.ptz.connect import plugin_of
from foveate.ptz.plugin import UNKNOWN
from foveate.ptz.registry import DRIVERS, WIRE_ALIASES


def describe(protocol: str, direction: str, data: bytes) -> str:
    """One printable line for any bytes at all."""
    driver = DRIVERS.get(WIRE_ALIASES.get(protocol, protocol))
    return (driver and plugin_of(driver).dissect(protocol, direction, data)) or UNKNOWN
