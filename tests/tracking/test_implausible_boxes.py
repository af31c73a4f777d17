"""Whatever the method, a box that cannot be the face is never reported as tracked."""

import pytest

from foveate.control.inputs import Observation
from foveate.geometry.box import Box
from foveate.sim.rig import Rig
from foveate.sim.routes import Route
from foveate.tools.rehearsal.closed_loop import ClosedLoop
from foveate.tracking.detection_scheduler import DetectionScheduler
from foveate.tracking.pipeline import Pipeline
from foveate.tracking.synchronous import SynchronousPipeline
from foveate.vision.detectors import create_detector
from foveate.vision.settings import TrackingSettings
from foveate.vision.tracker import Result, Tracker
from support.pipeline_rig import PipelineRig, scene_of

CASCADE = create_detector("cascade")


class CamShiftPerception:
    def __init__(self):
        pipeline = Pipeline(TrackingSettings(method="camshift"), CASCADE)
        self._synchronous = SynchronousPipeline(pipeline, DetectionScheduler(CASCADE), late_frames=1)
        self.add_pose = pipeline.add_pose
        self.seen = []

    def look(self, shot):
        tracks, _ = self._synchronous.step(shot.frame, shot.number, shot.arrived_ns)
        self.seen += [(track, shot.truth[0].box) for track in tracks.tracks]
        return Observation.of(tracks)


def test_the_head_stays_on_a_still_person_whose_colour_camshift_finds_all_over_the_room():
    perception = CamShiftPerception()
    loop = ClosedLoop.following(Rig(scene_of(Route(6, 2.8).stand(8), seed=3)), perception)
    loop.run(7)
    assert max(sample.error_deg for sample in loop.scored(2)) < 2
    assert {(track.id, track.state) for track, _ in perception.seen} == {(1, "tracked")}
    assert all(track.box.area < 5 * face.area for track, face in perception.seen)


class Deforming(Tracker):
    """Sure of itself, while each frame multiplies its box's sides by these factors."""

    def __init__(self, across, down):
        self._factors = across, down

    def _start(self, frame, box):
        self._box = box

    def _step(self, frame, camera):
        across, down = self._factors
        self._box = Box.around(*self._box.centre, self._box.w * across, self._box.h * down)
        return Result(self._box, 1.0, lost=False)


@pytest.mark.parametrize(
    "factors",
    [(1.3, 1.3), (30, 30), (0.7, 0.7), (1.3, 0.7), (1, 1.4)],
    ids=["swells", "leaps past the picture", "collapses", "flattens", "stretches"],
)
def test_the_detector_restarts_a_deformed_box_under_the_same_id(monkeypatch, factors):
    monkeypatch.setattr("foveate.tracking.pipeline.create_tracker", lambda *_, **__: Deforming(*factors))
    for take in PipelineRig(scene_of(Route(6, 2.8)), CASCADE).until(1)[3:]:
        (track,), face = take.tracks.tracks, take.truths[0].box
        assert take.id_on() == track.id == 1
        assert 1 / 3 < track.box.w / face.w < 2.5 and 1 / 3 < track.box.h / face.h < 2.5
        assert 1 / 3 < track.box.w / track.box.h < 3
