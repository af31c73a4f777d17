"""Heads that are unlike their data sheets: drawn from a seed, calibrated, and then set to follow a walker."""

import math
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from foveate.bus.messages import Event, Pose
from foveate.calibration import Calibration
from foveate.calibration.procedure import calibrate
from foveate.control.settings import ControlSettings
from foveate.ptz.drivers.visca.models import MODELS
from foveate.ptz.profile import HeadProfile, geometric_zoom, lens
from foveate.sim.head import VirtualHead
from foveate.sim.optics import Aim, Optics
from foveate.sim.quirks import Quirks
from foveate.sim.rig import Rig
from foveate.sim.scenarios import scenario
from foveate.tools.rehearsal.closed_loop import CAMERA, ClosedLoop
from foveate.tools.rehearsal.perception import NoisyGroundTruth

GENERIC = MODELS["generic"].profile
WALK_S = 20
QUIRKS = ("", "frozen_position", "ignores_goto", "one_speed", "slows_with_zoom")
"""The first stands for one of `LINK_QUIRKS`."""
LINK_QUIRKS = {
    "slow_cancel": "visca",
    "socket_in_answers": "visca",
    "wrong_sender": "visca+tcp",
    "clear_resets_flip": "visca+udp",
    "stuck_sequence": "visca+udp",
}
"""Each with a link on which it occurs."""


class OddHead(NamedTuple):
    quirks: Quirks
    profile: HeadProfile = GENERIC
    url: str = "visca"
    optics: Optics = Optics()
    delay_s: float = 0.2
    seed: int = 0
    pose: tuple[float, float, float] = (10, -3, 0)
    """Where calibration finds it."""

    @property
    def flipped(self):
        return self.optics.upside_down != self.optics.mirror, self.optics.upside_down

    @property
    def quirk(self):
        return next(name for name in (*QUIRKS[1:], *LINK_QUIRKS) if getattr(self.quirks, name))

    def rig(self, scene, pose=(0, 0, 0), **optics):
        head = VirtualHead(self.profile, *pose, seed=self.seed, quirks=self.quirks)
        optics = replace(self.optics, **optics)
        return Rig(scene, head=head, optics=optics, video_delay_s=self.delay_s, seed=self.seed, url=self.url)

    def calibrated(self, fps=20, limits=(None, None)):
        """The rig, and the result. Its picture has the size that calibration shrinks every picture to."""
        rig = self.rig(scenario("empty", self.seed), self.pose, width=320, height=180, fps=fps)
        return rig, calibrate(rig.link, CAMERA, rig.look, limits)

    def loop(self, calibration, scene=None, pose=(0, 0, 0), **settings):
        """Uncalibrated, it is told its mounting, as its owner would do."""
        settings = ControlSettings(**{"style": "tight", "flipped": self.flipped} | settings)
        rig = self.rig(scene or scenario("walk", self.seed), pose)
        return ClosedLoop.following(rig, NoisyGroundTruth(self.seed), calibration, settings)

    def walk(self, calibration, **settings):
        loop = self.loop(calibration, **settings)
        loop.run(WALK_S)
        return loop

    def healthy_rms_deg(self):
        """Of the same motors, lens and link with no quirk, when the controller is told the truth."""
        healthy = self._replace(quirks=Quirks(position_scale=(14.4, 14.4)))
        profile = healthy.rig(scenario("empty")).head.profile
        return healthy.walk(
            Calibration(profile=profile, video_delay_s=self.delay_s, flipped=self.flipped)
        ).rms_deg()


def angle_error(head, calibration):
    """The largest share by which a published pan or tilt is wrong. None if it is published as unmeasured."""
    loop = head.loop(calibration, scenario("empty"), pose=(80, 40, 0))
    loop.run(3)
    pose = [message for message in loop.messages if isinstance(message, Pose)][-1]
    return max(abs(pose.pan / 80 - 1), abs(pose.tilt / 40 - 1)) if pose.measured else None


def speed_error(head, calibration):
    """The largest share by which a stored speed of pan or tilt is wrong."""
    profile = head.rig(scenario("empty")).head.profile
    axes = (calibration.profile.pan, profile.pan), (calibration.profile.tilt, profile.tilt)
    pairs = (zip(stored.speeds_dps, true.speeds_dps, strict=False) for stored, true in axes)
    return max(abs(stored / true - 1) for pair in pairs for stored, true in pair)


def ran_away(loop):
    """Whether the head pointed a whole view beyond where the walker went, or turns on with nobody seen."""
    view_deg, head = loop.samples[0].aim.view_deg, loop.rig.head
    walked = [truth for t_s in range(60) for truth in loop.rig.camera.truth(t_s, Aim())]
    beyond_deg = max(
        max(abs(getattr(sample.aim, axis)) for sample in loop.samples)
        - max(abs(getattr(t, axis)) for t in walked)
        for axis in ("pan_deg", "tilt_deg")
    )
    look = loop.perception.look
    loop.perception.look = lambda shot: replace(look(shot), subject=None)
    loop.run(loop.rig.now_ns / 1e9 + 3)
    return beyond_deg > view_deg or any(head.velocity(loop.rig.now_ns)[:2])


def blames_operator(loop):
    return any(isinstance(message, Event) and message.event == "yielded" for message in loop.messages)


def _log_uniform(rng, low, high):
    return low * (high / low) ** rng.random()


def _axis(rng, axis):
    """Its speeds lie between a line and a geometric series."""
    slowest, fastest, bend = _log_uniform(rng, 0.4, 3), rng.uniform(45, 130), rng.random()
    shares = [code / (len(axis.speeds_dps) - 1) for code in range(len(axis.speeds_dps))]
    speeds = [
        (slowest + (fastest - slowest) * s) ** (1 - bend) * (slowest * (fastest / slowest) ** s) ** bend
        for s in shares
    ]
    return replace(axis, speeds_dps=tuple(speeds), acceleration_dps2=rng.uniform(180, 500))


def odd_head(seed):
    """An unknown VISCA model with a random scale, signs, mounting, speeds, lens, distortion and quirk."""
    rng = Random(f"odd head {seed}")
    pan_scale = _log_uniform(rng, 5, 1000)
    tilt_scale = min(max(pan_scale * rng.choice((1, _log_uniform(rng, 0.7, 1.4))), 5), 1000)
    quirk = rng.choice(QUIRKS) or Random(f"link quirk {seed}").choice(list(LINK_QUIRKS))
    quirks = Quirks(
        position_scale=(pan_scale, tilt_scale),
        reversed_pan=rng.random() < 0.5,
        reversed_tilt=rng.random() < 0.5,
        **{quirk: True},
    )
    view_deg = rng.uniform(45, 85)
    profile = replace(
        GENERIC,
        pan=_axis(rng, GENERIC.pan),
        tilt=_axis(rng, GENERIC.tilt),
        view_deg=lens(view_deg, geometric_zoom(rng.choice((3, 10, 12, 20, 30)))),
    )
    corner_squared = math.tan(math.radians(view_deg / 2)) ** 2 * (1 + (9 / 16) ** 2)
    optics = Optics(
        upside_down=rng.random() < 0.5,
        mirror=rng.random() < 0.25,
        distortion=rng.uniform(0, 0.03) / corner_squared,
    )
    pose = rng.uniform(-60, 60), rng.uniform(-10, 10), rng.choice((0, rng.uniform(0, 0.4)))
    return OddHead(
        quirks, profile, LINK_QUIRKS.get(quirk, "visca"), optics, rng.uniform(0.07, 0.4), seed, pose
    )
