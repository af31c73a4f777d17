import json
from base64 import b64decode
from pathlib import Path

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from foveate.bus.messages import Event, FrameNotice, Pose, Track
from foveate.geometry.box import Box
from foveate.recording.format import Picture
from foveate.recording.reader import Selection
from foveate.recording.recording import Recording
from foveate.recording.writer import McapWriter
from foveate.tools.postmortem.report.leadup import lead_up
from foveate.tools.postmortem.report.listing import description
from foveate.tools.postmortem.report.scan import scan_recording
from foveate.tools.postmortem.report.traces import BINS, Series
from foveate.tools.postmortem.source import Excerpt
from support.recordings import MANIFEST, MIDDLE, START_NS, Script, at, save
from support.reports import shown


@pytest.fixture
def found(tmp_path):
    def incidents(script, *selection, only=None):
        path = script if isinstance(script, Path) else script.save(tmp_path / "run.mcap")
        return scan_recording(Excerpt(Recording(path), Selection(("",), *selection)), only).incidents

    return incidents


def spans(incidents):
    def seconds(time_ns):
        return time_ns and round((time_ns - START_NS) / 1e9, 1)

    return [(each.kind, seconds(each.start_ns), seconds(each.end_ns)) for each in incidents]


def losing(script, box=MIDDLE, others=()):
    script.film(0, 5, box, others=others).film(5, 9, None).film(9, 12, None, None)
    return script.event(9.05, "lost", "unseen for 4 s", track=1)


def test_a_quiet_run_a_short_occlusion_and_a_slow_source_have_no_incident(found):
    assert not found(Script().film(0, 5).film(5, 6, None).film(6, 9).event(0, "acquired", track=1))
    assert not found(Script().film(0, 60, fps=0.25))


def test_a_loss_dates_from_when_the_target_vanished_and_lasts_until_another_is_followed(found):
    script = losing(Script()).film(12, 13, target=2).event(12, "acquired", track=2)
    script.film(13, 16, None, 2).film(16, 17, target=2).event(17, "switched", "from 2: asked", track=3)
    assert spans(found(script)) == [("lost", 5, 12), ("hidden", 13, 16), ("switched", 17, 17)]


def test_a_stall_dates_from_the_last_frame_whether_or_not_it_was_announced(found):
    script = Script().film(0, 3).idle(3, 8).event(6, "fault", "no video", "capture").film(8, 10)
    script.event(8, "recovered", worker="capture").film(12, 14).idle(14, 20)
    assert spans(found(script)) == [("stall", 2.9, 8), ("stall", 9.9, 12), ("stall", 13.9, None)]


def test_a_report_of_a_stall_that_overtakes_a_frame_or_lags_behind_it_makes_no_second_stall(found):
    script = (
        Script().film(0, 3).event(4, "fault", worker="capture").event(4.95, "recovered", worker="capture")
    )
    late = Event(event="fault", reason="late", worker="capture/main", t_ns=7_900_000_000)
    assert spans(found(script.film(5, 6).film(8, 9).add(8.05, late))) == [
        ("stall", 2.9, 5),
        ("stall", 5.9, 8),
    ]


def test_the_keyframes_of_an_idle_camera_are_no_stall_until_one_is_overdue(found, tmp_path):
    script = Script().film(0, 3).idle(3, 40).film(15, 17)
    for seconds in 3, 7, 11, 17:
        size = {"frame": 0, "ready_ns": 0, "width": 640, "height": 360}
        script.add(seconds, FrameNotice(ring="ring", generation=1, ticket=1, idle_s=8, **size))
    records = sorted(script.records, key=lambda record: record.time_ns)
    records = [record._replace(seq=0) for record in records]
    manifest = replace(MANIFEST, config={"cameras": {"main": {"video": {"idle": "keyframes"}}}})
    assert spans(found(save(tmp_path / "idle.mcap", records, manifest))) == [("stall", 17, None)]


def test_a_hole_in_the_recording_is_one_incident_and_no_stall(found, tmp_path):
    records = sorted(Script().film(0, 20).records, key=lambda record: record.time_ns)
    holed = save(tmp_path / "holed.mcap", [r for r in records if not at(5) < r.time_ns < at(9.5)])
    assert spans(found(holed)) == [("gap", 5, 9.5)]


def test_faults_takeovers_and_restarts_are_told_once_each(found):
    script = Script().film(0, 30)
    script.event(1, "fault", "unplugged", "control").event(2, "fault", "absent", "control")
    script.event(3, "recovered", worker="capture").event(4, "recovered", "it answers", "control")
    script.event(6, "yielded", worker="control").event(7, "paused", worker="control")
    script.event(9, "resumed", worker="control").event(
        20, "fault", "disk full", "recorder", sender="recorder"
    )
    for seconds in 11, 12, 14:
        script.event(seconds, "restart", "tracking/main was killed")
    incidents = found(script)
    assert spans(incidents) == [
        ("head", 1, 4),
        ("manual", 6, 9),
        ("restart", 11, 14),
        ("recording", 20, None),
    ]
    assert description(incidents[0]) == "Unplugged. Absent. After 3.0 s: it answers."
    assert description(incidents[2]) == "tracking/main was killed. It happened 3 times in 3.0 s."


