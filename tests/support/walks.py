"""A walker followed through each kind of link, always with the speeds and lens of an EVI-D30."""

import dataclasses
from typing import NamedTuple

from msgspec.structs import replace

from foveate.control.calibration import Calibration
from foveate.ptz.profile import even_speeds
from foveate.ptz.visca.models import EVI_D30
from foveate.sim.head import VirtualHead
from foveate.sim.rig import Rig
from foveate.sim.scenarios import scenario
from foveate.sim.servers.medium import LineFaults
from foveate.sim.servers.memory import memory_link
from foveate.tools.rehearsal.eyes import StandIn
from foveate.tools.rehearsal.stage import Stage

VIDEO_DELAY_S = 0.2


class Way(NamedTuple):
    kind: str
    command_delay_s: float
    faults: LineFaults = LineFaults()
    codes: tuple[int, int] = (24, 20)
    """Into how many speeds the protocol divides pan and tilt."""

    @property
    def truth(self):
        pan, tilt = (
            replace(axis, speeds_dps=even_speeds(axis.speeds_dps[-1] / codes, axis.speeds_dps[-1], codes))
            for axis, codes in zip((EVI_D30.pan, EVI_D30.tilt), self.codes, strict=True)
        )
        name = "evi-d30" if self.kind.startswith("visca") else self.kind.partition("?")[0]
        return replace(EVI_D30, name=name, pan=pan, tilt=tilt, command_delay_s=self.command_delay_s)

    def calibration(self, calibrated):
        return Calibration(profile=self.truth, video_delay_s=VIDEO_DELAY_S) if calibrated else None


WAYS = {
    "VISCA, serial at 9600 baud": Way("visca", 0.018),
    "VISCA, UDP with 10% loss and reordering": Way(
        "visca+udp", 0.035, LineFaults(loss=0.1, delay_s=0.001, jitter_s=0.05)
    ),
    "Pelco-D, one way at 2400 baud": Way("pelco-d?replies=no", 0.039, LineFaults(one_way=True), (63, 63)),
    "Pelco-D, with queries at 2400 baud": Way("pelco-d", 0.039, codes=(63, 63)),
    "ONVIF, with 150 ms replies": Way(
        "onvif?pan=-100,100&tilt=-25,25", 0.075, LineFaults(delay_s=0.075), (40, 40)
    ),
}


def walk(way, seed=0, calibrated=True, seconds=None):
    scene = scenario("walk", seed)
    rig = Rig(scene, head=VirtualHead(way.truth), video_delay_s=VIDEO_DELAY_S, seed=seed)
    link = memory_link(rig.head, way.kind, faults=dataclasses.replace(way.faults), seed=seed)
    stage = Stage.following(rig, StandIn(seed), way.calibration(calibrated), link=link)
    stage.run(seconds or scene.seconds)
    return stage
