"""Asking a VISCA head which model it is, and how it is set up."""

from collections.abc import Callable

from msgspec.structs import replace

from foveate.ptz.driver import Coroutine
from foveate.ptz.drivers.visca import codec, models
from foveate.ptz.drivers.visca.codec import Reply
from foveate.ptz.drivers.visca.models import ViscaModel

FEWEST_SPEEDS = 12
"""A lower answer is not taken for the number of speed codes: every known head has more."""

Inquire = Callable[[bytes], Coroutine[Reply | None]]


def identify(inquire: Inquire, named: str, position: Reply | None) -> Coroutine[tuple[ViscaModel, str]]:
    """The model to steer it as, and what the head says of itself. `named` is the address's profile."""
    nibbles = position.nibbles if isinstance(position, codec.PanTiltPosition) else None
    model, description = models.MODELS.get(named), ""
    if not model and isinstance(version := (yield from inquire(codec.ASK_VERSION)), codec.Version):
        model = models.model_by_id(version.vendor_id, version.model_id)
        description = f"vendor {version.vendor_id:04X} model {version.model_id:04X}"
    model = model or models.model_by_layout(nibbles or (4, 4))
    if model.profile.scale_guessed:  # A code past the head's last would be refused.
        top = yield from inquire(codec.ASK_TOP_SPEEDS)
        if isinstance(top, codec.TopSpeeds) and min(top.pan, top.tilt) >= FEWEST_SPEEDS:
            model = replace(model, top_codes=(top.pan, top.tilt))
    tilt = model.profile.tilt
    # Hung from a ceiling with its picture flipped, it looks down as far as it otherwise looks up.
    if tilt.min_deg != -tilt.max_deg and (yield from inquire(codec.ASK_FLIP)) == codec.OnOff(True):
        tilt = replace(tilt, min_deg=-tilt.max_deg, max_deg=-tilt.min_deg)
    profile = replace(model.profile, tilt=tilt)
    return replace(model, profile=profile, nibbles=nibbles or model.nibbles), description
