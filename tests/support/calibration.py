"""A head that is unlike its profile, and how far a calibration is from it."""

import numpy as np
from msgspec.structs import replace

from foveate.ptz.drivers.visca.models import EVI_D30, MODELS
from foveate.ptz.profile import lens
from foveate.sim.head import VirtualHead
from foveate.sim.optics import Optics
from foveate.sim.rig import Rig
from foveate.sim.scenarios import scenario

_STEPPED = MODELS["srg-300h"].profile

UNLIKE = replace(
    EVI_D30,
    pan=replace(EVI_D30.pan, speeds_dps=_STEPPED.pan.speeds_dps, acceleration_dps2=220),
    tilt=replace(
        EVI_D30.tilt, speeds_dps=tuple(1.5 * 1.2**code for code in range(20)), acceleration_dps2=400
    ),
    view_deg=lens(66, {0: 1, 0.25: 1.4, 0.5: 2.3, 0.75: 4.6, 1: 10}),
    zoom_speeds=(0.1, 0.14, 0.2, 0.27, 0.35, 0.45),
)
"""It calls itself an EVI-D30, and has stepped pan speeds, geometric tilt speeds and a wider lens."""


def worst_errors(measured, true):
    """The largest relative error in each table. A driver may have more codes than the head, or fewer."""
    positions = np.linspace(0, 1, 41)
    tables = {
        "pan": (measured.pan.speeds_dps, true.pan.speeds_dps),
        "tilt": (measured.tilt.speeds_dps, true.tilt.speeds_dps),
        "view": tuple([profile.view_at(at) for at in positions] for profile in (measured, true)),
        "zoom": (measured.zoom_speeds, true.zoom_speeds),
    }
    return {
        name: float(np.abs(np.divide(*pair) - 1).max())
        for name, pair in tables.items()
        if len(pair[0]) == len(pair[1])
    }


def rig_for(scene="empty", profile=UNLIKE, pose=(10, -3, 0.3), url="visca", delay_s=0.2, **optics):
    """Its picture has the size that calibration shrinks every picture to."""
    return Rig(
        scenario(scene) if isinstance(scene, str) else scene,
        head=VirtualHead(profile, *pose, exact=True),
        optics=Optics(width=320, height=180, **optics),
        video_delay_s=delay_s,
        url=url,
    )
