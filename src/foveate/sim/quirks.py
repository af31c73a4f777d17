"""The ways in which real cameras depart from their data sheets, as traits that a virtual head can take on.

A quirk's name is its field's, with hyphens. To add one, add a field, and read it in the head or its server.
The command line imports this module for its help, so it imports nothing heavy.
"""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, get_type_hints

from foveate.errors import UsageError


class Quirk(NamedTuple):
    summary: str
    protocols: tuple[str, ...] = ()
    """The drivers' folders or schemes that it applies to. Empty for all."""
    value: str = ""
    """What follows `=`, in words. Empty for a quirk that is only on or off."""
    parse: Callable[[str], Any] = bool

    def applies_to(self, *names: str) -> bool:
        return not self.protocols or any(name in self.protocols for name in names)


def _between(low: float, high: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not low <= float(text) <= high:
            raise ValueError(text)
        return float(text)

    return parse


def _scales(text: str) -> tuple[float, float]:
    pan, _, tilt = text.partition(",")
    return _between(5, 1000)(pan), _between(5, 1000)(tilt or pan)


def _model_id(text: str) -> int:
    return range(0x10000).index(int(text, 16))


def _calls(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


_VISCA, _ONVIF, _UVC = ("visca",), ("onvif",), ("uvc",)
_VISCA_IP = ("visca+udp", "visca+tcp")


@dataclass(kw_only=True)
class Quirks:
    """Those that are only on or off may be changed while the head runs, except those of its build."""

    reversed_pan: Annotated[bool, Quirk("Pan positions fall as it turns right")] = False
    reversed_tilt: Annotated[bool, Quirk("Tilt positions fall as it turns up")] = False
    frozen_position: Annotated[bool, Quirk("Reports one made-up position wherever it points")] = False
    ignores_goto: Annotated[bool, Quirk("Accepts a move to a position, and stays still")] = False
    one_speed: Annotated[bool, Quirk("Turns at 20° a second whatever speed is asked")] = False
    slows_with_zoom: Annotated[bool, Quirk("Its speeds fall in proportion as it zooms in")] = False
    position_scale: Annotated[
        tuple[float, float] | None,
        Quirk("An unknown model with this many units a degree", _VISCA, "5..1000[,TILT]", _scales),
    ] = None
    model_id: Annotated[int | None, Quirk("Calls itself this Sony model", _VISCA, "HEX", _model_id)] = None
    image_flip: Annotated[bool, Quirk("Hangs from a ceiling, so its tilt range is mirrored", _VISCA)] = False
    own_tracking: Annotated[
        bool, Quirk("Steers itself until its tracking is switched off", ("visca", "panasonic"))
    ] = False
    slow_cancel: Annotated[bool, Quirk("Needs 200 ms before and after a cancel", _VISCA)] = False
    socket_in_answers: Annotated[bool, Quirk("Answers inquiries with a socket number", _VISCA)] = False
    wrong_sender: Annotated[bool, Quirk("Answers as camera 2", _VISCA_IP)] = False
    clear_resets_flip: Annotated[bool, Quirk("Turns backwards after IF_Clear", _VISCA_IP)] = False
    switched_off: Annotated[bool, Quirk("Has VISCA over IP off in its menu", _VISCA_IP)] = False
    stuck_sequence: Annotated[bool, Quirk("Gives every reply sequence number 1", ("visca+udp",))] = False
    special_presets: Annotated[
        bool, Quirk("Presets 35 and 46 start a patrol, and 200 resets it", ("pelco", "onvif"))
    ] = False
    ignores_stop: Annotated[bool, Quirk("Answers Stop, but stops only at zero velocity", _ONVIF)] = False
    ignores_zero: Annotated[bool, Quirk("An axis given zero velocity keeps its speed", _ONVIF)] = False
    ignores_timeout: Annotated[bool, Quirk("Drives on after a move's timeout", _ONVIF)] = False
    refuses_timeout: Annotated[bool, Quirk("Refuses a move that has a timeout", _ONVIF)] = False
    clock_offset_s: Annotated[
        float, Quirk("Its clock is wrong by this much", _ONVIF, "SECONDS", _between(-1e9, 1e9))
    ] = 0.0
    locks_account: Annotated[bool, Quirk("Refuses every login after five wrong ones", _ONVIF)] = False
    lacks_calls: Annotated[tuple[str, ...], Quirk("Refuses these calls", _ONVIF, "CALL[,CALL]", _calls)] = ()
    garbled_refusals: Annotated[bool, Quirk("Echoes the request's headers to refuse it", _ONVIF)] = False
    hangs_up: Annotated[bool, Quirk("Hangs up to refuse a call", _ONVIF)] = False
    bare_ampersands: Annotated[bool, Quirk("Leaves & unescaped in its stream's address", _ONVIF)] = False
    doubled_port: Annotated[bool, Quirk("Gives its addresses as host:80:80", _ONVIF)] = False
    broken_time: Annotated[bool, Quirk("Its status has a time that does not exist", _ONVIF)] = False
    wild_first_position: Annotated[bool, Quirk("Reads far out of range until it is driven", _UVC)] = False
    position_step: Annotated[
        float, Quirk("Takes positions this far apart", _UVC, "DEG", _between(0.1, 5))
    ] = 0.0
    slow_left: Annotated[bool, Quirk("Linux allows only its slowest speed left and down", _UVC)] = False
    speeds_only: Annotated[bool, Quirk("Has no position controls for pan and tilt", _UVC)] = False


QUIRKS: dict[str, Quirk] = {
    field.replace("_", "-"): hint.__metadata__[0]
    for field, hint in get_type_hints(Quirks, include_extras=True).items()
    if hasattr(hint, "__metadata__")
}


def usage(name: str) -> str:
    return f"{name}={QUIRKS[name].value}" if QUIRKS[name].value else name


def parse_quirks(words: Iterable[str], *protocol: str) -> Quirks:
    """From words such as `one-speed` and `position-scale=51.2`.

    With `protocol`, a scheme and its driver's folder, the quirks of other protocols are refused.
    """
    values: dict[str, Any] = {}
    for word in words:
        name, equals, text = word.partition("=")
        name = name.strip().lower().replace("_", "-")
        if not (quirk := QUIRKS.get(name)):
            close = difflib.get_close_matches(name, QUIRKS, 1)
            hint = f"did you mean {close[0]}?" if close else "`foveate simulate --help` lists them"
            raise UsageError(f"there is no quirk {name!r}; {hint}")
        if protocol and not quirk.applies_to(*protocol):
            raise UsageError(f"{name} is a quirk of {' and '.join(quirk.protocols)}, not of {protocol[0]}")
        try:
            if bool(equals) != bool(quirk.value):
                raise ValueError(text)
            values[name.replace("-", "_")] = quirk.parse(text) if equals else True
        except ValueError:
            raise UsageError(f"write that quirk as {usage(name)}, not {word!r}") from None
    return Quirks(**values)
