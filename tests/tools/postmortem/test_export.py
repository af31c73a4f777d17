import base64
import csv
import json
from pathlib import Path

import av
import cv2
import jsonschema
import numpy as np
import pytest
from mcap.reader import make_reader
from msgspec.structs import replace

from foveate import paths
from foveate.bus.messages import Command, Snapshot, Step, Track, Tracks, Wire
from foveate.geometry.box import Box
from foveate.recording.blackbox import FOLDER, BlackBox
from foveate.recording.format import RECORDED_KINDS, Picture
from foveate.recording.recording import Recording
from foveate.recording.settings import RecordingSettings
from foveate.tools.bus.format import summary
from foveate.tools.postmortem.foxglove import FoxgloveWriter
from support.recordings import MANIFEST, Script, at


@pytest.fixture
def file(tmp_path):
    script = Script().film(0, 10).event(1, "acquired", track=1)
    script.add(2, Wire(direction="tx", data=bytes.fromhex("81090612ff"), protocol="visca"))
    script.add(3, Picture(frame=30, width=640, height=360, jpeg=b"jpeg"))
    script.add(4, Command(motion={"kind": "drive", "pan": 1, "tilt": 0}, mode="pursuit", reason="r"))
    script.add(5, Step(inputs=[{"input": "ending"}])).add(5, Snapshot(next_step=1, state={"version": 1}))
    return script.save(tmp_path / "run.mcap")


def test_info_counts_each_topic(bus, file):
    facts = json.loads(bus("info", file, "--json").out)
    assert (facts["topics"]["track/main/"], facts["cut"], facts["start_ns"]) == (100, False, at(0))
    assert "2026-05-28 22:26:40" in bus("info", file).out


def test_a_range_is_cut_out_by_the_local_clock_with_its_manifest(bus, file):
    assert (
        bus("export", file, "--since", "22:26:42", "--until", "+4s", "--no-video", "-o", "a.mcap").status == 0
    )
    kept = [r for r in Recording(file).records() if at(2) <= r.time_ns <= at(4) and "picture" not in r.topic]
    assert list(Recording(Path("a.mcap")).read()) == [MANIFEST, *kept]


def test_without_a_file_the_black_box_is_used(bus):
    assert "there is no black box" in bus("export").err
    box = BlackBox(paths.state_dir() / FOLDER, RecordingSettings())
    box.write(MANIFEST, Script().film(0, 1).records)
    ran = bus("export", "--topic", "pose")
    assert (len(ran.out.splitlines()), ran.err) == (10, "")
    ran = bus("export", "--since", "10 min ago", "-o", "a.mcap")
    assert ran.status == 1 and "It runs from 2026-05-28 22:26:40" in ran.err and not Path("a.mcap").exists()
    box.finish()


def test_json_lines_put_the_wire_into_words(bus, file):
    line = json.loads(bus("export", file, "-t", "wire").out)
    assert (line["time"], line["data"]) == ("2026-05-28T22:26:42.000+02:00", "81 09 06 12 ff")
    assert "position" in line["words"]


def test_the_csv_has_a_row_for_each_track_and_no_formula(bus, tmp_path):
    for name, cell in ("main", "main"), ("<b>=1+1", "<b>=1+1"), ("=1+1", "'=1+1"), ('@a,"b"', '\'@a,"b"'):
        file = Script(name).film(1, 2).save(tmp_path / "named.mcap")
        assert bus("export", file, "-o", "tracks.CSV", "--force").status == 0
        with Path("tracks.CSV").open(newline="") as table:
            header, *rows = csv.reader(table)
        assert ",".join(header).startswith("frame,time_s,id,state,x,y,w,h,score")
        assert rows[1][:9] == ["11", "0.1000", "1", "tracked", "300.00", "150.00", "40.00", "50.00", "0.900"]
        assert [row[header.index("camera")] for row in rows] == [cell] * 10


def test_pictures_become_a_video_in_real_time_with_the_tracks_drawn_in(bus, tmp_path):
    script = Script().film(0, 4)
    assert "no pictures" in bus("export", script.save(tmp_path / "run.mcap"), "-o", "clip.mp4").err
    jpeg = cv2.imencode(".jpg", np.zeros((180, 320, 3), np.uint8))[1].tobytes()
    for frame in (*range(0, 12, 2), 30):
        script.add(frame / 10 - 0.001, Picture(frame=frame, width=640, height=360, jpeg=jpeg))
    assert "7 pictures" in bus("export", script.save(tmp_path / "run.mcap"), "-o", "clip.mp4").out
    with av.open("clip.mp4") as video:
        frames = list(video.decode(video=0))
    assert (len(frames), frames[-1].time) == (16, 3)
    assert frames[-1].to_ndarray(format="gray")[90, 150] > 60  # The left side of the box, at half size.


