"""The cameras that the `presenter` and `stroll` scenarios are measured with."""

import math

from msgspec.structs import replace

from foveate.ptz.drivers.visca.models import MODELS
from foveate.ptz.profile import lens
from foveate.sim.gait import WALKING, Gait
from foveate.sim.head import EVI_D30
from foveate.sim.live.protocol import Setup
from foveate.sim.optics import Optics
from foveate.sim.rig import Rig
from foveate.sim.scenarios import scenario

STROLL_MAGNIFICATION = 10
PRESENTER_SCORED_FROM_S = 4.0

_SRG_300H = MODELS["srg-300h"].profile
PRESENTER_PROFILE = replace(
    _SRG_300H,
    pan=replace(_SRG_300H.pan, acceleration_dps2=220),
    tilt=replace(_SRG_300H.tilt, acceleration_dps2=220),
    view_deg=lens(62, {position: _SRG_300H.magnification_at(position) for position, _ in _SRG_300H.view_deg}),
)
"""It calls itself an SRG-300H and has its speeds, but not its data sheet's view and acceleration."""


def presenter_setup(seed: int = 0, video_delay_s: float = 0.2, gait: Gait = WALKING) -> Setup:
    """For `VirtualCamera`, or for `rig_from`. The seed picks the person, their gait's phase and the noise."""
    return Setup(
        scenario="presenter",
        seed=seed,
        gait=gait,
        optics=Optics(distortion=0),
        video_delay_s=video_delay_s,
        profile=PRESENTER_PROFILE,
        exact=True,
        backlash_deg=0.08,
    )


def stroll_setup(seed: int = 0, video_delay_s: float = 0.2, gait: Gait = WALKING) -> Setup:
    """An EVI-D30 at 10× by its data sheet, whose zoom is geometric."""
    position = math.log(STROLL_MAGNIFICATION, EVI_D30.magnification_at(1))
    return Setup(scenario="stroll", seed=seed, gait=gait, video_delay_s=video_delay_s, zoom_position=position)


def rig_from(setup: Setup, url: str = "visca") -> Rig:
    """The camera of `setup` in virtual time, in the drawn room and with a rig's usual jitter."""
    return Rig(
        scenario(setup.scenario, setup.seed, setup.gait),
        head=setup.head(),
        optics=setup.optics,
        video_delay_s=setup.video_delay_s,
        seed=setup.seed,
        url=url,
    )
