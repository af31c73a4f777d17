"""Digests of what control commands in seeded closed-loop runs of every scenario over every link.

Run it before and after a change that should leave behaviour alone, and compare the outputs. Each case runs
twice: uncalibrated with default settings, and calibrated with zoom, limits, an operator and an outage.
"""

import hashlib
import sys

import msgspec

from foveate.bus import requests
from foveate.bus.messages import Command, Event, Pose, Wire
from foveate.calibration import Calibration
from foveate.control.controller import Controller
from foveate.control.eptz.loop import EptzLoop
from foveate.control.inputs import OperatorRequest
from foveate.control.loop import ControlLoop
from foveate.control.settings import ControlSettings
from foveate.ptz.connect import link_over
from foveate.ptz.drivers.digital.driver import DigitalLink
from foveate.sim.rig import Rig
from foveate.sim.scenarios import SCENARIOS, scenario
from foveate.sim.servers.cameras import camera_for, head_for, virtual_address
from foveate.sim.servers.channel_model import LineFaults
from foveate.sim.servers.memory import MemoryPort
from foveate.tools.rehearsal.closed_loop import CAMERA, ClosedLoop
from foveate.tools.rehearsal.perception import NoisyGroundTruth

LINKS = (
    "visca",
    "visca?replies=no&profile=evi-d30",
    "visca+tcp?profile=srg-300h",
    "visca+udp?profile=srg-300h",
    "visca+udp?framing=raw",
    "pelco-d",
    "pelco-d+tcp?replies=no",
    "onvif",
    "uvc",
    "digital",
)
SECONDS = 24
DELAY_S = 0.2
BUSY = ControlSettings(
    face_size=0.15, home=(5, 2), widen_after_s=0.8, home_after_s=1.6, resume_after_s=1, max_speed_dps=60
)
REQUESTS = {
    9.0: requests.Move(pan=0.3, tilt=-0.1, zoom=0.5),
    9.8: requests.Preset(number=1, store=True),
    12.0: requests.Pause(),
    12.2: requests.Goto(pan=-8, tilt=3, zoom=1.5),
    13.8: requests.Preset(number=1),
    14.2: requests.Stop(),
    14.5: requests.Home(),
    15.0: requests.Resume(),
}
OUTAGE_S = 19.0, 19.6


def run(name: str, link: str, busy: bool, seed: int) -> list:
    settings, port = BUSY if busy else ControlSettings(), None
    if busy and link in ("visca", "onvif"):
        settings = msgspec.structs.replace(settings, pan_limits=(-20, 18), tilt_limits=(-10, 10))
    if link == "digital":
        rig = Rig(scenario(name, seed), video_delay_s=DELAY_S, seed=seed)
        rig.link = DigitalLink(CAMERA)
        loop = EptzLoop(rig.link, CAMERA, settings)
    else:
        address = virtual_address(link)
        head = head_for(address)
        rig = Rig(scenario(name, seed), head=head, video_delay_s=DELAY_S, seed=seed)
        faults = LineFaults(loss=0.05) if "udp" in link else None
        port = MemoryPort(camera_for(head, address), address, faults, seed)
        rig.link = link_over(port, {CAMERA: address})
        calibration = Calibration(profile=head.profile, video_delay_s=DELAY_S) if busy else None
        loop = ControlLoop(rig.link, {CAMERA: Controller(settings, calibration)})
    closed_loop = ClosedLoop(rig, loop, NoisyGroundTruth(seed))
    for at_s, request in REQUESTS.items() if busy else ():
        closed_loop.run(at_s)
        loop.enqueue(CAMERA, OperatorRequest(request))
    for at_s, plugged in zip(OUTAGE_S, (False, True), strict=True) if busy and port else ():
        closed_loop.run(at_s)
        port.plugged = plugged
    closed_loop.run(SECONDS)
    return closed_loop.messages


def digest(rows: list) -> str:
    return f"{len(rows):5} {hashlib.sha256(msgspec.json.encode(rows)).hexdigest()[:8]}"


def main() -> None:
    """Arguments keep only the cases whose line would hold one of them."""
    for seed, name in enumerate(SCENARIOS):
        for link in LINKS:
            for busy in False, True:
                case = f"{name} {link} {'busy' if busy else 'plain'}"
                if sys.argv[1:] and not any(word in case for word in sys.argv[1:]):
                    continue
                messages = run(name, link, busy, seed)
                parts = {
                    "commands": [(m.t_ns, m.motion, m.mode) for m in messages if isinstance(m, Command)],
                    "wire": [(m.t_ns, m.direction, m.data) for m in messages if isinstance(m, Wire)],
                    "events": [(m.t_ns, m.event) for m in messages if isinstance(m, Event)],
                    "poses": [
                        (m.t_ns, m.pan, m.tilt, m.zoom, m.mode) for m in messages if isinstance(m, Pose)
                    ],
                }
                print(f"{case:50}", *(f"{part} {digest(rows)}" for part, rows in parts.items()), sep="  ")


if __name__ == "__main__":
    main()
