"""The identity of a head, by which a calibration is bound to it."""

from urllib.parse import urlencode

from foveate.ptz.address import PtzAddress
from foveate.ptz.profile import HeadIdentity

MAX_DESCRIPTION_LENGTH = 200


def identify(head: PtzAddress, description: str = "") -> HeadIdentity:
    """`description` is what the head says of itself. Stored files hold the result, so its form must stay."""
    # Only the options that choose a head or set its scale.
    options = {
        "address": head.address if head.address != 1 else None,
        "profile": head.profile,
        "pan": head.pan and "{:g},{:g}".format(*head.pan),
        "tilt": head.tilt and "{:g},{:g}".format(*head.tilt),
    }
    query = urlencode({name: value for name, value in options.items() if value}, safe=",")
    words = "".join(c if c.isprintable() else " " for c in description[:MAX_DESCRIPTION_LENGTH]).split()
    return HeadIdentity(f"{head.scheme}://{head.endpoint}{'?' if query else ''}{query}", " ".join(words))
