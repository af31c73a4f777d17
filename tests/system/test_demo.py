import os
import re

from foveate.bus.messages import Command, Pose, Tracks, Wire
from support.daemon import Daemon, alive
from support.waiting import wait_for


def test_the_demo_follows_a_person_and_ctrl_c_leaves_nothing(runtime, tmp_path):
    with Daemon("demo", "--console-port", 0, env=os.environ | {"TMPDIR": str(runtime.parent)}) as demo:
        demo.wait(Tracks, lambda message: message.frame >= 600)
        processes = demo.descendants()
        assert demo.interrupt() == 0
        assert not demo.leftovers()
        wait_for(lambda: not alive(processes), "the end of its processes", 5)
        assert sorted(path.name for path in runtime.parent.iterdir()) == ["run", "state"]
        assert "embedded cascades" in demo.output and "The head is stopped." in demo.output
        assert float(re.search(r"middle third of the picture in ([\d.]+)%", demo.output)[1]) >= 90
    assert {"saccade", "pursuit"} <= {command.mode for command in demo.seen(Command)}
    assert {wire.direction for wire in demo.seen(Wire)} == {"tx", "rx"}


def test_the_papers_system_follows_by_colour_and_zooms(runtime):
    with Daemon("demo", "--paper", "--no-console") as demo:
        demo.wait(Pose, lambda pose: pose.zoom > 1.5)
        demo.next(Tracks, lambda message: any(t.id == message.target and t.gamma for t in message.tracks))
        assert demo.interrupt() == 0
        assert "skin colour model" in demo.output and "Detecting people" not in demo.output


def test_the_installed_wheel_runs_the_demo_from_anywhere(runtime, installed, tmp_path):
    command = [installed / "bin/foveate"]
    with Daemon("demo", "--seconds", 5, "--console-port", 0, command=command, cwd=tmp_path) as demo:
        assert demo.process.wait(170) == 0
    assert demo.seen(Tracks, lambda message: message.target is not None)
