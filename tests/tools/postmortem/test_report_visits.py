"""The report's section of visits."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from support.recordings import MANIFEST, START_NS, Script, save
from support.visits import visit

START_S = START_NS // 10**9


@pytest.fixture
def report(bus, tmp_path):
    def report(script, *options, ptz="none"):
        manifest = replace(MANIFEST, config={"cameras": {"main": {"ptz": ptz}}})
        path = save(
            tmp_path / "run.mcap", sorted(script.records, key=lambda record: record.time_ns), manifest
        )
        ran = bus("report", path, "--json", *options)
        assert ran.status == 0, ran.err
        return json.loads(ran.out), Path("run.html").read_text()

    return report


def one_comes_and_goes():
    return Script().film(0, 5).film(5, 20, box=None).event(9, "lost", track=1)


@pytest.mark.parametrize(("ptz", "incidents"), [("none", []), ("visca:///dev/ttyUSB0", ["lost"])])
def test_a_visit_that_ends_is_an_incident_only_where_a_head_followed_it(report, ptz, incidents):
    assert [each["kind"] for each in report(one_comes_and_goes(), ptz=ptz)[0]["incidents"]] == incidents


def test_a_recording_without_visit_messages_has_its_tracks_replayed(report):
    found, page = report(one_comes_and_goes())
    assert [each["id"] for each in found["visits"]] == [visit(START_S, camera="main").id]
    assert "<h2>1 visit</h2>" in page and "<td>4.9 s</td>" in page


def test_recorded_visits_that_overlap_the_chosen_time_are_listed_with_names_as_text(report):
    script = Script().film(0, 40).add(2, visit(START_S, 1, "main"))
    script.add(5, visit(START_S + 4, 1, "main", 2, "started")).add(
        12, visit(START_S + 11, 1, "main", 3, "started")
    )
    script.add(35, visit(START_S + 4, 29, "main", 2, **{"<script>": 3.0}))
    found, page = report(script, "--since", "+10s", "--until", "+20s")
    assert [(each["zones"], bool(each["end"])) for each in found["visits"]] == [
        ({"<script>": 3}, True),
        ({}, False),
    ]
    assert "&lt;script&gt; (3.0 s)" in page and "<script>" not in page
