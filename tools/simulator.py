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
from foveate.sim.servers.cameras import camera_for, head_for, virtual_address
from foveate.sim.servers.channel_model import LineFaults
from foveate.sim.servers.device import Chain
from foveate.sim.servers.pelco import PelcoCamera
from foveate.sim.servers.rpc_device import RpcDevice
from foveate.sim.servers.serving import serve
from foveate.sim.servers.visca import ViscaCamera

ONVIF_PORT = 8000
"""Its own port, 80, would need root."""
LOOK_S = 0.1

_FLAGS = {"baud": "--baud", "profile": "--model", "framing": "--raw", "replies": "--one-way"}
_TAKES = {
    "visca": ("--baud", "--model", "--one-way", "--cameras", "--link"),
    "visca+udp": ("--model", "--raw", "--one-way", "--port"),
    "visca+tcp": ("--model", "--one-way", "--cameras", "--port"),
    "pelco-d": ("--baud", "--one-way", "--cameras", "--link"),
    "pelco-d+tcp": ("--one-way", "--cameras", "--port"),
    "onvif": ("--port",),
}


def served_address(
    scheme: str, options: Mapping[str, object], cameras: int, port: int | None, link: Path | None
) -> PtzAddress:
    """`options` are those of an address, with None for the ones that were not given."""
    given = {name: value for name, value in options.items() if value is not None}
    others = {"--cameras": cameras > 1, "--port": port is not None, "--link": link is not None}
    for flag in [*(_FLAGS[name] for name in given), *(flag for flag, used in others.items() if used)]:
        if flag not in _TAKES[scheme]:
            raise UsageError(f"{flag} does not apply to {scheme}, which takes {', '.join(_TAKES[scheme])}")
    address = virtual_address(f"{scheme}?{urlencode(given)}")
    return replace(
        address, port=port if port is not None else ONVIF_PORT if scheme == "onvif" else address.port
    )


def run_simulator(
    address: PtzAddress,
    count: int,
    faults: LineFaults,
    link: Path | None,
    seconds: float | None,
    as_json: bool,
) -> None:
    cameras = [
        camera_for(head_for(address), replace(address, address=n + 1), n + 1 == count) for n in range(count)
    ]
    try:
        server = serve(address, Chain(cameras) if count > 1 else cameras[0], faults, address.port, link)
    except OSError as error:
        place, mend = (link, "--link") if link else (f"port {address.port}", "--port")
        raise FoveateError(
            f"cannot serve at {place}: {error.strerror}. Choose another with {mend}."
        ) from None

    def say(line: str, **fields: object) -> None:
        print(json.dumps(fields) if as_json else line, flush=True)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt, BrokenPipeError), server:
        first = parse_ptz(server.url)
        assert first
        for number in range(1, count + 1):
            url = str(replace(first, address=number))
            say(f"head {number}: --ptz '{url}'", head=number, ptz=url)
        start_s, was_moving = time.monotonic(), [False] * count
        while (elapsed_s := time.monotonic() - start_s) < (math.inf if seconds is None else seconds):
            for number, camera in enumerate(cameras, 1):
                with server.lock:
                    now_ns, orders = time.monotonic_ns(), _orders(camera)
                    pose, moving = camera.head.pose(now_ns), camera.head.moving(now_ns)
                if was_moving[number - 1] and not moving:
                    orders.append("at rest")
                was_moving[number - 1], zoom = (
                    moving,
                    camera.head.profile.magnification_at(pose.zoom_position),
                )
                for words in orders:
                    where = f"pan {pose.pan_deg:7.2f}°  tilt {pose.tilt_deg:6.2f}°  zoom {zoom:5.2f}×"
                    fields = {"pan": pose.pan_deg, "tilt": pose.tilt_deg, "zoom": zoom, "words": words}
                    say(
                        f"{elapsed_s:7.1f} s  head {number}  {where}  {words}",
                        head=number,
                        time_s=elapsed_s,
                        **fields,
                    )
            time.sleep(LOOK_S)


def _orders(camera: ViscaCamera | PelcoCamera | RpcDevice) -> list[str]:
    """What it was told since the last call, without the questions, which come many times a second."""
    if isinstance(camera, RpcDevice):
        calls = (call for call in camera.handled if not call.name.startswith("Get"))
        orders = [describe("onvif", "tx", msgspec.json.encode(call)) for call in calls]
    else:
        protocol = "visca" if isinstance(camera, ViscaCamera) else "pelco-d"
        said = ((describe(protocol, "tx", packet.data), packet.data.hex(" ")) for packet in camera.handled)
        orders = [f"{words} [{data}]" for words, data in said if not words.endswith("?")]
    camera.handled.clear()
    return orders
