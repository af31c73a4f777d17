"""The ONVIF driver's decisions, in virtual time."""

import pytest

from foveate.ptz.drivers.onvif.responses import StoredPreset, preset_token
from foveate.ptz.link import Reading, Ready, Sent
from foveate.ptz.motion import Drive, GoHome, StopAll, TurnTo, UsePreset, Zoom
from support.heads import Bench


def names(bench):
    return [call.name for call in bench.camera.handled]


def test_the_head_stops_by_itself_when_the_network_fails():
    bench = Bench("onvif").ready()
    bench.send(Drive(5, 0))
    bench.run(3)
    bench.faults.cut = True
    bench.until(lambda: not bench.moving(), 1.1)


def test_a_camera_that_refuses_the_timeout_is_driven_without():
    bench = Bench("onvif").ready()
    bench.camera.quirks.refuses_timeout = True
    bench.send(Drive(5, 0))
    bench.run(3)
    assert bench.moving() and sum("Timeout" in call.arguments for call in bench.camera.handled) == 1
    assert "drives on" in bench.warnings()[0]


@pytest.mark.parametrize("seed", range(12))
def test_a_move_that_arrives_after_the_stop_is_stopped_too(seed):
    bench = Bench("onvif", seed=seed).ready()
    bench.camera.quirks.ignores_timeout, bench.faults.jitter_s = True, 0.15
    bench.send(Drive(5, 0))
    bench.next(Sent)
    bench.send(StopAll())
    assert bench.until(lambda: bench.seen(Sent)[-1].motion == StopAll()) == 0
    bench.until(bench.link.stopped)
    bench.run(0.5)
    assert not bench.moving()


def test_moves_and_readings_do_not_wait_for_each_other():
    bench = Bench("onvif", delay_s=0.075).ready()
    assert bench.profile.command_delay_s == pytest.approx(0.085)
    since = len(bench.reports)
    for step in range(90):
        bench.send(Drive(1 + step % 5, 0))
        bench.run(1 / 30)
    assert len(bench.seen(Sent, since)) >= 19 and len(bench.seen(Reading, since)) >= 19


@pytest.mark.parametrize(
    "missing",
    [{"GetConfigurationOptions"}, {"GetConfigurationOptions", "GetNodes"}, {"GetStatus"}, {"Stop"}],
    ids=lambda calls: "+".join(sorted(calls)),
)
def test_a_camera_that_lacks_a_call_is_steered_and_stopped(missing):
    bench = Bench("onvif")
    bench.camera.refuses = missing
    assert bench.ready().profile.reports_position == ("GetStatus" not in missing)
    bench.send(Drive(5, 0))
    bench.run(1)
    assert 5 < bench.settle(StopAll()).pan_deg < 12 and not bench.outages()


def test_a_position_that_never_changes_is_not_believed_until_it_does():
    bench = Bench("onvif").ready()
    bench.camera.quirks.frozen_position = True
    bench.send(Drive(5, 0))
    assert not bench.ready(1.5).profile.reports_position and "never changes" in bench.warnings()[0]
    bench.run(0.2)
    assert not bench.moving()
    bench.camera.quirks.frozen_position = False
    assert bench.ready().profile.reports_position


def test_the_address_gives_generic_positions_their_degrees():
    bench = Bench("onvif?pan=-90,90&tilt=0,-90").ready()
    assert bench.settle(TurnTo(45, 0))[:2] == pytest.approx((90, -45))
    assert bench.next(Reading).pose[:2] == pytest.approx((45, 0))


def test_home_falls_back_on_the_middle():
    bench = Bench("onvif").ready()
    bench.camera.refuses = {"GotoHomePosition"}
    bench.settle(TurnTo(20, 10))
    assert bench.settle(GoHome())[:2] == (0, 0) and not bench.warnings()


def test_a_refused_change_of_speed_stops_the_head():
    bench = Bench("onvif").ready()
    bench.camera.quirks.ignores_timeout = True
    bench.send(Drive(5, 0))
    bench.run(0.2)
    bench.camera.refuses = {"ContinuousMove"}
    bench.send(Drive(-5, 0))
    bench.until(lambda: not bench.moving(), 0.5)
    assert bench.warnings() == ["the camera refused ContinuousMove: not supported"]


def test_storing_one_preset_never_overwrites_another():
    bench = Bench("onvif").ready()
    for number in 1, 0, 1:
        bench.settle(TurnTo(10 * number + 5, 0))
        bench.settle(UsePreset(number, store=True))
    assert bench.camera.presets == ["1", "0"] and bench.settle(UsePreset(0)).pan_deg == pytest.approx(
        5, abs=0.01
    )


@pytest.mark.parametrize(("token", "found"), [("2", True), ("002", True), ("Preset_2", True), ("12", False)])
def test_presets_made_elsewhere_are_found_by_their_tokens(token, found):
    assert preset_token([StoredPreset(token, "Door")], 2) == (token if found else None)


@pytest.mark.parametrize("profile", ["Fixed", "other"])
def test_a_profile_that_cannot_steer_is_refused_with_those_that_can(profile):
    bench = Bench(f"onvif?profile={profile}")
    bench.run(5)
    assert len(bench.outages()) == 1 and "only 'Main'" in bench.outages()[0]
    assert not bench.seen(Ready) and len(names(bench)) < 8


@pytest.mark.parametrize("quirk", ["ignores-stop", "ignores-zero"])
@pytest.mark.parametrize("motions", [[StopAll()], [Drive(0, 0), Zoom(0)]], ids=str)
def test_a_camera_that_obeys_only_one_way_of_stopping_stops(quirk, motions):
    bench = Bench("onvif", quirks=[quirk, "ignores-timeout"]).ready()
    bench.send(Drive(2, 2), Zoom(1))
    bench.run(0.5)
    bench.send(*motions)
    bench.until(lambda: not bench.moving(), 0.2)


@pytest.mark.parametrize("quirks", [[], ["ignores-zero"]], ids=str)
def test_stop_goes_before_a_zero_only_once_an_axis_has_run_on(quirks):
    bench = Bench("onvif", quirks=quirks).ready()
    stops = names(bench).count("Stop")
    for within_s in 1.5, 0.1:
        bench.send(Drive(2, 2))
        bench.run(0.3)
        bench.send(Drive(2, 0))
        bench.run(within_s)
        assert bench.head.velocity(bench.now_ns)[:2] == (4, 0)
    assert names(bench).count("Stop") - stops == 2 * len(quirks)
    assert ["zero velocity" in warning for warning in bench.warnings()] == [True] * len(quirks)


def test_a_preset_that_is_a_command_on_a_hikvision_is_not_recalled():
    bench = Bench("onvif", quirks=["special-presets"]).ready()
    assert bench.settle(UsePreset(35))[:2] == (0, 0)
    assert bench.warnings() == ["the camera has no preset 35"]


def test_a_lost_zero_velocity_is_sent_again():
    bench = Bench("onvif", quirks=["ignores-stop", "ignores-timeout"]).ready()
    bench.send(Drive(2, 0))
    bench.run(0.3)
    bench.camera.lost_stops, bench.camera._stops = 2, lambda call: call.name == "ContinuousMove"
    bench.send(Drive(0, 0))
    bench.until(lambda: not bench.moving(), 1.5)
