"""The table of virtual cameras: which one answers to the addresses of each driver."""

from collections.abc import Callable
from typing import NamedTuple

from foveate.errors import UsageError
from foveate.ptz.address import PtzAddress, parse_ptz
from foveate.ptz.drivers.canon.codec import CR_N500
from foveate.ptz.drivers.onvif.model import ONVIF_DOME
from foveate.ptz.drivers.panasonic.codec import AW_HEAD
from foveate.ptz.drivers.pelco.model import PELCO_DOME
from foveate.ptz.drivers.uvc.model import UvcModel
from foveate.ptz.drivers.visca.models import EVI_D30, MODELS
from foveate.ptz.profile import HeadProfile
from foveate.ptz.registry import DRIVERS
from foveate.sim.head import VirtualHead
from foveate.sim.quirks import Quirks
from foveate.sim.servers.canon import CanonCamera
from foveate.sim.servers.device import Chain, Device
from foveate.sim.servers.onvif import OnvifCamera
from foveate.sim.servers.panasonic import PanasonicCamera
from foveate.sim.servers.pelco import PelcoCamera
from foveate.sim.servers.rpc_device import RpcDevice
from foveate.sim.servers.sony import SonyDevice
from foveate.sim.servers.uvc import GIMBAL, UvcCamera
from foveate.sim.servers.visca import ViscaCamera

VirtualCamera = ViscaCamera | PelcoCamera | RpcDevice


class CameraType(NamedTuple):
    profile: HeadProfile
    build: Callable[[VirtualHead, int, bool], VirtualCamera]
    """From the head, its number on the line, and whether it ends a daisy chain."""


CAMERA_TYPES = {
    "visca": CameraType(EVI_D30, lambda head, unit, last: ViscaCamera(head, address=unit, last=last)),
    "pelco": CameraType(PELCO_DOME, lambda head, unit, last: PelcoCamera(head, unit)),
    "panasonic": CameraType(AW_HEAD, lambda head, unit, last: PanasonicCamera(head)),
    "canon": CameraType(CR_N500.profile, lambda head, unit, last: CanonCamera(head)),
    "onvif": CameraType(ONVIF_DOME, lambda head, unit, last: OnvifCamera(head)),
    "uvc": CameraType(UvcModel(GIMBAL).profile, lambda head, unit, last: UvcCamera(head)),
}
"""By the driver's folder."""


def virtual_address(kind: str) -> PtzAddress:
    """The address of a virtual head, from a scheme and options such as `pelco-d?baud=9600`."""
    scheme, _, options = kind.partition("?")
    place = "virtual" if scheme in DRIVERS and DRIVERS[scheme].port else "/virtual"
    if not (address := parse_ptz(f"{scheme}://{place}?{options}")):
        raise UsageError(f"there is no virtual head of the kind {kind!r}")
    return address


def head_for(address: PtzAddress, quirks: Quirks | None = None) -> VirtualHead:
    """One with the data sheet that the driver assumes, or of the VISCA model that the address names."""
    model = MODELS.get(str(address.options.get("profile")))
    return VirtualHead(model.profile if model else CAMERA_TYPES[address.driver.folder].profile, quirks=quirks)


def camera_for(head: VirtualHead, address: PtzAddress, last: bool = True) -> VirtualCamera:
    """`last` is for the end of a daisy chain."""
    return CAMERA_TYPES[address.driver.folder].build(head, address.unit, last)


def framed(camera: Device, address: PtzAddress) -> Device:
    first = camera.cameras[0] if isinstance(camera, Chain) else camera
    quirks = first.head.quirks if isinstance(first, ViscaCamera) else Quirks()
    if address.options.get("framing") != "sony" or quirks.switched_off:
        return camera
    return SonyDevice(camera, quirks.stuck_sequence)
