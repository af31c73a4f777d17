"""What is rehearsed, and how one case is set up and scored."""

from functools import cache
from importlib import resources
from typing import NamedTuple

import msgspec
from msgspec import Struct

from foveate.calibration import Calibration
from foveate.sim.head import VirtualHead
from foveate.sim.optics import Optics
from foveate.sim.rig import Rig
from foveate.sim.scenarios import scenario
from foveate.sim.scene import Scene
from foveate.tools.rehearsal.baselines import Baseline, ControlLaw, MoveAndWait, Pid, PidGains, WaitGains
from foveate.tools.rehearsal.closed_loop import ClosedLoop
from foveate.tools.rehearsal.direct import DirectLink
from foveate.tools.rehearsal.perception import Perception

SCENARIOS = ("still", "step", "walk", "dodge", "approach", "crossing", "occlusion")
DELAYS_MS = (70, 200, 400)
CONTROLLERS = ("foveate", "pid", "pid-oracle", "move-and-wait")
STILL_S = 12.0
"""Swaying repeats itself, so it is cut short."""


class Gains(Struct, frozen=True, kw_only=True):
    """The baselines' gains for the EVI-D30, as benchmarks/scripts/tune_baselines.py found them."""

    version: int = 1
    pid: PidGains
    pid_oracle: dict[str, dict[int, PidGains]]
    """By scenario and delay."""
    move_and_wait: dict[int, WaitGains]
    """By delay."""


@cache
def tuned_gains() -> Gains:
    return msgspec.json.decode(resources.files(__package__).joinpath("gains.json").read_bytes(), type=Gains)


class Case(NamedTuple):
    scenario: str
    controller: str
    seed: int
    camera: Calibration
    """The truth about the simulated camera."""
    measured: Calibration
    """All that the controller is told of it."""
    direct: bool = False
    """Whether motions go straight to the head, and not through the VISCA driver and a 9600-baud line."""

    @property
    def delay_ms(self) -> int:
        return round(self.camera.video_delay_s * 1000)


def seconds_of(name: str, scene: Scene) -> float:
    return STILL_S if name == "still" else scene.seconds


def rig_for(camera: Calibration, scene: Scene, seed: int) -> Rig:
    flip_x, flip_y = camera.flipped
    optics = Optics(upside_down=flip_y, mirror=flip_x != flip_y)
    return Rig(
        scene,
        head=VirtualHead(camera.profile, exact=True),
        optics=optics,
        video_delay_s=camera.video_delay_s,
        seed=seed,
    )


def perform(case: Case, perception: Perception, gains: Gains | None = None) -> ClosedLoop:
    """Play a case to its end. The baselines take their tuned gains unless given others."""
    scene = scenario(case.scenario, case.seed)
    rig = rig_for(case.camera, scene, case.seed)
    if case.direct:
        rig.link = DirectLink(rig.head)
    if case.controller == "foveate":
        closed_loop = ClosedLoop.following(rig, perception, case.measured)
    else:
        law = _law(case, gains or tuned_gains(), 1 / rig.camera.optics.fps)
        closed_loop = ClosedLoop(rig, Baseline(rig.link, law, case.measured), perception)
    closed_loop.run(seconds_of(case.scenario, scene))
    return closed_loop


def _law(case: Case, gains: Gains, frame_s: float) -> ControlLaw:
    measured = case.measured
    # Between the tuned delays, the gains of the next longer one are the ones that stay stable.
    tuned_ms = next((delay_ms for delay_ms in DELAYS_MS if delay_ms >= 0.9 * case.delay_ms), DELAYS_MS[-1])
    if case.controller == "move-and-wait":
        return MoveAndWait(measured.profile, gains.move_and_wait[tuned_ms], measured.video_delay_s)
    chosen = gains.pid if case.controller == "pid" else gains.pid_oracle[case.scenario][tuned_ms]
    return Pid(measured.profile, chosen, frame_s)
