"""Which virtual camera answers to which kind of address."""

from foveate.errors import UsageError
from foveate.ptz.address import PtzAddress, parse_ptz
from foveate.ptz.drivers.onvif.model import ONVIF_DOME
from foveate.ptz.drivers.pelco.model import PELCO_DOME
from foveate.ptz.drivers.uvc.model import UvcModel
from foveate.ptz.drivers.visca.models import MODELS
from foveate.sim.head import VirtualHead
from foveate.sim.servers.device import Device
from foveate.sim.servers.onvif import OnvifCamera
from foveate.sim.servers.pelco import PelcoCamera
from foveate.sim.servers.rpc_device import RpcDevice
from foveate.sim.servers.sony import SonyFraming
from foveate.sim.servers.uvc import GIMBAL, UvcCamera
from foveate.sim.servers.visca import ViscaCamera


def virtual_address(kind: str) -> PtzAddress:
    """The address of a virtual head, from a scheme and options such as `pelco-d?baud=9600`."""
    scheme, _, options = kind.partition("?")
    place = "virtual" if "+" in scheme or scheme == "onvif" else "/virtual"
    if not (address := parse_ptz(f"{scheme}://{place}?{options}")):
        raise UsageError(f"there is no virtual head of the kind {kind!r}")
    return address


def head_for(address: PtzAddress) -> VirtualHead:
    """One that moves just as the driver assumes. Over VISCA it is an EVI-D30, unless a profile is named."""
    if address.scheme.startswith("visca"):
        return VirtualHead(MODELS[address.profile or "evi-d30"].profile)
    if address.scheme == "uvc":
        return VirtualHead(UvcModel(GIMBAL).profile)
    return VirtualHead(ONVIF_DOME if address.scheme == "onvif" else PELCO_DOME)


def camera_for(
    head: VirtualHead, address: PtzAddress, last: bool = True
) -> ViscaCamera | PelcoCamera | RpcDevice:
    """`last` is for the end of a daisy chain."""
    if address.scheme.startswith("visca"):
        return ViscaCamera(head, address=address.address, last=last)
    if address.scheme.startswith("pelco-d"):
        return PelcoCamera(head, address.address)
    return OnvifCamera(head) if address.scheme == "onvif" else UvcCamera(head)


def framed(camera: Device, address: PtzAddress) -> Device:
    return SonyFraming(camera) if address.scheme == "visca+udp" and address.framing == "sony" else camera
