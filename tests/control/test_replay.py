"""A snapshot and the recorded inputs give the recorded commands."""

import msgspec
import pytest
from msgspec.structs import replace

from foveate.bus.messages import Command, Snapshot, Step
from foveate.bus.requests import Goto, Move
from foveate.control.controller import Controller
from foveate.sim.scenarios import scenario
from support.loop import Loop


@pytest.fixture(scope="module")
def loop():
    """Uncalibrated and zooming, with a loss and an operator, so that every part has state."""
    loop = Loop(scenario("walk", 3), known=None, face_size=0.2, resume_after_s=1, home_after_s=3).until(9.5)
    loop.order(Move(pan=0.1)).until(13).hide().until(17).distort().until(19.8)
    return loop.order(Goto(pan=5)).until(25)


def recorded(message):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(message), type=type(message))


def replayed(loop, snapshot, **changes):
    controller = Controller.restore(recorded(snapshot).state, replace(loop.controller.settings, **changes))
    steps = loop.seen(Step)[snapshot.next_step :]
    return [command for step in steps for command in controller.replay(recorded(step))]


def test_every_snapshot_replays_to_the_same_commands(loop):
    snapshots = loop.seen(Snapshot)
    assert len(snapshots) == 4
    for snapshot in snapshots:
        commands = [command for command in loop.seen(Command) if command.t_ns >= snapshot.t_ns]
        assert commands and replayed(loop, snapshot) == commands


def test_another_setting_gives_other_commands(loop):
    assert replayed(loop, loop.seen(Snapshot)[0], max_speed_dps=5) != loop.seen(Command)


def test_a_snapshot_of_another_version_is_refused(loop):
    with pytest.raises(ValueError, match="version 0"):
        Controller.restore(loop.seen(Snapshot)[0].state | {"version": 0})
