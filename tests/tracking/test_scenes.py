"""The real trackers and detectors on simulated people."""

import math

import numpy as np
import pytest

from foveate.geometry.zones import Zone
from foveate.sim.art.appearance import SKINS
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Optics
from foveate.sim.routes import Route
from foveate.sim.scenarios import scenario
from foveate.sim.scene import Person, Prop, Scene
from foveate.video.convert import to_grey
from foveate.video.frame import Frame
from support.pipeline_rig import (
    FPS,
    SEARCH_LATE_FRAMES,
    PipelineRig,
    following,
    kept_target,
    scene_of,
    target_results,
)


def events_of(results):
    return [(event.event, event.track) for result in results for event in result.events]


@pytest.mark.parametrize("seed", [0, 1])
def test_the_target_keeps_its_id_when_two_people_cross(detector, seed):
    assert kept_target(target_results(scenario("crossing", seed), detector, seed, follow=seed))


def test_a_target_hidden_for_two_seconds_stays_the_target_and_is_back_within_ten_frames(detector):
    walker, bystander = Route(-14, 3.4).stand(1.5).walk_to(19, 10), Route(-20, 3.0)
    scene = scene_of(walker, bystander, props=(Prop("board", 0, 2.9),))
    rig = PipelineRig(scene, detector, choose="central")
    results = rig.until(scene.seconds)
    hidden = [result for result in results if result.truths[0].visible < 0.9]
    target = results[FPS].id_on()
    assert len(hidden) > 1.8 * FPS and events_of(results) == [("acquired", target)]
    assert not hidden[len(hidden) // 2].id_on()
    assert all(result.id_on() == target for result in results[hidden[-1].tracks.frame + 10 :])


def test_a_face_that_walks_in_is_tracked_within_ten_frames(detector):
    results = PipelineRig(scene_of(Route(30, 2.8).walk_to(0, 15)), detector).until(1.5)
    inside = [
        result for result in results if (box := result.truths[0].box) and box.x + box.w <= result.frame.width
    ]
    assert inside[0] is not results[0] and all(result.id_on() == 1 for result in inside[10:])


@pytest.mark.parametrize("skin", [SKINS[0], SKINS[-1]], ids=["lightest", "darkest"])
def test_every_skin_tone_is_tracked_in_every_frame(detector, skin):
    ((look, route),) = scene_of(Route(-5, 2.8).walk_to(15, 15)).people
    results = PipelineRig(Scene((Person(look._replace(skin=skin), route),)), detector).until(1.2)
    assert all(result.id_on() == 1 for result in results[SEARCH_LATE_FRAMES:])


def test_a_poster_in_an_exclusion_zone_is_ignored_while_panning_and_a_still_person_is_kept(detector):
    scene = scene_of(Route(-6, 2.8), props=(Prop("poster", 12, 3.3),))
    zone = Zone(name="poster", kind="exclude", pan=(7, 17))

    def pan(t_s):
        return 4 + 8 * math.sin(2 * t_s)

    assert len(PipelineRig(scene, detector, pan=pan).until(0.5)[-1].tracks.tracks) == 2
    results = PipelineRig(scene, detector, pan=pan, zones=[zone]).until(5)[10:]
    assert all([track.id for track in result.tracks.tracks] == [result.tracks.target] for result in results)
    assert {result.id_on() for result in results} == {results[0].tracks.target}
    assert all(abs(result.tracks.tracks[0].pan + 6) < 1 for result in results)


@pytest.mark.parametrize("one_channel", [False, True])
def test_the_id_outlasts_a_flash_and_the_switch_to_night(detector, one_channel):
    scene = scene_of(Route(-10, 2.8).stand(0.5).walk_to(15, 8))
    rig = PipelineRig(scene, detector)
    rig.until(1.5)
    rig.until(1.7, lambda _: Frame.from_bgr(np.full((360, 640), 255, np.uint8)))
    rig.camera = SimulatedCamera(scene, Optics(night=True))
    night = rig.until(3.5, lambda frame: Frame.from_bgr(to_grey(frame)) if one_channel else frame)
    assert all(result.id_on() == result.tracks.target == 1 for result in night[10:])


def test_a_speaker_who_turns_to_the_whiteboard_for_ten_seconds_is_followed(detector):
    shares = []
    for seed in range(3):
        scene = scenario("turning", seed)
        results = PipelineRig(scene, detector, pan=following(scene)).until(scene.seconds)
        assert sum(abs(result.truths[0].yaw_deg) > 170 for result in results) > 9 * FPS
        shares.append(np.mean([result.id_on() == 1 for result in results]))
        assert events_of(results) == [("acquired", 1)]
        for result in results[SEARCH_LATE_FRAMES + 8 :]:
            (track,) = result.tracks.tracks
            assert (track.id, track.state) == (1, "tracked") and track.box.shared_area(result.truths[0].box)
    assert np.mean(shares) > 0.95
