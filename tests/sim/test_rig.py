import numpy as np
import pytest

from foveate.ptz.motion import Drive
from foveate.sim.head import VirtualHead
from foveate.sim.rig import Rig
from foveate.sim.scenarios import LEAD_IN_S, scenario


def shots_of(rig, seconds):
    shots = []
    while rig.now_ns < seconds * 1e9:
        rig.link.poll(rig.now_ns)
        shots += filter(None, [rig.wait(seconds * 1e9)])
    return shots


def test_a_frame_shows_the_head_as_it_was_one_video_delay_ago():
    rig = Rig(scenario("still"), head=VirtualHead(exact=True), video_delay_s=0.4, jitter_s=0.01)
    shots = shots_of(rig, 1)
    rig.link.send("main", Drive(6, 0))
    shots += shots_of(rig, 2)
    delays_s = np.array([shot.arrived_ns - shot.exposed_ns for shot in shots]) / 1e9
    assert [shot.number for shot in shots] == list(range(len(shots)))
    assert np.abs(delays_s - 0.4).max() <= 0.01 < np.ptp(delays_s)
    assert 1.4e9 < next(shot for shot in shots if shot.aim.pan_deg).arrived_ns < 1.5e9
    last = shots[-1]
    assert rig.head.pose(last.arrived_ns).pan_deg - last.aim.pan_deg == pytest.approx(20 * 0.4, abs=0.25)
    assert last.truth[0].box.centre[0] < shots[0].truth[0].box.centre[0] - 100


@pytest.mark.parametrize(
    ("name", "speeds_dps", "acceleration"), [("walk", (8, 20), 35), ("dodge", (20, 40), 80)]
)
def test_walkers_keep_to_their_stated_speeds(name, speeds_dps, acceleration):
    for seed in range(5):
        scene = scenario(name, seed)
        pans_deg = [scene.people[0].route.at(t_s).pan_deg for t_s in np.arange(LEAD_IN_S, scene.seconds, 0.1)]
        assert speeds_dps[0] < np.abs(np.diff(pans_deg)).max() / 0.1 <= speeds_dps[1]
        assert np.abs(np.diff(pans_deg, 2)).max() / 0.01 == pytest.approx(acceleration, rel=0.02)
