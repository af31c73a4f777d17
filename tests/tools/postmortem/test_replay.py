import json

import msgpack
import pytest

from foveate.control.inputs import SettingsChanged
from foveate.control.settings import ControlSettings
from foveate.sim.rig import Rig
from foveate.sim.scenarios import scenario
from foveate.tools.rehearsal.closed_loop import CAMERA, ClosedLoop
from foveate.tools.rehearsal.perception import NoisyGroundTruth
from support.recordings import Script, at, save


@pytest.fixture(scope="module")
def records():
    """A minute of the demo's scene in virtual time, in which the settings change."""
    closed_loop, script = ClosedLoop.following(Rig(scenario("demo", 0)), NoisyGroundTruth()), Script()
    closed_loop.run(45)
    closed_loop.policy.enqueue(CAMERA, SettingsChanged(ControlSettings(max_speed_dps=4)))
    closed_loop.run(60)
    for message in closed_loop.messages:
        script.add(message.t_ns / 1e9, message)
    return [record for record in script.records if record.topic.startswith(("snapshot", "step", "command"))]


@pytest.fixture
def replay(bus, tmp_path):
    def run(records, *options):
        ran = bus("replay", save(tmp_path / "run.mcap", records), "--json", *options)
        answer = json.loads(ran.out)
        assert ran.status == (0 if answer["identical"] else 1)
        return answer["cameras"][0]

    return run


def of(kind, records):
    return [record for record in records if record.topic.startswith(kind)]


def test_a_minute_replays_to_identical_commands(replay, records):
    result = replay(records)
    assert (result["difference"], result["gaps"], result["skipped_steps"]) == (None, [], 0)
    assert result["commands"] == len(of("command", records)) > 50
    assert result["steps"] == len(of("step", records))


def test_a_file_from_the_middle_of_a_run_replays_from_its_first_snapshot(replay, records):
    result = replay([record for record in records if at(25) < record.time_ns < at(40)])
    assert not result["difference"] and result["commands"] and result["skipped_steps"]
    assert result["start_ns"] == of("snapshot", records)[4].time_ns


def test_a_recorder_that_starts_late_loses_only_the_first_seconds(replay, records):
    result = replay([record for record in records if at(1) < record.time_ns < at(5)])
    assert not result["difference"] and result["steps"] > result["skipped_steps"] > 0


def test_a_changed_setting_fails_and_shows_where(bus, replay, records, tmp_path):
    result = replay(records, "--set", "max_speed_dps=2", "--until", "+40s")
    difference = result["difference"]
    assert result["changed"] == {"max_speed_dps": [None, 2]}
    recorded, replayed = ([each["motion"] for each in difference[side]] for side in ("recorded", "replayed"))
    assert recorded != replayed
    (tmp_path / "new.toml").write_text('[cameras.main]\nsource = "rtsp://a"\ncontrol.max_speed_dps = 2')
    text = bus("replay", "run.mcap", "--config", "new.toml").out
    assert f"in step {difference['step']}:" in text and "recorded" in text and "replayed" in text


def test_a_change_holds_against_one_in_the_recording(replay, records):
    assert (
        at(45) <= replay(records, "--set", "max_speed_dps=none", "--since", "+42s")["difference"]["time_ns"]
    )


def test_an_altered_command_is_the_first_difference(replay, records):
    victim = of("command", records)[20]
    altered = victim._replace(data=msgpack.packb(msgpack.unpackb(victim.data) | {"motion": {"kind": "home"}}))
    result = replay([altered if record is victim else record for record in records])
    assert (result["commands"], result["difference"]["time_ns"]) == (20, victim.time_ns)


@pytest.mark.parametrize("kind", ["step", "command"])
def test_a_missed_message_is_a_gap_and_replay_goes_on_from_the_next_snapshot(replay, records, kind):
    victim = next(record for record in of(kind, records) if record.time_ns > at(12))
    result = replay([record for record in records if record is not victim], "--until", "+35s")
    (gap,) = result["gaps"]
    assert (
        not result["difference"] and victim.time_ns <= gap["time_ns"] < gap["resumed_ns"] < result["end_ns"]
    )


def test_commands_that_are_absent_throughout_are_a_difference(replay, records):
    assert replay(of(("snapshot", "step"), records))["difference"]["recorded"] == []


def test_nothing_to_compare_is_no_success_and_a_wrong_setting_is_named(bus, records, tmp_path):
    file = save(tmp_path / "run.mcap", of(("step", "command"), records))
    assert bus("replay", file).status == 1
    ran = bus("replay", file, "--set", "coast=1")
    assert ran.status == 2 and "Did you mean `coast_s`" in ran.err


def with_state_version(records, version):
    """Of the state, only what every version holds is left."""

    def changed(record):
        message = msgpack.unpackb(record.data)
        state = {name: message["state"][name] for name in ("settings", "calibration", "head")}
        return record._replace(data=msgpack.packb(message | {"state": state | {"version": version}}))

    return [changed(record) if record.topic.startswith("snapshot") else record for record in records]


def test_an_older_state_starts_a_fresh_controller_and_says_so(bus, replay, records):
    assert replay(records, "--until", "+5s")["fresh_ns"] is None
    result = replay(with_state_version(records, 1))
    assert not result["difference"] and result["fresh_ns"] == of("snapshot", records)[0].time_ns
    assert "Started a fresh controller" in bus("replay", "run.mcap").out


def test_a_fresh_controller_in_the_middle_of_a_run_knows_its_head_and_steers(replay, records):
    middle = with_state_version([record for record in records if record.time_ns > at(5)], 1)
    assert replay([record for record in middle if not record.topic.startswith("command")])["difference"][
        "replayed"
    ]


def test_a_newer_state_is_refused(bus, records, tmp_path):
    ran = bus("replay", save(tmp_path / "run.mcap", with_state_version(records, 99)))
    assert ran.status == 1 and "version 99" in ran.err
