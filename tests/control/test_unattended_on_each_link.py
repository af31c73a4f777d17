"""The patrol and a cue over each protocol, whose readings and commands come at their own pace."""

import pytest

from foveate.bus.messages import Event, Pose
from foveate.control.inputs import CuedPerson, Cues, ShotsChanged
from foveate.control.settings import CueSettings
from foveate.control.shots import NamedShot
from support.virtual_control import VirtualControl

each_link = pytest.mark.parametrize("kind", ["visca+udp", "visca+tcp", "pelco-d", "onvif", "uvc"])


def events(control):
    return [message.event for message in control.messages if isinstance(message, Event)]


@each_link
def test_the_patrol_dwells_only_at_its_shots_and_sees_no_fault_or_second_operator(kind, runtime):
    pans = {"left": -40, "right": 30}
    control = VirtualControl(kind, patrol=tuple(pans), dwell_s=1)
    shots = (
        NamedShot(name=name, direction=(pan, -5), zoom_position=abs(pan) / 100) for name, pan in pans.items()
    )
    control.loop.enqueue("main", ShotsChanged(tuple(shots)))
    control.run(14)
    dwelling = [m for m in control.messages if isinstance(m, Pose) and m.activity.shot and not m.settling]
    assert {pose.activity.shot for pose in dwelling} == set(pans) and events(control) == ["patrolling"]
    assert max(abs(pose.pan - pans[pose.activity.shot]) for pose in dwelling) < 1


@each_link
def test_a_cue_closes_on_a_walker_and_keeps_pace(kind, runtime):
    control, errors_deg = VirtualControl(kind, cues=(CueSettings("wide"),)), []
    control.run(1)
    for tenth in range(40):
        now_s, pan_deg = control.now_ns / 1e9, 60 - 0.8 * tenth
        errors_deg.append(control.head.pose(control.now_ns).pan_deg - pan_deg)
        control.loop.enqueue("main", Cues("wide", (CuedPerson(1, 0, now_s, pan_deg, -5, -8, 0.03),)))
        control.run(0.1)
    assert max(map(abs, errors_deg[28:])) < 3 and max(errors_deg) < 6
    assert (
        events(control) == ["cued"] and not [m for m in control.messages if isinstance(m, Pose)][-1].settling
    )
