"""From addresses to a link: the one place that knows every driver."""

import errno
import os
import stat
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from foveate.errors import FoveateError
from foveate.ptz.address import PtzAddress, group_by_link
from foveate.ptz.drivers.digital.driver import DigitalLink
from foveate.ptz.drivers.onvif.driver import OnvifDriver, OnvifStatusPoller
from foveate.ptz.drivers.pelco import codec as pelco
from foveate.ptz.drivers.pelco.driver import PelcoDriver
from foveate.ptz.drivers.uvc.controls import ControlPort
from foveate.ptz.drivers.uvc.driver import UvcDriver
from foveate.ptz.drivers.visca import codec
from foveate.ptz.drivers.visca.driver import ViscaDriver
from foveate.ptz.drivers.visca.ip_framing import DatagramFramer, ViscaOverIpDriver
from foveate.ptz.drivers.visca.udp_driver import ViscaUdpDriver
from foveate.ptz.link import Group, Link
from foveate.ptz.port_link import PortLink
from foveate.ptz.software_head import presets_path
from foveate.ptz.transport.rpc import ReplyRouter
from foveate.ptz.transport.stream import Port, SerialPort, TcpPort, explain_device
from foveate.ptz.transport.udp import SharedSocket, UdpPort


def open_link(heads: Mapping[str, PtzAddress], exclusive: bool = True) -> Link:
    """A link to these cameras' heads. It returns at once, and connects as it is polled.

    Unless `exclusive` is False, a serial port is locked, and one that is locked already counts as down.
    """
    links: dict[str, Link] = {}
    for group in group_by_link(heads):
        camera, first = next(iter(group.items()))
        if first.scheme == "digital":
            links[camera] = DigitalLink(camera, presets_path(camera, first.scheme))
        elif first.scheme == "visca+udp":
            sockets: dict[str, SharedSocket] = {}
            for camera, head in group.items():
                links[camera] = link_over(UdpPort(head.host, head.port, sockets), {camera: head})
        else:
            links |= dict.fromkeys(group, link_over(_port(first, exclusive), group))
    distinct = set(links.values())
    return distinct.pop() if len(distinct) == 1 else Group(links)


def _port(address: PtzAddress, exclusive: bool) -> Port:
    if address.scheme == "onvif":
        from foveate.ptz.drivers.onvif.port import (
            SoapPort,  # asyncio would slow the start of every other driver.
        )

        return SoapPort(address, stopping=not exclusive)
    if address.scheme == "uvc":
        return ControlPort(address.device)
    if address.host:
        return TcpPort(address.host, address.port)
    return SerialPort(address.device, address.baud, exclusive)


def link_over(port: Port, heads: Mapping[str, PtzAddress]) -> PortLink:
    """The link for heads of one protocol on a port of the caller's choosing."""
    camera, first = next(iter(heads.items()))
    match first.scheme:
        case "onvif":
            driver = OnvifDriver(camera, first)
            return PortLink(port, [driver, OnvifStatusPoller(driver)], ReplyRouter)
        case "uvc":
            return PortLink(port, [UvcDriver(camera, first, presets_path(camera, first.scheme))], ReplyRouter)
        case "pelco-d" | "pelco-d+tcp":
            domes = [PelcoDriver(camera, head, port) for camera, head in heads.items()]
            return PortLink(port, domes, partial(pelco.PelcoFramer, pelco.ANSWERS.values()))
        case "visca+udp" if first.framing == "sony":
            return PortLink(port, [ViscaOverIpDriver(camera, first, port)], DatagramFramer)
        case "visca+udp":
            return PortLink(port, [ViscaUdpDriver(camera, first, port)], codec.ReplyFramer)
    drivers = [ViscaDriver(camera, head, port, len(heads)) for camera, head in heads.items()]
    return PortLink(port, drivers, codec.ReplyFramer, opening=codec.END if first.device else b"")


def check_reachable(address: PtzAddress) -> None:
    """Raise FoveateError if the head's device is missing or forbidden, or its library. Nothing is opened."""
    if address.scheme == "onvif":
        from foveate.ptz.drivers.onvif.port import require_library

        require_library()
    if not address.device:
        return
    try:
        if not stat.S_ISCHR(Path(address.device).stat().st_mode):
            raise OSError(errno.ENOTTY, "it is not a device")
        if not os.access(address.device, os.R_OK | os.W_OK):
            raise OSError(errno.EACCES, "")
    except OSError as error:
        group = "video" if address.scheme == "uvc" else "dialout"
        raise FoveateError(explain_device(address.device, error, group)) from None
