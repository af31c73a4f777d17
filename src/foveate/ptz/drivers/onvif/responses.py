"""The parts of ONVIF's answers that matter to us. Cameras leave out much, so nearly all is optional."""

import re
from collections.abc import Container
from urllib.parse import SplitResult, urlsplit

from msgspec import Struct, field

NAMESPACES = {
    "Device": "http://www.onvif.org/ver10/device/wsdl",
    "Media": "http://www.onvif.org/ver10/media/wsdl",
    "PTZ": "http://www.onvif.org/ver20/ptz/wsdl",
}


class _Response(Struct, frozen=True, rename="pascal"):
    pass


class DeviceInformation(_Response, frozen=True):
    manufacturer: str = ""
    model: str = ""
    serial_number: str = ""

    def __str__(self) -> str:
        return f"{self.manufacturer} {self.model} {self.serial_number}"


class Configuration(Struct, frozen=True):
    token: str = ""


class MediaProfile(_Response, frozen=True):
    token: str = field(name="token")
    name: str = ""
    ptz: Configuration | None = field(default=None, name="PTZConfiguration")


class Range(_Response, frozen=True):
    min: float = 0.0
    max: float = 0.0

    def or_else(self, low: float, high: float) -> tuple[float, float]:
        """Some cameras give 0 to 0."""
        return (self.min, self.max) if -1e9 < self.min < self.max < 1e9 else (low, high)


class CoordinateSpace(_Response, frozen=True):
    uri: str = field(default="", name="URI")
    x_range: Range = Range()
    y_range: Range = Range()


class Spaces(_Response, frozen=True):
    absolute_pan_tilt_position_space: tuple[CoordinateSpace, ...] = ()
    absolute_zoom_position_space: tuple[CoordinateSpace, ...] = ()
    continuous_pan_tilt_velocity_space: tuple[CoordinateSpace, ...] = ()
    continuous_zoom_velocity_space: tuple[CoordinateSpace, ...] = ()


class Options(_Response, frozen=True):
    spaces: Spaces
    timeout_s: Range = field(default=Range(), name="PTZTimeout")


class Node(_Response, frozen=True):
    spaces: Spaces = field(name="SupportedPTZSpaces")


class Vector(Struct, frozen=True):
    x: float
    y: float = 0.0
    space: str = ""


class PtzPosition(_Response, frozen=True):
    pan_tilt: Vector
    zoom: Vector | None = None


class PtzStatus(_Response, frozen=True):
    position: PtzPosition


class StoredPreset(_Response, frozen=True):
    token: str = field(name="token")
    name: str = ""


def split_address(url: str) -> SplitResult:
    """An address that a camera gives. Some write its port twice, as in `host:80:80`."""
    parts = urlsplit(url.strip())
    return parts._replace(netloc=re.sub(r"(:\d+):\d+$", r"\1", parts.netloc))


def choose_profile(profiles: list[MediaProfile], wanted: str, steerable: bool = True) -> MediaProfile:
    """The first that can steer, unless one is wanted by name or token. Raises ValueError with the reason."""
    fit = sorted((profile for profile in profiles if profile.ptz or not steerable), key=lambda p: not p.ptz)
    if not fit:
        raise ValueError("none of its media profiles has pan and tilt; for a fixed camera, use `digital`")
    for profile in fit:
        if wanted in ("", profile.name, profile.token):
            return profile
    names = ", ".join(repr(profile.name or profile.token) for profile in fit)
    raise ValueError(f"it has no usable profile {wanted!r}, only {names}")


def preset_token(presets: list[StoredPreset], number: int, special: Container[int] = ()) -> str | None:
    """That of the preset named `number`, as ours are, or else of one whose token ends in that number.

    The tokens in `special` are commands, not places, and are never chosen by their number.
    """
    named = [preset for preset in presets if preset.name == str(number)]
    numbered = [
        preset
        for preset in presets
        if not preset.name.isdecimal() and re.fullmatch(rf"\D*0*{number}", preset.token)
    ]
    return next((preset.token for preset in named + ([] if number in special else numbered)), None)
