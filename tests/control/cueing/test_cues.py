"""A fixed camera cues a head, in a closed loop. benchmarks/cues.py runs a hundred entries."""

import msgspec
import pytest
from msgspec.structs import replace

from foveate.bus.messages import Command, Snapshot, Step
from foveate.bus.requests import Goto, Pause
from foveate.control.controller import Controller
from foveate.control.cueing.fit import fit_clicks
from foveate.control.cueing.source import CueSource, cueing_zones
from foveate.control.inputs import Hours, ShotsChanged
from foveate.control.settings import CueSettings
from foveate.control.shots import NamedShot
from foveate.errors import FoveateError
from foveate.geometry.zones import Zone
from foveate.ptz.motion import Drive
from foveate.sim.routes import Route
from support.two_cameras import (
    Site,
    TwoCameras,
    clicks_on,
    entry,
    paired_by_clicks,
    scene_of,
    seconds_to_medium_shot,
    walk_through,
    zone_of,
)

SITE = Site.random(1)
AWAY_DEG = 85


@pytest.fixture(scope="module")
def pairing():
    return paired_by_clicks(SITE)


def visitor(pairing, *others, pan_deg=AWAY_DEG, **settings):
    """Someone comes from the back, enters the zone after about 2.5 s, and stops in its middle."""
    scene = scene_of(0, walk_through([(0.5, 6), (0, 3)], 1.0), *others)
    return TwoCameras(SITE, scene, pairing, pan_deg=pan_deg, **settings)


def pan_deg(room):
    return room.head.pose(room.rig.now_ns).pan_deg


@pytest.mark.parametrize("calibrated", [True, False])
@pytest.mark.parametrize("seed", [10, 11, 13])
def test_whoever_enters_is_in_a_medium_shot_within_3_s_and_stays_followed(pairing, seed, calibrated):
    room, entered_s = entry(SITE, pairing, seed, calibrated=calibrated)
    assert seconds_to_medium_shot(room, entered_s) is not None
    assert room.until(entered_s + 6).on_target and room.events() == ["cued", "following"]


def test_tracking_takes_the_cued_person_and_not_a_larger_one_whom_the_head_passes_or_has_in_the_shot(pairing):
    place = SITE.head.placement
    in_front = Route.from_point(place.x_m + 0.75 * (0.2 - place.x_m) + 0.45, 0.9)
    room = visitor(pairing, Route.from_point(3.2, 0.5), in_front, pan_deg=100).until(6)
    assert room.on_target and room.events() == ["cued", "following"]


def test_nobody_outside_the_zone_cues(pairing):
    room = TwoCameras(SITE, scene_of(0, walk_through([(-2, 6), (2, 6)], 1.0)), pairing, pan_deg=AWAY_DEG)
    assert room.until(5).events() == []


def test_a_figure_in_the_zone_that_has_never_moved_does_not_cue(pairing):
    assert (
        TwoCameras(SITE, scene_of(0, Route.from_point(0, 3)), pairing, pan_deg=AWAY_DEG).until(4).events()
        == []
    )


def test_a_cue_waits_for_the_operators_hold_to_end(pairing):
    room = visitor(pairing, resume_after_s=5).until(0.5).order(Goto(pan=-80)).until(7)
    assert pan_deg(room) == pytest.approx(-80, abs=0.3) and "cued" not in room.events()
    assert room.until(12).in_medium_shot()


@pytest.mark.parametrize("how", ["pause", "hours", "limits", "zone"])
def test_no_cue_comes_where_following_is_ruled_out(pairing, how):
    room = visitor(pairing, pan_limits=(50, 90) if how == "limits" else None).until(0.5)
    if how == "pause":
        room.order(Pause())
    elif how == "hours":
        room.loop.enqueue("main", Hours(following=False))
    elif how == "zone":
        room.source = CueSource("wide", pairing, (), [Zone(name="street", kind="exclude", pan=(-45, 45))])
    assert "cued" not in room.until(5).events() and pan_deg(room) == pytest.approx(AWAY_DEG, abs=0.3)


