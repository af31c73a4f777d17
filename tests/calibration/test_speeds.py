"""A stored speed is a true one, whatever the picture did while it was measured."""

import numpy as np
import pytest
from msgspec.structs import replace

from foveate.calibration.procedure import calibrate
from foveate.calibration.speeds import fit_timing
from foveate.sim.quirks import Quirks
from foveate.sim.scenarios import scenario
from foveate.tools.rehearsal.closed_loop import CAMERA
from support.odd_heads import odd_head, speed_error
from support.walks import alarms

HEAD = odd_head(3058)._replace(url="visca")
HEAD = HEAD._replace(
    quirks=Quirks(position_scale=HEAD.quirks.position_scale, reversed_pan=True, reversed_tilt=True)
)
"""Its narrow lens loses the picture in fast tilts, and its fast pan codes are far above the driver's."""


def test_a_picture_lost_in_fast_tilts_does_not_spoil_the_pan_speeds():
    calibration = HEAD.calibrated()[1].calibration
    assert len(calibration.profile.pan.speeds_dps) == 24
    assert speed_error(HEAD, calibration) < 0.1
    assert not alarms(HEAD.walk(calibration))


def test_codes_that_neither_picture_nor_readings_show_are_left_out_and_nobody_is_blamed():
    head = HEAD._replace(pose=(0, 0, 0), profile=replace(HEAD.profile, zoom_speeds=()))
    rig = head.rig(scenario("empty"), width=320, height=180, fps=15)

    def look(until_ns):
        """The picture goes blank in any pan above 20° a second."""
        now_ns, seen = rig.look(until_ns)
        if seen and abs(rig.head.velocity(now_ns - round(head.delay_s * 1e9))[0]) > 20 and now_ns > 15e9:
            seen[1].planes[0][:] = 128
        return now_ns, seen

    calibration, notes, _ = calibrate(rig.link, CAMERA, look, ((-12, 12), None))
    speeds = calibration.profile.pan.speeds_dps
    assert speeds[-1] > 25 and len(speeds) < 24, "the readings show more than the picture, as room allows"
    assert any(f"pan codes above {len(speeds)} will not be used" in note for note in notes)
    assert speed_error(head, calibration) < 0.1
    assert not alarms(head.walk(calibration))


@pytest.mark.parametrize("backlash_deg", [0, 0.12])
def test_backlash_and_a_late_command_do_not_bend_the_acceleration(backlash_deg):
    speeds = np.geomspace(4, 90, 18)
    lates_s = 0.3 + speeds / (2 * 400) + backlash_deg / speeds
    lates_s[9] += 0.05
    assert fit_timing(speeds, lates_s, 100) == pytest.approx((400, 0.3), rel=0.02)
