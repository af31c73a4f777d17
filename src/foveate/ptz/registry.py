"""The table of drivers: one row for each scheme that an address can have.

A row is plain data, so reading a config imports no driver. The code behind it is the `Plugin` in
`drivers/FOLDER/plugin.py`, which `connect.py` imports when a head is opened, probed or dissected.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from foveate.ptz.options import YES_NO, Option, OptionValue, baud, choice, number, scale, travel

Transport = Literal["serial", "tcp", "udp", "http", "v4l2", "none"]

DIGITAL_WIDTH = 1280


class DriverSpec(NamedTuple):
    scheme: str
    folder: str
    transport: Transport
    options: Mapping[str, Option]
    aliases: tuple[str, ...] = ()
    port: int = 0
    """The default, for a network transport."""
    other_port: tuple[int, str, OptionValue] | None = None
    """A port, and an option with the value that goes with it. Either implies the other."""
    more_ports: tuple[int, ...] = ()
    """Where else cameras serve it, for the search of a host."""
    switch_advice: str = ""
    """For a host that is up, and does not speak the protocol."""
    path: str = ""
    """What may follow the host, as in addresses that other programs show. It is ignored."""
    channel_option: str = ""
    """The option, other than `address`, that chooses among several heads at one endpoint."""
    has_login: bool = False
    """Connecting then takes several calls, and the camera locks the account after a few failures."""
    acknowledges: bool = True
    """Whether the head answers commands. Otherwise only a position shows that it is there."""
    names_stream: bool = False
    """Whether the camera, or its make, tells the address of its video."""

    @property
    def passes_through(self) -> bool:
        """Whether the head takes the commands of our VISCA port as they are."""
        return self.folder == "visca"

    @property
    def physical(self) -> bool:
        """False for a head that is only a crop of the picture, and has no motors to stop or calibrate."""
        return self.transport != "none"


def _visca_model(text: str) -> OptionValue:
    from foveate.ptz.drivers.visca.models import ALIASES, MODELS

    return choice({model: model for model in MODELS} | ALIASES)(text)


_YES, _NO = Option(True, choice(YES_NO)), Option(False, choice(YES_NO))
_SCALES = {"position": _YES, "pan_scale": scale("pan"), "tilt_scale": scale("tilt")}
_POSITIONS = {"position": _YES, "goto": _YES, "pan": travel("pan", 180), "tilt": travel("tilt", 90)}
_MODEL = Option("", _visca_model)
_FRAMING = Option("sony", choice({"sony": "sony", "raw": "raw"}))
_VISCA = {"address": number(1, 1, 7), "profile": _MODEL, "replies": _YES} | _SCALES
_PRESETS = Option("safe", choice({"safe": "safe", "all": "all"}))
_PELCO = {"address": number(1, 1, 255), "replies": _YES, "presets": _PRESETS} | _POSITIONS | _SCALES
_HTTPS = {"tls": _NO, "verify": _YES}
_VISCA_SWITCH = "Many cameras ship with VISCA over IP off: switch it on in the camera's menu or web page"

_ROWS = (
    DriverSpec("visca", "visca", "serial", {"baud": baud(9600)} | _VISCA),
    DriverSpec(
        "visca+udp",
        "visca",
        "udp",
        {"profile": _MODEL, "framing": _FRAMING, "sequence": _YES, "replies": _YES} | _SCALES,
        port=52381,
        other_port=(1259, "framing", "raw"),
        more_ports=(1259,),
        switch_advice=_VISCA_SWITCH,
    ),
    DriverSpec("visca+tcp", "visca", "tcp", _VISCA, port=5678, switch_advice=_VISCA_SWITCH),
    DriverSpec(
        "pelco-d",
        "pelco",
        "serial",
        {"baud": baud(2400)} | _PELCO,
        aliases=("pelcod", "pelco", "pelco_d"),
        acknowledges=False,
    ),
    DriverSpec("pelco-d+tcp", "pelco", "tcp", _PELCO, port=4001, acknowledges=False),
    *(
        DriverSpec(
            make,
            make,
            "http",
            _HTTPS | _SCALES,
            port=80,
            other_port=(443, "tls", True),
            has_login=True,
            names_stream=True,
        )
        for make in ("panasonic", "canon")
    ),
    DriverSpec(
        "onvif",
        "onvif",
        "http",
        {"profile": Option("", str)} | _HTTPS | _POSITIONS,
        port=80,
        other_port=(443, "tls", True),
        more_ports=(8000, 8899, 2020),
        switch_advice="Many cameras ship with ONVIF off: switch it on in the camera's web page or app",
        path="/onvif/device_service",
        channel_option="profile",
        has_login=True,
        names_stream=True,
    ),
    DriverSpec("uvc", "uvc", "v4l2", {"goto": _YES, "position": _YES}, aliases=("v4l2",)),
    DriverSpec("digital", "digital", "none", {"width": number(DIGITAL_WIDTH, 64, 7680)}),
)
DRIVERS = {row.scheme: row for row in _ROWS}
WIRE_ALIASES = {"visca-ip": "visca+udp"}
"""The `protocol` of a `wire` message is a scheme, or one of these."""


def drivers_on(transport: Transport) -> list[DriverSpec]:
    """In the order of the table. The first is assumed for a device that is named without a scheme."""
    return [row for row in _ROWS if row.transport == transport]