def test_a_body_is_in_the_csv_the_line_and_the_video(bus, tmp_path):
    script, body = Script(), Box(280, 140, 100, 200)
    jpeg = cv2.imencode(".jpg", np.zeros((180, 320, 3), np.uint8))[1].tobytes()
    script.add(0, Picture(frame=0, width=640, height=360, jpeg=jpeg))
    tracks = [Track(1, "tracked", Box(300, 150, 40, 50), 0.9, body=body), Track(2, "tracked", body, 0.9)]
    script.add(
        0.01, message := Tracks(frame=0, ready_ns=0, width=640, height=360, target=1, tracks=tracks[:1])
    )
    script.add(0.1, replace(message, frame=1, tracks=tracks[1:]))
    file = script.save(tmp_path / "run.mcap")
    assert bus("export", file, "-o", "tracks.csv").status == bus("export", file, "-o", "clip.mp4").status == 0
    rows = csv.DictReader(Path("tracks.csv").read_text().splitlines())
    assert [(row["body_x"], row["body_h"]) for row in rows] == [("280.00", "200.00"), ("", "")]
    assert summary(message).endswith("body 100×200 at 280,140")
    with av.open("clip.mp4") as video:
        assert (
            next(video.decode(video=0)).to_ndarray(format="gray")[150, 140] > 60
        )  # Its left side, at half size.


def is_plain(schema):
    """What Foxglove's and Lichtblick's reader of schemas takes."""
    if schema["type"] == "object":
        return all(map(is_plain, schema["properties"].values()))
    if schema["type"] == "array":
        return schema["items"]["type"] != "array" and is_plain(schema["items"])
    return schema["type"] in ("boolean", "string", "number", "integer")


def without_nulls(pairs):
    return {name: value for name, value in pairs if value is not None}


def test_foxglove_gets_json_under_plain_schemas_and_pictures_that_it_knows(bus, file):
    assert bus("export", file, "--format", "foxglove", "-o", "a.mcap").status == 0
    with Path("a.mcap").open("rb") as stream:
        found = {channel.topic: (s, channel, m) for s, channel, m in make_reader(stream).iter_messages()}
    assert found.keys() == Recording(file).contents.counts.keys()
    for schema, channel, message in found.values():
        assert (channel.message_encoding, schema.encoding) == ("json", "jsonschema")
        jsonschema.validate(
            json.loads(message.data, object_pairs_hook=without_nulls), json.loads(schema.data)
        )
    schema, _, picture = found["picture/main/"]
    assert schema.name == "foxglove.CompressedImage"
    assert base64.b64decode(json.loads(picture.data)["data"]) == b"jpeg"
    with Path("b.mcap").open("wb") as stream:
        assert all(is_plain(json.loads(FoxgloveWriter(stream).schema(kind)[1])) for kind in RECORDED_KINDS)


@pytest.mark.parametrize("command", ["export", "report"])
def test_no_file_is_replaced_unasked_and_the_recording_never(bus, file, command):
    Path("mine.csv").write_text("mine")
    before = file.read_bytes()
    assert bus(command, file, "-o", "mine.csv").status == 2 and Path("mine.csv").read_text() == "mine"
    assert bus(command, file, "-o", file, "--force").status == 2 and file.read_bytes() == before


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.9999])
def test_every_tool_opens_a_cut_file_and_says_so(bus, tmp_path, share):
    data = Script().film(0, 30).save(tmp_path / "whole.mcap").read_bytes()
    Path("cut.mcap").write_bytes(data[: int(share * len(data))])
    for command in "info", "export", "export -o a.mcap", "report", "play --rate 0 --wait 0", "replay":
        ran = bus(*command.split(), "cut.mcap")
        assert "was cut short" in ran.err
        assert ran.status == 0 or "nothing to replay" in ran.err
    assert "was cut short" in Path("cut.html").read_text()
    assert json.loads(bus("info", "cut.mcap", "--json").out)["cut"]


def table(bus, file, topic):
    ran = bus("export", file, "--topic", topic, "--out", "table.csv", "--force")
    with Path("table.csv").open(newline="", encoding="utf-8") as text:
        rows = list(csv.DictReader(text))
    assert f"Wrote {len(rows)} rows" in ran.out
    return rows


def test_the_csv_of_events_has_each_event_and_its_words_stay_text(bus, tmp_path):
    reasons = ['a, "b" é', "=1+1", " @x", "-2", "two\nlines"]
    script = Script().film(0, 2)
    for number, reason in enumerate(reasons):
        script.event(1 + number, "lost", reason, track=number or None)
    rows = table(bus, script.save(tmp_path / "events.mcap"), "event")
    assert [row["reason"] for row in rows] == ['a, "b" é', "'=1+1", "' @x", "'-2", "two\\nlines"]
    assert [row["track"] for row in rows] == ["", "1", "2", "3", "4"]
    first = {"time": "2026-05-28T22:26:41.000+02:00", "topic": "event/main/", "event": "lost"}
    assert first.items() <= rows[0].items()


def test_every_topic_has_rows_in_a_csv_alone_or_with_others(bus, file):
    for topic, count in Recording(file).contents.counts.items():
        assert len(table(bus, file, topic)) == count, topic
    assert table(bus, file, "wire")[0]["data"] == "81 09 06 12 ff"
    assert json.loads(table(bus, file, "command")[0]["motion"])["kind"] == "drive"
    rows = table(bus, file, "pose,event")
    assert [(row["pan"], row["event"]) for row in rows[10:13]] == [("1.0", ""), ("", "acquired"), ("1.1", "")]
    assert table(bus, file, "*/main") == table(bus, file, "track")
