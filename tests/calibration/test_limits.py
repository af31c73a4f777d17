"""Calibration keeps to the user's limits on its way from pose to pose."""

import pytest

from foveate.calibration.positioner import Positioner
from foveate.calibration.rig import CalibrationRig
from foveate.ptz.drivers.pelco.model import PELCO_DOME
from support.calibration import rig_for


def test_an_endless_head_goes_the_long_way_round_and_stops_at_the_limit():
    rig, pans_deg = rig_for(profile=PELCO_DOME, pose=(-110, 0, 0), url="pelco-d", fps=10), []

    def look(until_ns):
        pans_deg.append(rig.head.pose(rig.now_ns).pan_deg)
        return rig.look(until_ns)

    calibration_rig = CalibrationRig(rig.link, "main", look)
    calibration_rig.connect()
    Positioner(calibration_rig, ((-120, 120), None)).go(130, 0)
    assert max(map(abs, pans_deg)) <= 120.01 and pans_deg[-1] == pytest.approx(120, abs=0.3)
