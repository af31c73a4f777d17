"""The identity of a head, by which a calibration is bound to it."""

from urllib.parse import urlencode

from foveate.ptz.address import PtzAddress, format_option
from foveate.ptz.profile import HeadIdentity

MAX_DESCRIPTION_LENGTH = 200


def identify(head: PtzAddress, description: str = "") -> HeadIdentity:
    """`description` is what the head says of itself. Stored files hold the result, so its form must stay."""
    # Only the options that choose a head or set its scale.
    names = "address", "profile", "pan", "tilt", "pan_scale", "tilt_scale"
    options = {name: head.options.get(name) for name in names}
    options |= {axis: format_option(ends) for axis, ends in options.items() if isinstance(ends, tuple)}
    query = urlencode({name: value for name, value in options.items() if value and value != 1}, safe=",")
    words = "".join(c if c.isprintable() else " " for c in description[:MAX_DESCRIPTION_LENGTH]).split()
    return HeadIdentity(f"{head.scheme}://{head.endpoint}{'?' if query else ''}{query}", " ".join(words))
