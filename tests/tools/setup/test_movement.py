"""`doctor --move`, in virtual time."""

import signal
from pathlib import Path

import pytest

from foveate.ptz.motion import Drive, TurnTo, UsePreset, ZoomTo
from foveate.tools.setup.checks.movement import HeadTrial
from support.heads import Bench

KINDS = ["visca", "visca+udp", "pelco-d", "panasonic", "canon", "onvif"]


def trial(bench, spare_preset=None, meanwhile=lambda: None):
    """Each check's findings as lines of `state: message`."""

    def run(link, done, seconds):
        end_ns = bench.now_ns + round(seconds * 1e9)
        while not done(link.poll(bench.now_ns)):
            meanwhile()
            if bench.now_ns >= end_ns:
                return False
            bench.now_ns = max(bench.now_ns + 1, min(link.wake_ns(), end_ns))
        return True

    found = {}
    bench.reopen()
    for check, state, message, _ in HeadTrial(bench.link, "main", spare_preset, run).findings():
        found[check] = found.get(check, "") + f"{state}: {message}\n"
    return found


def at_rest(bench):
    bench.run(0.3)  # Only for the last bytes to arrive, and the motors to brake.
    return not bench.moving()


@pytest.mark.parametrize("kind", KINDS)
def test_a_healthy_head_passes_in_half_a_minute_and_is_left_as_it_was(kind):
    bench = Bench(kind).ready()
    bench.settle(TurnTo(-20, 5))
    bench.settle(UsePreset(1, store=True))
    before, presets = bench.settle(TurnTo(10, -4), ZoomTo(0.2)), dict(bench.head.presets)
    began_ns = bench.now_ns
    found = trial(bench)
    assert (bench.now_ns - began_ns) / 1e9 < 40
    assert list(found) == ["directions", "stop", "position", "zoom", "presets"]
    assert all(line.startswith("ok") for lines in found.values() for line in lines.splitlines()), found
    assert at_rest(bench) and bench.pose() == pytest.approx(before, abs=0.15)
    assert bench.head.presets == presets


@pytest.mark.parametrize("kind", ["visca", "panasonic", "canon"])
def test_only_the_spare_preset_is_stored(kind):
    bench = Bench(kind)
    assert "skipped: preset 1 seems to be empty" in trial(bench)["presets"] and not bench.head.presets
    assert "ok: it stored preset 5" in trial(bench, 5)["presets"] and list(bench.head.presets) == [5]


@pytest.mark.parametrize(
    ("quirk", "check", "words"),
    [
        ("reversed-pan", "directions", "warning: its pan position counts backwards"),
        ("frozen-position", "directions", "warning: its tilt position did not change"),
        ("ignores-goto", "position", "from the position that it was sent to"),
        ("position-scale=60", "directions", "were expected"),
    ],
)
def test_a_quirk_is_named(quirk, check, words):
    bench = Bench("visca+tcp", quirks=[quirk])
    assert words in trial(bench)[check] and at_rest(bench)


def test_a_head_without_a_position_is_turned_for_the_owner_to_judge():
    bench, pans = Bench("pelco-d?replies=no"), []
    found = trial(bench, meanwhile=lambda: pans.append(bench.pose().pan_deg))
    assert "judge by eye" in found["directions"] and max(pans) > 3 and at_rest(bench)


def test_a_head_that_turns_on_after_stop_fails():
    bench = Bench("canon")
    found = trial(bench, meanwhile=lambda: bench.head.apply(Drive(0, 9), bench.now_ns))
    assert found["stop"].startswith("failed: it turns on after Stop")


def test_a_link_that_dies_in_the_middle_is_no_success():
    bench = Bench("visca")
    found = trial(bench, meanwhile=lambda: setattr(bench.faults, "cut", bench.faults.cut or bench.moving()))
    assert "cut its power" in found["stop"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("kind", ["visca", "panasonic", "onvif"])
def test_a_signal_stops_the_head_first(kind, number):
    bench, handler = Bench(kind), signal.getsignal(number)
    with pytest.raises(KeyboardInterrupt):
        trial(bench, meanwhile=lambda: bench.moving() and signal.raise_signal(number))
    assert bench.link.stopped() and at_rest(bench) and signal.getsignal(number) == handler


def test_travel_limits_and_a_missing_flag_rule_the_trial_out(doctor, command, served):
    with served("visca+tcp") as server:
        Path("foveate.toml").write_text(
            f"[cameras.main]\nsource = 'none.mp4'\nptz = '{server.url}'\ncontrol.pan_limits = [-1, 1]"
        )
        assert "travel limits" in doctor("--move")[1]["move"]
        assert server.camera.head.pose(10**18) == (0, 0, 0)
    assert "needs --move" in command("doctor", "--spare-preset", 3).stderr