def test_the_operator_takes_the_head_from_a_cue_by_request_or_by_joystick(pairing):
    room = visitor(pairing).until(3.2)
    assert room.controller.activity.cued_by == "wide"
    assert pan_deg(room.order(Goto(pan=70)).until(6)) == pytest.approx(70, abs=0.3)
    room = visitor(pairing)
    room.head_tracks.hidden = (1,)
    for tenth in range(50, 60):
        room.until(tenth / 10).head.apply(Drive(10, 0), room.rig.now_ns)
    assert room.events() == ["cued", "yielded"]


def test_a_cue_leaves_the_heads_own_target_alone_until_that_is_lost(pairing):
    room = visitor(pairing, Route.from_point(4, -1), pan_deg=SITE.direction(4, -1)[0]).until(6)
    room.head_tracks.hidden = (2,)
    assert "cued" not in room.until(9.8).events()
    assert room.until(14).in_medium_shot()


def test_a_cue_that_finds_nobody_gives_up_once_and_the_patrol_goes_on(pairing):
    room = visitor(pairing, patrol=("yard",))
    room.loop.enqueue("main", ShotsChanged((NamedShot(name="yard", direction=(70, 0)),)))
    room.head_tracks.hidden = (1,)
    assert room.until(18).events() == ["patrolling", "cued", "missed", "patrolling"]
    assert pan_deg(room) == pytest.approx(70, abs=0.3)


def test_when_the_fixed_camera_falls_silent_the_head_stops_and_goes_home(pairing):
    room = visitor(pairing).until(3.2)
    room.source, room.head_tracks.hidden = None, (1,)
    assert room.until(9).events() == ["cued", "missed", "homing"]
    assert room.head.pose(room.rig.now_ns) == pytest.approx((0, 0, 0), abs=0.2)


def test_a_pairing_holds_when_a_later_calibration_changes_the_scale_of_the_heads_degrees():
    """When it was paired, the head's pan was taken to be a tenth too large."""
    head = replace(SITE.head, placement=replace(SITE.head.placement, heading_deg=-70))
    site = SITE._replace(head=head)
    clicks = [
        each._replace(direction=(1.1 * each.direction[0], each.direction[1])) for each in clicks_on(site)
    ]
    made = replace(fit_clicks(clicks, 9 / 16, inverted=False), position_scale=(1.1, 1.0))
    room = TwoCameras(site, scene_of(0, walk_through([(0.5, 6), (0, 3)], 1.0)), made, pan_deg=20)
    room.head_tracks.hidden = (1,)
    assert pan_deg(room.until(6)) == pytest.approx(site.direction(0, 3)[0], abs=2.5)


def test_a_cue_replays(pairing):
    messages = visitor(pairing).until(6).messages
    snapshot, steps, commands = (
        [m for m in messages if isinstance(m, kind)] for kind in (Snapshot, Step, Command)
    )
    controller = Controller.restore(snapshot[0].state)
    for step in msgspec.msgpack.decode(msgspec.msgpack.encode(steps), type=list[Step]):
        controller = Controller.restore(controller.snapshot()) if step.t_ns % 7 == 0 else controller
        assert controller.replay(step) == [command for command in commands if command.t_ns == step.t_ns]


def test_a_name_that_does_not_exist_is_reported():
    zones = {"wide": [zone_of(SITE), replace(zone_of(SITE), name="road", kind="exclude")]}
    assert cueing_zones(CueSettings("wide", ("floor",)), zones) == [zone_of(SITE)]
    for cue in CueSettings("wdie"), CueSettings("wide", ("flor",)), CueSettings("wide", ("road",)):
        with pytest.raises(FoveateError, match="`cues` names"):
            cueing_zones(cue, zones)
