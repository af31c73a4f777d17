"""What is rehearsed, and how one case is set up and scored."""

from functools import cache
from importlib import resources
from typing import NamedTuple

import msgspec
from msgspec import Struct

from foveate.calibration import Calibration
from foveate.control.estimation.head_estimator import HeadEstimator
from foveate.control.settings import ControlSettings, Style
from foveate.sim.footage import Footage
from foveate.sim.head import VirtualHead
from foveate.sim.live.protocol import Setup
from foveate.sim.optics import Optics
from foveate.sim.reference import PRESENTER_SCORED_FROM_S, presenter_setup
from foveate.sim.rig import Rig
from foveate.sim.scenarios import LEAD_IN_S, scenario
from foveate.sim.scene import Scene
from foveate.tools.rehearsal.baselines import Baseline, ControlLaw, MoveAndWait, Pid, PidGains, WaitGains
from foveate.tools.rehearsal.closed_loop import ClosedLoop
from foveate.tools.rehearsal.direct import DirectLink
from foveate.tools.rehearsal.perception import Perception
from foveate.tools.rehearsal.predictive import Predictive, PredictiveGains

SCENARIOS = ("still", "step", "walk", "dodge", "presenter", "approach", "crossing", "occlusion")
DELAYS_MS = (70, 200, 400)
CONTROLLERS = ("foveate", "predictive", "pid", "pid-oracle", "move-and-wait")
STILL_S = 12.0
"""Swaying repeats itself, so it is cut short."""


class Gains(Struct, frozen=True, kw_only=True):
    """The baselines' gains for the EVI-D30, as benchmarks/scripts/tune_baselines.py found them."""

    version: int = 1
    predictive: PredictiveGains
    pid: PidGains
    pid_oracle: dict[str, dict[int, PidGains]]
    """By scenario and delay."""
    move_and_wait: dict[int, WaitGains]
    """By delay."""


@cache
def tuned_gains() -> Gains:
    return msgspec.json.decode(resources.files(__package__).joinpath("gains.json").read_bytes(), type=Gains)


class CameraCase(NamedTuple):
    """A camera to rehearse with."""

    truth: Calibration
    measured: Calibration
    """All that the controller is told of it."""
    backlash_deg: float = 0.0
    distortion: float = Optics().distortion
    direct: bool = False
    """Whether motions go straight to the head, and not through the VISCA driver and a 9600-baud line."""

    @property
    def delay_ms(self) -> int:
        return round(self.truth.video_delay_s * 1000)

    def rig(self, scene: Scene, seed: int) -> Rig:
        flip_x, flip_y = self.truth.flipped
        optics = Optics(upside_down=flip_y, mirror=flip_x != flip_y, distortion=self.distortion)
        head = VirtualHead(self.truth.profile, exact=True, backlash_deg=self.backlash_deg)
        return Rig(scene, head=head, optics=optics, video_delay_s=self.truth.video_delay_s, seed=seed)


def usual_camera(name: str, delay_ms: int, seed: int) -> CameraCase:
    """The presenter's own camera, or else an EVI-D30 that differs from its data sheet as the seed says.

    The controller is told the truth about it, backlash and distortion aside.
    """
    setup = presenter_setup(seed) if name == "presenter" else Setup(seed=seed)
    head = setup.head()
    truth = Calibration(profile=head.profile, video_delay_s=delay_ms / 1000)
    return CameraCase(truth, truth, head.backlash_deg, setup.optics.distortion)


class FilmedCase(NamedTuple):
    """One person to follow in labelled video."""

    footage: Footage
    person: int
    view_share: float = 0.5

    @property
    def name(self) -> str:
        return f"person-{self.person}"


class Case(NamedTuple):
    scenario: str
    controller: str
    seed: int
    camera: CameraCase
    style: Style = "smooth"
    """Foveate's. The baselines have none."""
    filmed: FilmedCase | None = None
    """In place of a drawn scene. `scenario` is then only a name."""

    @property
    def scored_from_s(self) -> float:
        return 0.0 if self.filmed else scored_from_s(self.scenario)

    def rig(self) -> Rig:
        camera = self.camera
        if self.filmed:
            rig = self.filmed.footage.rig(
                self.filmed.person,
                view_share=self.filmed.view_share,
                video_delay_s=camera.truth.video_delay_s,
                profile=camera.truth.profile,
                exact=True,
                backlash_deg=camera.backlash_deg,
                seed=self.seed,
            )
        else:
            rig = camera.rig(scenario(self.scenario, self.seed), self.seed)
        if camera.direct:
            rig.link = DirectLink(rig.head)
        return rig


def seconds_of(name: str, scene: Scene) -> float:
    return STILL_S if name == "still" else scene.seconds


def scored_from_s(name: str) -> float:
    return PRESENTER_SCORED_FROM_S if name == "presenter" else LEAD_IN_S


def perform(case: Case, perception: Perception, gains: Gains | None = None) -> ClosedLoop:
    """Play a case to its end. The baselines take their tuned gains unless given others."""
    rig = case.rig()
    if case.controller == "foveate":
        settings = ControlSettings(style=case.style)
        closed_loop = ClosedLoop.following(rig, perception, case.camera.measured, settings)
    else:
        closed_loop = ClosedLoop(rig, baseline(case, rig, gains), perception)
    closed_loop.run(seconds_of(case.scenario, rig.camera.scene))
    return closed_loop


def baseline(case: Case, rig: Rig, gains: Gains | None = None) -> Baseline:
    gains, measured, frame_s = gains or tuned_gains(), case.camera.measured, 1 / rig.camera.optics.fps
    head = HeadEstimator.of(measured.profile, calibrated=True)
    # Between the tuned delays, the gains of the next longer one are the ones that stay stable.
    tuned_ms = next(
        (delay_ms for delay_ms in DELAYS_MS if delay_ms >= 0.9 * case.camera.delay_ms), DELAYS_MS[-1]
    )
    law: ControlLaw
    match case.controller:
        case "predictive":
            law = Predictive(head, gains.predictive, frame_s, measured.video_delay_s)
        case "pid":
            law = Pid(head, gains.pid, frame_s)
        case "pid-oracle":
            law = Pid(head, gains.pid_oracle["walk" if case.filmed else case.scenario][tuned_ms], frame_s)
        case _:
            law = MoveAndWait(measured.profile, gains.move_and_wait[tuned_ms], measured.video_delay_s)
    return Baseline(rig.link, law, measured, head)
