"""How near calibration comes to simulated heads, beside the profile that the driver would use without it.

The cases run in virtual time. With --live, the real command runs once, on the live virtual camera.
"""

import sys
import time

import cv2
from msgspec.structs import replace

from foveate.calibration import load
from foveate.calibration.procedure import calibrate
from foveate.ptz.drivers.onvif.model import ONVIF_DOME
from foveate.ptz.drivers.pelco.model import PELCO_DOME
from foveate.ptz.drivers.visca.models import EVI_D30
from foveate.sim.live import Setup, VirtualCamera
from foveate.sim.optics import Optics
from support.calibration import UNLIKE, rig_for, worst_errors
from support.daemon import foveate, fresh_places


def unlike(dome, speed_at):
    """With the other lens, and `speed_at(share of the top speed)` times the listed top speed."""

    def changed(axis):
        top = axis.speeds_dps[-1]
        return replace(axis, speeds_dps=tuple(top * speed_at(each / top) for each in axis.speeds_dps))

    return replace(dome, pan=changed(dome.pan), tilt=changed(dome.tilt), view_deg=UNLIKE.view_deg)


BENT_PELCO = unlike(PELCO_DOME, lambda share: 0.015 + 0.8 * share**1.3)
SLOW_ONVIF = unlike(ONVIF_DOME, lambda share: 0.6 * share)  # The virtual ONVIF head is linear.
CASES = {
    "VISCA, upside down": (EVI_D30, UNLIKE, 0.2, {"scene": "still", "upside_down": True}),
    "VISCA, mirrored, at night": (EVI_D30, UNLIKE, 0.07, {"mirror": True, "night": True}),
    "VISCA, three people walking": (EVI_D30, UNLIKE, 0.4, {"scene": "demo"}),
    "VISCA, 15 frames a second": (EVI_D30, UNLIKE, 0.8, {"fps": 15}),
    "VISCA, no position": (EVI_D30, UNLIKE, 0.2, {"url": "visca?replies=no&profile=evi-d30"}),
    "Pelco-D, no position": (PELCO_DOME, BENT_PELCO, 0.4, {"url": "pelco-d?replies=no"}),
    "ONVIF": (ONVIF_DOME, SLOW_ONVIF, 0.2, {"url": "onvif"}),
}


def show(name, seconds, calibration, listed, true, delay_s):
    after, before = worst_errors(calibration.profile, true), worst_errors(listed, true)
    errors = "  ".join(f"{table} {after[table]:5.1%} ({before[table]:4.0%})" for table in after)
    print(
        f"{name:<29}{seconds:4.0f} s  delay {(calibration.video_delay_s - delay_s) * 1e3:+5.1f} ms  {errors}"
    )


def live():
    setup = Setup(scenario="still", profile=UNLIKE, video_delay_s=0.2, optics=Optics(upside_down=True))
    with fresh_places(), VirtualCamera(setup) as camera:
        began_s = time.monotonic()
        print(foveate("calibrate", "--source", camera.source, "--ptz", camera.ptz, check=True).stdout)
        show("The command, in real time", time.monotonic() - began_s, load("main"), EVI_D30, UNLIKE, 0.2)


def virtual():
    for name, (listed, true, delay_s, settings) in CASES.items():
        rig = rig_for(profile=true, delay_s=delay_s, **settings)
        calibration, notes, _ = calibrate(rig.link, "main", rig.look)
        show(name, rig.now_ns / 1e9, calibration, listed, true, delay_s)
        print("".join(f"    {note}\n" for note in notes), end="", flush=True)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    print("The worst error in each table, and in brackets the same without calibration.")
    (live if "--live" in sys.argv else virtual)()
