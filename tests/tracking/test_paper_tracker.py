"""The first paper's system. benchmarks/paper_system.py plays many more seeds."""

import re
from pathlib import Path

import pytest

from foveate import MultiTracker
from foveate.config import load
from foveate.geometry.box import Box
from foveate.tools.demo import paper_system
from foveate.vision.detectors.colour import ColourDetector
from foveate.vision.settings import DetectionSettings, TrackingSettings
from support.paper_system import face_sizes, frames_to_recover, frames_to_track, learnt_model, play
from support.papers import scene

FACE, HAND = Box(120, 30, 44, 58), Box(190, 150, 26, 34)
BLUE = (160, 70, 30)
PAPERS = {"detector": "colour", "method": "comaniciu-ramesh"}


def watch(*stretches, **settings):
    """Each stretch is a number of frames and the ellipses in them. Gives the last tracks of each."""
    tracker, number, results = MultiTracker(**PAPERS | settings), 0, []
    for frames, *faces in stretches:
        images = [scene(*faces, size=(320, 240), wall=BLUE, seed=seed) for seed in range(2)]
        for _ in range(frames):
            tracks, number = tracker.update(images[number % 2], number / 30), number + 1
        results.append(tracks)
    return results


def states(tracks):
    return [(track.id, track.state) for track in tracks]


@pytest.mark.parametrize(("seed", "learnt"), [(1, False), (2, False), (3, True)])
def test_a_face_is_tracked_soon_after_it_appears(seed, learnt, tmp_path):
    model = learnt_model("still", seed, tmp_path) if learnt else "skin"
    assert frames_to_track(play("still", seed, model, seconds=1.6, appearing=True)[1]) <= 10


def test_a_face_is_tracked_again_soon_after_a_full_occlusion():
    looks = play("occlusion", 2, seconds=6.5)[1]
    (wait,) = frames_to_recover(looks)
    assert wait <= 10
    assert not any(look.on_face for look in looks if look.truth.visible == 0 and 3.5 < look.t_s < 4)


def test_the_camera_keeps_up_with_a_walker():
    assert play("walk", 0, seconds=7)[0].rms_deg() <= 1.5


def test_the_zoom_holds_the_size_of_a_face_that_approaches():
    assert abs(face_sizes(play("approach", 2, seconds=9)[1]) - 1).max() <= 0.25


def test_a_track_lasts_while_gamma_holds_though_the_detector_sees_nothing(monkeypatch):
    search, calls = ColourDetector.search, iter(range(1))
    monkeypatch.setattr(ColourDetector, "search", lambda *a: search(*a) if next(calls, None) == 0 else [])
    ((track,),) = watch((200, FACE))
    assert (track.id, track.state, track.face) == (1, "tracked", False)
    assert track.box.iou(FACE) > 0.6


def test_a_failure_is_declared_at_once_and_the_face_keeps_its_id_wherever_it_returns():
    before, gone, _, back = watch((5, FACE), (1,), (30,), (6, far := FACE.shifted(130, 120)))
    assert states(before) == states(back) == [(1, "tracked")] and states(gone) == [(1, "coasting")]
    assert back[0].box.iou(far) > 0.6 and back[0].gamma


@pytest.mark.parametrize(("threshold", "state"), [(None, "tracked"), (0.95, "coasting")])
def test_the_detection_threshold_reaches_the_tracker(threshold, state, monkeypatch):
    search, calls, plain = ColourDetector.search, iter(range(1)), ColourDetector()
    monkeypatch.setattr(
        ColourDetector, "search", lambda _, *a: search(plain, *a) if next(calls, None) == 0 else []
    )
    *_, back = watch((5, FACE), (1,), (1, FACE), threshold=threshold)
    assert states(back) == [(1, state)]


def test_a_hand_that_came_first_yields_to_the_face_and_is_no_track_beside_it():
    first, both = watch((6, HAND), (12, HAND, FACE))
    assert states(first) == states(both) == [(1, "tracked")]
    assert both.target == 1 and both[0].box.iou(FACE) > 0.6


def test_a_false_target_that_never_fails_yields_to_a_face_after_four_seconds(monkeypatch):
    search, calls, ornament = ColourDetector.search, iter(range(1)), FACE.shifted(130, 0)

    def sees_the_ornament_once(*arguments):
        first = next(calls, None) == 0
        return [face for face in search(*arguments) if first or not face.box.shared_area(ornament)]

    monkeypatch.setattr(ColourDetector, "search", sees_the_ornament_once)
    both = ornament, FACE.shifted(-60, 0)
    _, before, after = watch((6, ornament), (105, *both), (20, *both))
    assert states(before) == states(after) == [(1, "tracked"), (2, "tracked")]
    assert (before.target, after.target) == (1, 2)


@pytest.mark.parametrize(("method", "has_gamma"), [("face", False), ("comaniciu-ramesh", True)])
def test_the_colour_detector_leaves_the_method_as_it_is_named(method, has_gamma):
    ((track,),) = watch((6, FACE), method=method)
    assert track.state == "tracked" and (track.gamma is not None) == has_gamma


@pytest.mark.parametrize(("max_faces", "count"), [(20, 2), (1, 1)])
def test_each_face_has_a_track_up_to_the_limit(max_faces, count):
    (tracks,) = watch((12, FACE, FACE.shifted(130, 0)), max_faces=max_faces)
    assert states(tracks) == [(number + 1, "tracked") for number in range(count)]


@pytest.mark.parametrize(("detector", "method"), [("colour", "face"), ("auto", "comaniciu-ramesh")])
def test_naming_either_part_leaves_out_the_person_detector(detector, method):
    assert not TrackingSettings(method=method).finds_bodies(DetectionSettings(detector=detector))
    assert TrackingSettings().finds_bodies(DetectionSettings())


def test_the_config_in_the_docs_is_the_demos(tmp_path):
    page = (Path(__file__).parents[2] / "docs/reference/methods.md").read_text()
    (file := tmp_path / "foveate.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    assert paper_system(config := load(file)) == config