@pytest.mark.parametrize("orderly", [True, False])
def test_a_restart_of_the_daemon_ends_what_was_open(found, orderly):
    script = Script().film(0, 3).event(1, "manual", worker="control")
    if orderly:
        script.event(2, "stopping", "SIGTERM", "", sender="supervisor")
    script.restart()
    incidents = found(script.idle(60, 61).film(61, 63))
    assert spans(incidents) == [("manual", 1, 2), ("daemon", 2, 60)]
    assert ("SIGTERM" if orderly else "without warning") in description(incidents[1])


def test_a_jump_of_the_clock_is_named_and_is_no_stall(found, tmp_path):
    script, writer = Script(), McapWriter((path := tmp_path / "jump.mcap").open("wb"))
    writer.write([MANIFEST, *sorted(script.film(0, 3).records, key=lambda record: record.time_ns)])
    script.records.clear()
    writer.write([replace(MANIFEST, epoch=2, clock_ns=at(600)), *script.film(603, 605).records])
    writer.finish()
    (incident,) = found(path)
    assert description(incident) == "The wall clock was set 10 min 0 s forward."


def test_a_range_shows_what_lasts_into_it_and_a_camera_only_its_own(found):
    script = Script().film(0, 30).event(1, "fault", worker="control").event(2, "switched", track=2)
    script.records += losing(Script("other")).records
    assert spans(found(script, at(20), only="main")) == [("head", 1, None)]
    assert spans(found(script, only="other")) == [("lost", 5, None)]


@pytest.mark.parametrize(
    ("box", "others", "verdict"),
    [
        (MIDDLE, (), "probably hidden"),
        (Box(595, 150, 40, 50), (), "at the right edge"),
        (MIDDLE, [Track(7, "tracked", Box(330, 150, 40, 50), 1.0)], "Person #7 was right beside"),
    ],
)
def test_the_lead_up_gives_the_likely_cause_of_a_loss(found, tmp_path, box, others, verdict):
    incidents = found(losing(Script(), box, others).event(4, "fault", "unplugged", "control"))
    lead = lead_up(Recording(tmp_path / "run.mcap"), incidents[1], incidents, ["main"])
    assert verdict in lead.verdict and "“Head error” of 22:26:44.0" in lead.verdict
    assert "seen at 22:26:44.9" in lead.facts[0] and (at(4), "fault: unplugged") in lead.timeline


def test_a_long_series_keeps_a_spike_breaks_at_a_silence_and_takes_no_more_room():
    series = Series(bin_s=1.0)
    for step in range(100 * BINS):
        if not 50_000 <= step < 60_000:
            series.add(step / 100, 9.0 if step == 777 else 1.0)
    times_s, values = series.line(silence_s=1)
    assert times_s[np.nanargmax(values)] == 7.5 and np.isnan(values).sum() == 1 and len(values) < 2 * BINS


def test_in_a_browser_names_and_reasons_stay_text_and_boxes_lie_on_the_stills(bus, tmp_path):
    name, markup = "<b>=1+1", '<img src=x onerror="alert(1)">$\\frac$'
    script = losing(Script(name)).event(2, "fault", markup, "control")
    for seconds in 12, 12.1:
        script.add(seconds, Pose(pan=float("nan"), tilt=float("inf"), zoom=1, mode=markup[-7:]))
    jpeg = cv2.imencode(".jpg", np.zeros((180, 320, 3), np.uint8))[1].tobytes()
    script.add(4.5, Picture(frame=45, width=640, height=360, jpeg=jpeg))
    ran = bus("report", script.save(tmp_path / "odd.mcap"), "--json")
    assert [each["camera"] for each in json.loads(ran.out)["incidents"]] == [name, name]
    with shown(tmp_path / "odd.html") as page:
        text = page.locator("#incidents").inner_text()
        assert name in text and markup in text and not page.locator("b, script, [onerror]").count()
        box, image = (
            page.locator(f"#incident-2 figure {part}").bounding_box() for part in (".target", "img")
        )
        assert (box["x"] - image["x"]) / image["width"] == pytest.approx(300 / 640, abs=0.01)
        assert box["height"] / image["height"] == pytest.approx(50 / 360, abs=0.01)
        source = page.get_by_alt_text("over time").get_attribute("src")
        plot = b64decode(source.partition(",")[2]).decode()
        assert all(f">{label}<" in plot for label in ("Pan (°)", "target", "pursuit", "ρ", "Latency (ms)"))
        assert page.get_by_alt_text("Histogram of mean shift iterations").is_visible()
