"""What `foveate simulate` does: serve virtual heads, and tell what happens to them."""

import json
import math
import signal
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

import msgspec
from msgspec.structs import replace

from foveate.errors import FoveateError, UsageError
from foveate.ptz.address import PtzAddress, parse_ptz
from foveate.ptz.dissect import describe
from foveate.ptz.registry import DRIVERS
from foveate.sim.quirks import Quirks
from foveate.sim.servers.cameras import VirtualCamera, camera_for, head_for, virtual_address
from foveate.sim.servers.channel_model import LineFaults
from foveate.sim.servers.device import Chain
from foveate.sim.servers.rpc_device import RpcDevice
from foveate.sim.servers.serving import serve

HTTP_PORT = 8000
"""Port 80 would need root."""
POLL_S = 0.1

_OPTION_FLAGS = {"baud": "--baud", "profile": "--model", "framing": "--raw", "replies": "--one-way"}


def served_address(
    scheme: str, options: Mapping[str, object], cameras: int, port: int | None, link: Path | None
) -> PtzAddress:
    """`options` are those of an address, with None for the ones that were not given."""
    driver = DRIVERS[scheme]
    flags = _OPTION_FLAGS | {"address": "--cameras"}
    takes = [flag for name, flag in flags.items() if name in driver.options and name != driver.channel_option]
    takes.append("--port" if driver.port else "--link")
    given = {name: value for name, value in options.items() if value is not None}
    others = {"--cameras": cameras > 1, "--port": port is not None, "--link": link is not None}
    for flag in [*(flags[name] for name in given), *(flag for flag, used in others.items() if used)]:
        if flag not in takes:
            raise UsageError(f"{flag} does not apply to {scheme}, which takes {', '.join(takes)}")
    address = virtual_address(f"{scheme}?{urlencode(given)}")
    if port is None:
        port = HTTP_PORT if driver.transport == "http" else address.port
    return replace(address, port=port)


def run_simulator(
    address: PtzAddress,
    count: int,
    quirks: Quirks,
    faults: LineFaults,
    link: Path | None,
    seconds: float | None,
    as_json: bool,
) -> None:
    units = [address.with_options(address=unit) for unit in range(1, count + 1)]
    cameras = [camera_for(head_for(address, quirks), unit, last=unit is units[-1]) for unit in units]
    try:
        server = serve(address, Chain(cameras) if count > 1 else cameras[0], faults, address.port, link)
    except OSError as error:
        place, fix = (link, "--link") if link else (f"port {address.port}", "--port")
        raise FoveateError(f"cannot serve at {place}: {error.strerror}. Choose another with {fix}.") from None

    def say(line: str, **fields: object) -> None:
        print(json.dumps(fields) if as_json else line, flush=True)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt, BrokenPipeError), server:
        first = parse_ptz(server.url)
        assert first
        for number in range(1, count + 1):
            url = str(first.with_options(address=number))
            say(f"head {number}: --ptz '{url}'", head=number, ptz=url)
        start_s, was_moving = time.monotonic(), [False] * count
        while (elapsed_s := time.monotonic() - start_s) < (math.inf if seconds is None else seconds):
            for number, camera in enumerate(cameras, 1):
                with server.lock:
                    now_ns, commands = time.monotonic_ns(), _take_commands(camera, address.scheme)
                    pose, moving = camera.head.pose(now_ns), camera.head.moving(now_ns)
                if was_moving[number - 1] and not moving:
                    commands.append("at rest")
                was_moving[number - 1] = moving
                zoom = camera.head.profile.magnification_at(pose.zoom_position)
                where = f"pan {pose.pan_deg:7.2f}°  tilt {pose.tilt_deg:6.2f}°  zoom {zoom:5.2f}×"
                fields = {"time_s": elapsed_s, "pan": pose.pan_deg, "tilt": pose.tilt_deg, "zoom": zoom}
                for words in commands:
                    say(
                        f"{elapsed_s:7.1f} s  head {number}  {where}  {words}",
                        head=number,
                        **fields,
                        words=words,
                    )
            time.sleep(POLL_S)


def _take_commands(camera: VirtualCamera, scheme: str) -> list[str]:
    """What it received since the last call, without the inquiries, which come many times a second."""
    if isinstance(camera, RpcDevice):
        calls = (call for call in camera.handled if not call.name.startswith("Get"))
        commands = [describe(scheme, "tx", msgspec.json.encode(call)) for call in calls]
    else:
        packets = ((describe(scheme, "tx", packet.data), packet.data.hex(" ")) for packet in camera.handled)
        commands = [f"{words} [{data}]" for words, data in packets if not words.endswith("?")]
    camera.handled.clear()
    return commands
