"""From addresses to a link, through the plugin that the table of drivers names."""

import errno
import os
import stat
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from foveate.errors import FoveateError
from foveate.ptz.address import PtzAddress, group_by_link
from foveate.ptz.link import Link, LinkGroup
from foveate.ptz.plugin import AnyPort, Heads, Plugin
from foveate.ptz.position_options import with_position_options
from foveate.ptz.registry import DriverSpec
from foveate.ptz.transport.port import explain_device


def plugin_of(driver: DriverSpec) -> Plugin:
    plugin: Plugin = import_module(f"foveate.ptz.drivers.{driver.folder}.plugin").PLUGIN
    return plugin


def open_link(heads: Mapping[str, PtzAddress], exclusive: bool = True) -> Link:
    """A link to these cameras' heads. It returns at once, and connects as it is polled.

    Unless `exclusive` is False, a serial port is locked, and one that is locked already counts as down.
    """
    links: dict[str, Link] = {}
    for group in group_by_link(heads):
        links |= plugin_of(next(iter(group.values())).driver).open(group, exclusive)
    distinct = set(links.values())
    return with_position_options(distinct.pop() if len(distinct) == 1 else LinkGroup(links), heads)


def link_over(port: AnyPort, heads: Heads) -> Link:
    """The link for heads of one scheme on a port of the caller's choosing."""
    return with_position_options(plugin_of(next(iter(heads.values())).driver).link_over(port, heads), heads)


def check_reachable(address: PtzAddress) -> None:
    """Raise FoveateError if the head's device is missing or forbidden, or its library. Nothing is opened."""
    plugin_of(address.driver).check_installed()
    if not address.device:
        return
    try:
        if not stat.S_ISCHR(Path(address.device).stat().st_mode):
            raise OSError(errno.ENOTTY, "it is not a device")
        if not os.access(address.device, os.R_OK | os.W_OK):
            raise OSError(errno.EACCES, "")
    except OSError as error:
        group = "video" if address.driver.transport == "v4l2" else "dialout"
        raise FoveateError(explain_device(address.device, error, group)) from None
