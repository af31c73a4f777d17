"""What is published about people when zones cover them, and when the head's pose is not known."""

import math

import pytest

from foveate.bus.messages import Pose
from foveate.geometry.zones import Zone
from foveate.sim.routes import Route
from foveate.sim.scene import Prop
from foveate.tracking.pipeline import Pipeline
from foveate.tracking.synchronous import SynchronousPipeline
from foveate.video.frame import Frame
from foveate.vision.detectors import create_detector
from foveate.vision.settings import DetectionSettings, TrackingSettings
from support.pipeline_rig import FPS, PipelineRig, scene_of
from support.track_command import timed_images

CASCADE = create_detector("cascade")
PAIR = scene_of(Route(-8, 3.0), Route(12, 2.4))
"""The second face is the larger, and stands in SCREEN."""
SCREEN = Zone(name="screen", kind="exclude", pan=(9, 15))


@pytest.fixture
def searches(monkeypatch):
    """Every `detections` message, as it passes from detection to tracking."""
    found, add = [], Pipeline.add_detections

    def note(pipeline, message, frame):
        found.append(message)
        add(pipeline, message, frame)

    monkeypatch.setattr(Pipeline, "add_detections", note)
    return found


def shows(person, results, searches=()):
    """The frames in which a track or a detection lies on that person's face."""
    faces = {result.tracks.frame: result.truths[person].box for result in results}
    boxes = [(result.tracks.frame, track.box) for result in results for track in result.tracks.tracks]
    boxes += [(found.frame, face.box) for found in searches for face in found.faces]
    return {number for number, box in boxes if faces.get(number) and faces[number].iou(box) > 0.2}


def events_of(results):
    return [event.event for result in results for event in result.events]


def turned_at(t_s, pan_deg):
    return lambda now_s: pan_deg * min(max(now_s - t_s, 0), 1)


def test_tracks_have_no_angles_while_the_link_is_down_and_true_ones_afterwards():
    rig = PipelineRig(scene_of(Route(0, 2.8)), CASCADE, pan=turned_at(2.5, 12))
    assert rig.until(0.5)[-1].tracks.tracks[0].pan == pytest.approx(0, abs=1)
    rig.link_up = False
    rig.until(2.2)
    blind = rig.until(4)
    assert {(track.id, track.pan, track.tilt) for result in blind for track in result.tracks.tracks} == {
        (1, None, None)
    }
    rig.link_up = True
    pans = [track.pan for result in rig.until(4.5) for track in result.tracks.tracks if track.pan is not None]
    assert pans and all(abs(pan) < 1 for pan in pans)


def test_an_old_pose_puts_nobody_in_a_start_zone():
    lectern = Zone(name="lectern", kind="start", pan=(-5, 5))
    rig = PipelineRig(scene_of(Route(15, 2.8)), CASCADE, pan=turned_at(2.5, 15), zones=[lectern])
    rig.until(0.5)
    rig.link_up = False
    results = rig.until(5.5)
    rig.link_up = True
    results += rig.until(6)
    assert results[-1].id_on() and events_of(results) == ["fault", "recovered"]


