"""From addresses to a link: the one place that knows every driver."""

import errno
import os
import stat
from collections.abc import Mapping
from pathlib import Path

from foveate.errors import FoveateError
from foveate.ptz.address import PtzAddress, group_by_link
from foveate.ptz.line import Line
from foveate.ptz.link import Group, Link
from foveate.ptz.ports import Port, SerialPort, TcpPort, explain_device
from foveate.ptz.udp import SharedSocket, UdpPort
from foveate.ptz.visca import codec
from foveate.ptz.visca.driver import ViscaDriver
from foveate.ptz.visca.sony import Datagrams, SonyDriver


def open_link(heads: Mapping[str, PtzAddress], exclusive: bool = True) -> Link:
    """A link to these cameras' heads. It returns at once, and connects as it is polled.

    Unless `exclusive` is False, a serial port is locked, and one that is locked already counts as down.
    """
    links: dict[str, Link] = {}
    for group in group_by_link(heads):
        first = next(iter(group.values()))
        if first.scheme == "visca+udp":
            sockets: dict[str, SharedSocket] = {}
            for camera, head in group.items():
                links[camera] = line_over(UdpPort(head.host, head.port, sockets), {camera: head})
        else:
            port = (
                TcpPort(first.host, first.port)
                if first.host
                else SerialPort(first.device, first.baud, exclusive)
            )
            links |= dict.fromkeys(group, line_over(port, group))
    distinct = set(links.values())
    return distinct.pop() if len(distinct) == 1 else Group(links)


def line_over(port: Port, heads: Mapping[str, PtzAddress]) -> Line:
    """The link for heads of one protocol on a port of the caller's choosing."""
    camera, first = next(iter(heads.items()))
    if first.scheme == "visca+udp" and first.framing == "sony":
        return Line(port, [SonyDriver(camera, first, port)], Datagrams)
    drivers = [ViscaDriver(camera, head, port, len(heads)) for camera, head in heads.items()]
    return Line(port, drivers, codec.ReplySplitter, opening=codec.END if first.device else b"")


def check_reachable(address: PtzAddress) -> None:
    """Raise FoveateError if the head's device is missing or forbidden. It is not opened."""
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
