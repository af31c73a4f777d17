"""While the patrol or a cue has the head, its poses say who may become the target."""

import pytest

from foveate.bus.messages import CueGate, Pose
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim
from foveate.sim.routes import Route
from foveate.tracking.synchronous import SynchronousPipeline
from foveate.vision.settings import DetectionSettings, TrackingSettings
from support.pipeline_rig import scene_of

NEAR_DEG, FAR_DEG = -8, 12
AIM = Aim(tilt_deg=2)


@pytest.mark.parametrize(
    ("pose", "expected_deg"),
    [
        ({"mode": "patrol"}, NEAR_DEG),
        ({"mode": "patrol", "settling": True}, None),
        ({"mode": "cued", "cue": CueGate(10, 2, 30, 4)}, FAR_DEG),
        ({"mode": "cued", "cue": CueGate(2, 2, 5, 4)}, None),
        ({"mode": "cued", "cue": CueGate(FAR_DEG, 2, 5, 1.5)}, None),
    ],
    ids=["at a shot", "on the way", "the nearest to the cue", "outside the gate", "of another size"],
)
def test_the_larger_of_two_people_is_taken_only_at_a_shot_of_the_patrol(pose, expected_deg):
    frame = SimulatedCamera(scene_of(Route(NEAR_DEG, 2.2), Route(FAR_DEG, 3.0))).shoot(0, AIM)
    tracking = SynchronousPipeline.configured(TrackingSettings(), DetectionSettings())
    for number in range(12):
        t_ns = number * 66_000_000
        tracking.pipeline.add_pose(Pose(t_ns=t_ns, pan=0, tilt=2, zoom=1, view_deg=AIM.view_deg, **pose))
        message, _ = tracking.step(frame, number, t_ns)
    pans = {track.id: track.pan for track in message.tracks}
    assert len(pans) == 2 and pans.get(message.target) == pytest.approx(expected_deg, abs=1.5)
