"""One daemon on a still picture of two people, as an operator uses it."""

import json
import os
import signal

import pytest

from foveate import paths
from foveate.bus.client import ask
from foveate.bus.messages import Detections, Event, Tracks
from foveate.bus.requests import Adjust, Follow, Reload
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim
from foveate.sim.routes import Route
from foveate.video.convert import to_bgr
from support.daemon import Daemon, foveate, fresh_places
from support.pipeline_rig import scene_of
from support.video import write_clip
from support.waiting import wait_for


@pytest.fixture(scope="module")
def daemon():
    picture = SimulatedCamera(scene_of(Route(-8, 2.2), Route(12, 3.0))).shoot(0, Aim(tilt_deg=2))
    with fresh_places() as runtime:
        write_clip(runtime.with_name("two.mp4"), [to_bgr(picture)] * 60, fps=15)
        config = runtime.with_name("foveate.toml")
        config.write_text("[cameras.main]\nsource = 'two.mp4'\ntracking.best_pictures.save = true")
        with Daemon("run", config, "--loop") as daemon:
            daemon.wait(Tracks, both)
            yield daemon


def both(message):
    return len(message.tracks) == 2 and message.target is not None


def test_follow_takes_an_id_a_box_or_the_rule_and_each_change_is_an_event(daemon):
    before, now = len(daemon.messages), daemon.next(Tracks, both)
    small, large = (track.id for track in sorted(now.tracks, key=lambda track: track.box.area))
    assert foveate("follow", small).stdout == f"Camera main follows track {small}.\n"
    assert (
        "operator" in daemon.wait(Event, lambda e: (e.event, e.track) == ("switched", small), before).reason
    )
    drawn = json.loads(foveate("follow", "--box", "160,220,90,90", "--json").stdout)["target"]
    daemon.next(Tracks, lambda message: message.target == drawn > max(small, large))
    assert foveate("follow", "--auto").returncode == 0
    chosen = daemon.wait(Event, lambda event: (event.event, event.track) == ("acquired", large), before)
    assert chosen.reason == "the largest face"
    refused = foveate("follow", 999)
    assert refused.returncode == 1 and "there is no track 999" in refused.stderr
    assert foveate("follow").returncode == 2


def test_several_are_framed_together_when_they_are_named_or_the_setting_says_so(daemon):
    before = daemon.next(Tracks, both)
    low, high = ids = tuple(track.id for track in before.tracks)
    assert foveate("follow", high, low).stdout == f"Camera main follows tracks {low}, {high}.\n"
    daemon.next(Tracks, lambda message: (message.target, message.targets) == (high, ids))
    ask(Follow())
    daemon.next(Tracks, lambda message: len(message.targets) == 1)
    config = paths.runtime_dir().with_name("foveate.toml")
    plain = config.read_text()
    config.write_text(plain + "\ncontrol.frame = 'group'")
    ask(Reload())
    assert daemon.next(Tracks, lambda message: message.targets == ids).epoch == before.epoch
    config.write_text(plain)
    ask(Reload())
    daemon.next(Tracks, lambda message: message.targets == (message.target,))


def test_the_targets_best_picture_is_saved(daemon):
    target = daemon.next(Tracks, both).target
    wait_for(lambda: list((paths.state_dir() / "faces/main").glob(f"*-{target}.jpg")), "the picture")


def test_the_method_and_the_detector_change_while_running_and_ids_stay(daemon):
    before = daemon.next(Tracks, both)
    changes = {"cameras.main.tracking.method": "comaniciu-ramesh", "detection.threshold": 1.0}
    ask(Adjust(settings=changes))
    daemon.next(Detections, lambda found: not found.faces)
    after = daemon.next(Tracks, lambda message: both(message) and message.tracks[0].gamma, 150)
    assert (after.epoch, after.target) == (before.epoch, before.target)
    ask(Adjust(settings=dict.fromkeys(changes)))
    daemon.next(
        Tracks,
        lambda message: (
            both(message) and message.tracks[0].state == "tracked" and not message.tracks[0].gamma
        ),
    )


def test_after_a_crash_the_faces_are_found_again_under_ids_never_used_before(daemon):
    epoch, before = daemon.next(Tracks).epoch, len(daemon.messages)
    os.kill(daemon.running("tracking/main")["pid"], signal.SIGKILL)
    daemon.wait(Event, lambda event: event.event == "watching", before)
    found = daemon.next(Tracks, lambda message: message.epoch != epoch and both(message))
    used = [track.id for old in daemon.seen(Tracks, lambda m: m.epoch == epoch) for track in old.tracks]
    assert min(track.id for track in found.tracks) > max(used)
