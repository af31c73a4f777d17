import dataclasses
import math
from typing import get_args

import numpy as np
import pytest
from msgspec import to_builtins

from foveate.bus.messages import Pose
from foveate.errors import FoveateError
from foveate.geometry.box import Box
from foveate.geometry.zones import Zone
from foveate.sim.routes import Route
from foveate.tracking.pipeline import Pipeline
from foveate.video.convert import to_bgr
from foveate.video.frame import Frame, TornFrameError
from foveate.vision.detectors import create_detector
from foveate.vision.settings import Method, TrackingSettings
from support.pipeline_rig import PipelineRig, scene_of

PAIR = scene_of(Route(-8, 2.2).walk_to(-2, 4), Route(12, 3.0))
CASCADE = create_detector("cascade")


@pytest.fixture
def rig():
    rig = PipelineRig(PAIR, CASCADE)
    result = rig.until(0.2)[-1]
    assert (result.id_on(0), result.id_on(1)) == (1, 2)
    return rig


def test_the_operator_chooses_by_id_or_by_a_box_around_a_face(rig):
    rig.pipeline.follow([2])
    result = rig.step()
    assert result.tracks.target == 2 and [event.event for event in result.events] == ["switched"]
    assert rig.pipeline.follow_box(result.truths[0].box) == rig.step().tracks.target == 1
    with pytest.raises(FoveateError, match=r"no track 7\. The tracks in view are 1, 2"):
        rig.pipeline.follow([2, 7])


def test_a_box_around_anything_else_is_a_track_until_the_operator_chooses_again(rig):
    chest = rig.step().truths[0].box.scaled(2).shifted(0, 110)
    assert rig.pipeline.follow_box(chest) == 3
    result = rig.until(1.4)[-1]
    (drawn,) = (track for track in result.tracks.tracks if track.id == result.tracks.target == 3)
    assert abs(drawn.box.centre[0] - result.truths[0].box.centre[0]) < 15 < drawn.box.x - chest.x
    rig.pipeline.follow([])
    tracks = rig.step().tracks
    assert tracks.target == 1 and len(tracks.tracks) == 2


@pytest.mark.parametrize("box", [(10, 10, 0, 20), (640, 10, 20, 20), (-20, 0, 20.5, 9), (math.nan, 0, 9, 9)])
def test_a_box_that_covers_nothing_is_refused(rig, box):
    with pytest.raises(FoveateError, match="covers no part of the 640×360 picture"):
        rig.pipeline.follow_box(Box(*box))


def test_a_box_before_the_first_picture_is_refused():
    with pytest.raises(FoveateError, match="no picture"):
        Pipeline(TrackingSettings(), CASCADE).follow_box(Box(0, 0, 9, 9))


@pytest.mark.parametrize("method", get_args(Method))
def test_the_method_changes_between_frames_and_no_blank_picture_makes_a_nan(rig, method):
    rig.pipeline.configure(TrackingSettings(method=method, kalman=True), CASCADE, ())
    results = rig.until(0.8)
    assert results[-1].id_on() == results[-1].tracks.target == 1
    assert method in ("face", "object") or results[-1].tracks.tracks[0].iterations >= 1
    rig.pipeline.follow_box(Box(630, -5, 40, 6))
    for level in 0, 128:
        blank = Frame.from_bgr(np.full((360, 640), level, np.uint8))
        results += [rig.step(lambda _, blank=blank: blank) for _ in range(8)]
    for track in (track for result in results for track in result.tracks.tracks):
        numbers = [value for value in to_builtins(track).values() if not isinstance(value, str)]
        assert np.isfinite(np.hstack(numbers)).all() and 0 <= track.score <= 1 and track.box.area > 0


def test_a_stricter_failure_threshold_applies_at_once(rig):
    def rhos(threshold):
        settings = TrackingSettings(method="comaniciu-ramesh", failure_threshold=threshold)
        rig.pipeline.configure(settings, CASCADE, ())
        return [track.rho for _ in range(4) for track in rig.step().tracks.tracks if track.rho]

    assert rhos(0.01) and not rhos(1.0)


def test_ids_outlast_a_change_of_the_pictures_size(rig):
    tracks = rig.until(0.8, lambda frame: Frame.from_bgr(to_bgr(frame, 960)))[-1].tracks
    assert [(track.id, track.state) for track in tracks.tracks] == [(1, "tracked"), (2, "tracked")]
    assert abs(tracks.tracks[1].pan - 12) < 0.5


def test_a_torn_frame_is_refused_and_the_next_is_tracked(rig):
    with pytest.raises(TornFrameError):
        rig.step(lambda frame: dataclasses.replace(frame, intact=lambda: False))
    assert rig.step().id_on() == 1


def test_zones_are_set_aside_with_one_fault_if_the_head_reports_no_position():
    pipeline = Pipeline(TrackingSettings(), CASCADE, [Zone(name="door", kind="start", pan=(0, 9))])
    pipeline.add_pose(Pose(pan=0, tilt=0, zoom=1, view_deg=50, measured=False))
    frame = Frame.from_bgr(np.zeros((90, 160), np.uint8))
    (fault,) = (event for number in range(3) for event in pipeline.step(frame, number, number)[1])
    assert fault.event == "fault" and "does not report where it points" in fault.reason
