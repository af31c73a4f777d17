"""Each incident has its own time, person and camera."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from foveate.bus.messages import Event
from foveate.sim.routes import Route
from foveate.vision.detectors import create_detector
from support.pipeline_rig import VIDEO_DELAY_S, PipelineRig, scene_of
from support.recordings import START_NS, Script, at


@pytest.fixture
def report(bus, tmp_path):
    """The incidents, and the page."""

    def report(script, *options):
        ran = bus("report", script.save(tmp_path / "run.mcap"), "--json", "--force", *options)
        assert ran.status == 0, ran.err
        return json.loads(ran.out)["incidents"], Path("run.html").read_text()

    return report


def test_a_target_who_walks_out_past_a_bystander_is_reported_as_the_simulator_saw_it(report, yunet):
    scene = scene_of(Route(12, 2.4).stand(0.5).walk_to(45, 25), Route(-8, 3.2))
    takes, script = PipelineRig(scene, create_detector("yunet")).until(6.5), Script()
    for take in takes:
        script.add(take.t_s + VIDEO_DELAY_S, replace(take.tracks))
        for event in take.events:
            script.add(take.t_s + VIDEO_DELAY_S + 0.001, replace(event, worker="tracking/main"))
    walker, bystander = takes[15].id_on(0), takes[15].id_on(1)
    assert (takes[15].tracks.target, takes[-1].tracks.target) == (walker, bystander)
    boxes = [(take.t_s, box) for take in takes if (box := take.truths[0].box)]
    width = takes[0].frame.width
    leaving_s = max(t_s for t_s, box in boxes if box.x + box.w < width)
    gone_s = max(t_s for t_s, box in boxes if box.x < width)

    for options in (), ("--since", "+3s"), ("--since", f"+{gone_s + 3.9:.1f}s"):
        (lost,), page = report(script, *options)
        assert (lost["kind"], lost["camera"]) == ("lost", "main")
        assert leaving_s < (lost["start_ns"] - START_NS) / 1e9 < gone_s + 0.3
        assert f"Target #{walker} was seen" in page and f"Target #{bystander} was seen" not in page
        assert lost["track"] == walker and "at the right edge" in page


def test_a_target_whose_track_ended_meanwhile_was_hidden_unless_it_was_given_up(report):
    script = Script().film(0, 2).film(2, 3, None).film(3, 5, None, None).film(5, 6)
    script.event(5.95, "released", track=1).film(6, 9, None, None).film(9, 10).event(9, "acquired", track=1)
    incidents, _ = report(script)
    assert [(each["kind"], each["start_ns"]) for each in incidents] == [
        ("hidden", at(2)),
        ("released", at(5.95)),
    ]


def test_a_fault_of_a_dead_camera_or_the_console_is_not_blamed_for_a_loss(report):
    script = Script().film(0, 5).film(5, 9, None).event(9.05, "lost", track=1)
    script.add(1, Event(event="fault", reason="there is no such file", worker="capture/door"), "door")
    script.event(4.5, "restart", "console was killed", "console", sender="console")
    incidents, page = report(script)
    assert [(each["kind"], each["camera"]) for each in incidents] == [
        ("stall", "door"),
        ("restart", None),
        ("lost", "main"),
    ]
    assert "during or just after" not in page
    for camera, kinds in ("main", ["restart", "lost"]), ("door", ["stall", "restart"]):
        assert [each["kind"] for each in report(script, "--camera", camera)[0]] == kinds


def test_refused_settings_are_no_incident_but_a_command_that_the_head_refused_is(report):
    script = Script().film(0, 3).event(1, "refused", "max_faces: too large", "", sender="supervisor")
    incidents, _ = report(script.event(2, "refused", "no such preset", "control"))
    assert [(each["kind"], each["start_ns"]) for each in incidents] == [("head", at(2))]


def test_a_fault_lasts_until_its_own_cause_is_over(report):
    script = Script().film(0, 6)
    for seconds, event, cause in (1, "fault", "zones"), (2, "fault", "link"), (3, "recovered", "link"):
        script.add(seconds, Event(event=event, reason=cause, cause=cause, worker="control/main"))
    assert [(each["start_ns"], each["end_ns"]) for each in report(script)[0]] == [
        (at(1), None),
        (at(2), at(3)),
    ]