def test_without_a_pose_only_the_target_is_published_and_only_for_the_time_of_a_crossing(searches):
    rig = PipelineRig(PAIR, CASCADE, pan=turned_at(2.5, 10), zones=[SCREEN])
    target = rig.until(0.5)[-1].id_on(0)
    rig.link_up = False
    early, late = rig.until(4.9), rig.until(6)[FPS // 2 :]
    rig.link_up = True
    back = rig.until(6.5)
    assert not shows(1, early + late + back, searches)
    assert early[-1].tracks.target == target and not any(result.tracks.tracks for result in late)
    assert back[-1].id_on(0) == back[-1].tracks.target == target


@pytest.mark.parametrize("delay_error_s", [0, -0.1, 0.14])
def test_an_excluded_face_is_in_no_message_while_the_head_pans(searches, delay_error_s):
    rig = PipelineRig(PAIR, CASCADE, pan=lambda t_s: 4 + 10 * math.sin(4 * t_s), zones=[SCREEN])
    rig.delay_error_s = delay_error_s
    results = rig.until(3)
    assert not shows(1, results, searches)
    assert len(shows(0, results)) > 2 * FPS and any(found.faces for found in searches)


def test_a_new_zone_withholds_a_face_at_once_and_its_removal_brings_the_face_back(searches):
    rig = PipelineRig(PAIR, CASCADE)
    before = rig.until(0.5)[-1]
    assert before.tracks.target == before.id_on(1)
    rig.pipeline.configure(TrackingSettings(), CASCADE, [SCREEN])
    results = rig.until(3.5)
    assert not shows(1, results, searches) and events_of(results) == ["released", "acquired"]
    rig.restart(0.1)
    rig.pipeline.configure(TrackingSettings(), CASCADE, [SCREEN])
    rig.until(4)
    rig.pipeline.configure(TrackingSettings(), CASCADE, ())
    assert rig.until(4.4)[-1].id_on(1)


def test_after_a_restart_nothing_is_published_before_the_first_pose(searches):
    rig = PipelineRig(PAIR, CASCADE, zones=[SCREEN])
    rig.until(0.5)
    rig.restart(0.2)
    rig.link_up = False
    results = rig.until(1.2)
    rig.link_up = True
    results += rig.until(1.6)
    assert not shows(1, results, searches) and results[-1].tracks.target == results[-1].id_on(0) >= 100


@pytest.mark.parametrize(("chosen", "pan_deg", "saved"), [(1, 12, False), (0, 8, False), (0, -8, True)])
def test_no_best_picture_shows_a_face_in_an_exclusion_zone(chosen, pan_deg, saved):
    scene = scene_of(Route(pan_deg if chosen == 0 else -8, 2.4), Route(12, 2.4))
    rig = PipelineRig(scene, CASCADE)
    rig.pipeline.follow([target := rig.until(0.5)[-1].id_on(chosen)])
    rig.pipeline.configure(TrackingSettings(), CASCADE, [Zone(name="seat", kind="exclude", pan=(10, 15))])
    offers = [(rig.step().tracks.target, rig.pipeline.target_confirmed) for _ in range(FPS)]
    assert {followed for followed, _ in offers} == {target}
    assert any(confirmed for _, confirmed in offers) == saved


@pytest.mark.parametrize("seed", [0, 3])
def test_the_target_keeps_its_id_when_it_passes_an_excluded_poster(seed):
    walker = Route(-6, 2.8).stand(0.5).walk_to(22, 12)
    scene = scene_of(walker, props=(Prop("poster", 8, 3.3),), seed=seed)
    rig = PipelineRig(scene, CASCADE, zones=[Zone(name="poster", kind="exclude", pan=(4, 12))])
    results = rig.until(scene.seconds)
    assert results[-1].id_on() == results[-1].tracks.target == 1 and events_of(results) == ["acquired"]


def test_the_operators_choice_is_followed_in_an_exclusion_zone_though_seen_from_behind(footage, yunet):
    both = SynchronousPipeline.configured(TrackingSettings(), DetectionSettings())
    states = []
    for number, (image, time_s) in enumerate(timed_images(footage / "awkward/aisle.mp4", range(170, 300, 2))):
        t_ns = round(time_s * 1e9)
        both.pipeline.add_pose(Pose(t_ns=t_ns, pan=0, tilt=0, zoom=1, view_deg=60, measured=True))
        message, _ = both.step(Frame.from_bgr(image), number, t_ns)
        states.append([(track.id, track.state) for track in message.tracks])
        if number == 20:
            both.pipeline.follow([1])
            both.pipeline.exclusions.zones = [Zone(name="all", kind="exclude", pan=(-40, 40))]
    assert len(states[20]) > 1 and states[21:] == [[(1, "tracked")]] * 44


@pytest.mark.parametrize(("kind", "shown"), [("exclude", False), ("start", True)])
def test_polygons_act_on_a_fixed_camera_which_has_no_pose(kind, shown, searches):
    left, right = (0, 0.5) if kind == "start" else (0.5, 1)
    zone = Zone(name="half", kind=kind, polygon=((left, 0), (right, 0), (right, 1), (left, 1)))
    rig = PipelineRig(PAIR, CASCADE, zones=[zone])
    rig.link_up = False
    results = rig.until(3.5)
    assert bool(shows(1, results, searches)) == shown
    assert results[-1].tracks.target == results[-1].id_on(0) is not None
    assert events_of(results) == ["acquired"]
