"""A walker followed through each kind of link, always with the speeds and lens of an EVI-D30."""

import dataclasses
import statistics
from typing import NamedTuple

from msgspec.structs import replace

from foveate.bus.messages import Event
from foveate.calibration import Calibration
from foveate.control.settings import ControlSettings
from foveate.ptz.drivers.canon.codec import CR_N500
from foveate.ptz.drivers.panasonic.codec import AW_HEAD
from foveate.ptz.drivers.visca.models import EVI_D30
from foveate.ptz.motion import Drive
from foveate.ptz.profile import even_speeds
from foveate.sim.gait import WALKING
from foveate.sim.head import VirtualHead
from foveate.sim.rig import Rig
from foveate.sim.scenarios import scenario
from foveate.sim.servers.channel_model import LineFaults
from foveate.sim.servers.memory import memory_link
from foveate.tools.rehearsal.closed_loop import ClosedLoop
from foveate.tools.rehearsal.perception import NoisyGroundTruth

VIDEO_DELAY_S = 0.2


class Way(NamedTuple):
    kind: str
    command_delay_s: float
    faults: LineFaults = LineFaults()
    codes: tuple[int, int] = (24, 20)
    """Into how many speeds the protocol divides pan and tilt."""
    curve: tuple[float, ...] = ()
    """In place of `codes`, for speeds that are not evenly spaced."""

    def _speeds(self, top_dps, codes):
        curved = tuple(speed * top_dps / self.curve[-1] for speed in self.curve)
        return curved or even_speeds(top_dps / codes, top_dps, codes)

    @property
    def truth(self):
        pan, tilt = (
            replace(axis, speeds_dps=self._speeds(axis.speeds_dps[-1], codes))
            for axis, codes in zip((EVI_D30.pan, EVI_D30.tilt), self.codes, strict=True)
        )
        name = "evi-d30" if self.kind.startswith("visca") else self.kind.partition("?")[0]
        return replace(EVI_D30, name=name, pan=pan, tilt=tilt, command_delay_s=self.command_delay_s)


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
    "Panasonic AW, with 20 ms replies": Way(
        "panasonic", 0.01, LineFaults(delay_s=0.01), curve=AW_HEAD.pan.speeds_dps
    ),
    "Canon XC, with 20 ms replies": Way(
        "canon", 0.01, LineFaults(delay_s=0.01), curve=CR_N500.profile.pan.speeds_dps
    ),
}
LOSSY = WAYS["VISCA, UDP with 10% loss and reordering"]


def rig_for(way, seed, pace=1.0, gait=WALKING):
    """`pace` is how fast the head truly turns, as a share of its speed table."""
    pan, tilt = (
        replace(axis, speeds_dps=tuple(pace * speed for speed in axis.speeds_dps))
        for axis in (way.truth.pan, way.truth.tilt)
    )
    head = VirtualHead(replace(way.truth, pan=pan, tilt=tilt), exact=True)
    return Rig(scenario("walk", seed, gait), head=head, video_delay_s=VIDEO_DELAY_S, seed=seed)


def walk(way, seed=0, calibrated=True, seconds=None, pace=1.0, style="tight", gait=WALKING):
    """By default in the tight style, whose errors show what the link costs."""
    rig = rig_for(way, seed, pace, gait)
    link = memory_link(rig.head, way.kind, faults=dataclasses.replace(way.faults), seed=seed)
    calibration = calibration_for(way) if calibrated else None
    stage = ClosedLoop.following(rig, NoisyGroundTruth(seed), calibration, ControlSettings(style=style), link)
    stage.run(seconds or scenario("walk", seed).seconds)
    return stage


def calibration_for(way):
    return Calibration(profile=way.truth, video_delay_s=VIDEO_DELAY_S)


def middle_share(stage):
    """The share of the time in which the face is within a sixth of the view of the centre."""
    return statistics.fmean(sample.error_deg < sample.aim.view_deg / 6 for sample in stage.scored())


def alarms(stage):
    return [m.reason for m in stage.messages if isinstance(m, Event) and m.event in ("fault", "yielded")]


def joystick_noticed_s(way, seed, code, style="smooth"):
    """How soon following yields to a joystick that repeats its command ten times a second, if within 3 s."""
    start_s = 4 + 1.3 * seed
    stage = walk(way, seed, seconds=start_s, style=style)
    for tenth in range(1, 31):
        stage.rig.head.apply(Drive(code, 0), stage.rig.now_ns)
        stage.run(start_s + tenth / 10)
        if any("someone else" in reason for reason in alarms(stage)):
            return tenth / 10
    return None
