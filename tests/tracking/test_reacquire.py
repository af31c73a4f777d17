import msgspec
import pytest

from foveate.sim.routes import Route
from foveate.sim.scene import Prop
from foveate.tracking.reacquire import MAX_UNSEEN_S, SavedTargets
from foveate.vision.detectors import create_detector
from support.pipeline_rig import PipelineRig, scene_of

CASCADE = create_detector("cascade")
PAIR = scene_of(Route(-8, 2.2), Route(10, 3.0).walk_to(16, 3))


def following_the_smaller_face(scene=PAIR, **settings):
    rig = PipelineRig(scene, CASCADE, **settings)
    rig.pipeline.follow([rig.until(0.4)[-1].id_on(1)])
    rig.step()
    return rig


@pytest.mark.parametrize("rule", ["largest", "manual"])
def test_the_operators_choice_outlasts_restarts_in_which_the_head_turns(rule):
    rig = following_the_smaller_face(choose=rule, pan=lambda t_s: 14 * min(max(t_s - 0.5, 0), 1))
    rig.restart(0.8)
    rig.restart(0.3)
    results = rig.until(2.2)
    assert results[-1].tracks.target == results[-1].id_on(1) >= 100
    assert [event.event for result in results for event in result.events] == ["acquired"]
    assert rig.pipeline.saved_targets().chosen


def test_the_wait_for_someone_hidden_outlasts_a_restart():
    away = Route(4, 3.4).stand(1).walk_to(16, 12).stand(7).walk_to(3, 12)
    rig = following_the_smaller_face(scene_of(Route(-12, 2.2), away, props=(Prop("board", 18, 2.9),)))
    assert rig.until(4)[-1].tracks.waiting_for
    rig.restart(MAX_UNSEEN_S)
    results = rig.until(12)
    assert all(result.tracks.target != result.id_on(0) for result in results if result.id_on(0))
    assert results[-1].tracks.target == results[-1].id_on(1) >= 100


def test_the_chosen_few_outlast_a_restart_in_the_form_that_the_supervisor_keeps():
    rig = PipelineRig(PAIR, CASCADE)
    rig.pipeline.follow([track.id for track in rig.until(0.4)[-1].tracks.tracks])
    rig.step()
    saved = rig.pipeline.saved_targets()
    assert msgspec.convert(msgspec.msgpack.decode(msgspec.msgpack.encode(saved)), SavedTargets) == saved
    rig.restart(1)
    result = rig.until(2.2)[-1]
    assert set(result.tracks.targets) == {result.id_on(0), result.id_on(1)} == {100, 101}


@pytest.mark.parametrize(("outage_s", "person"), [(1, 0), (MAX_UNSEEN_S, 1)])
def test_the_rules_target_outlasts_only_a_short_outage(outage_s, person):
    rig = PipelineRig(scene_of(Route(-8, 3.0), Route(40, 2.2).walk_to(10, 60)), CASCADE)
    rig.until(0.4)
    rig.restart(outage_s + 1)
    result = rig.until(outage_s + 2.2)[-1]
    assert result.tracks.target == result.id_on(person) >= 100


def test_after_an_outage_that_outlasts_the_wait_the_rule_chooses():
    rig = following_the_smaller_face(wait_s=3)
    rig.restart(3)
    result = rig.until(4.2)[-1]
    assert result.tracks.target == result.id_on(0) >= 100


def test_a_drawn_box_leaves_no_place_that_a_face_could_inherit():
    rig = following_the_smaller_face()
    rig.pipeline.follow_box(rig.step().truths[0].box.scaled(2).shifted(0, 110))
    rig.step()
    assert rig.pipeline.saved_targets() is None
