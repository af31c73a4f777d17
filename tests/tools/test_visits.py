"""`foveate visits`, and `foveate track --visits`."""

import csv
import json
import time
from contextlib import closing
from datetime import datetime

import pytest

from foveate import paths
from foveate.clips.files import clips_folder
from foveate.visits.store import VisitStore
from support.commands import command  # noqa: F401
from support.visits import visit

ODD = '=cmd|"x",\n\x1b[2J<b>é'


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.fixture
def visits(runtime, command, monkeypatch, in_berlin):  # noqa: F811
    """It is 17:00 in Berlin, on the day when summer time began."""
    monkeypatch.setattr(time, "time_ns", lambda: round(at("2026-03-29 17:00")) * 10**9)
    with closing(VisitStore(paths.state_dir(), "door")) as store:
        store.write(
            [
                visit(at("2026-03-28 14:30"), track=1),
                visit(at("2026-03-28 23:00"), 15 * 3600, "yard", track=2),
                visit(at("2026-03-29 13:00"), track=3),
                visit(at("2026-03-29 13:59:55"), track=4, porch=4.0),
                visit(at("2026-03-29 15:30"), track=5, **{ODD: 2.0}),
                visit(at("2026-03-29 16:30"), track=6),
            ]
        )
    return lambda *options: command("visits", *options)


@pytest.mark.parametrize(
    ("options", "tracks"),
    [
        ((), [1, 2, 3, 4, 5, 6]),
        (("--since", "14:00", "--until", "16:00"), [2, 4, 5]),
        (("--since", "2pm", "--until", "4 PM"), [2, 4, 5]),
        (("--since", "2026-03-29T12:00Z", "--until", "+2h"), [2, 4, 5]),
        (("--since", "yesterday 14:00", "--until", "16:00"), [1]),
        (("--since", "22:00", "--until", "6:00"), [2]),
        (("--since", "-100m"), [5, 6]),
        (("--until", "today"), [1, 2]),
        (("--camera", "yard"), [2]),
        (("--zone", "porch"), [4]),
        (("--zone", ODD), [5]),
        (("--zone", "' OR 1 --"), []),
    ],
)
def test_it_lists_the_visits_that_overlap_what_was_typed(visits, options, tracks):
    assert [each["track"] for each in json.loads(visits("--json", *options).stdout)] == tracks


def test_json_has_local_times_and_a_clip_for_as_long_as_the_file_exists(visits):
    (found,) = json.loads(visits("--json", "--camera", "yard").stdout)
    assert (found["start"], found["end"]) == (
        "2026-03-28T23:00:00.000+01:00",
        "2026-03-29T15:00:00.000+02:00",
    )
    assert [found[key] for key in ("camera", "seconds", "zones", "picture", "clip")] == [
        "yard",
        54000,
        {},
        None,
        None,
    ]
    (folder := clips_folder(paths.state_dir(), "yard")).mkdir(parents=True)
    (clip := folder / f"{found['id']}.mp4").write_bytes(b"video")
    assert json.loads(visits("--json", "--camera", "yard").stdout)[0]["clip"] == str(clip)


def test_a_zones_name_stays_text_in_the_terminal_and_in_a_spreadsheet(visits):
    line, total = visits("--zone", ODD).stdout.splitlines()
    assert line.isprintable() and line.startswith("2026-03-29 15:30:00 to 15:30:10") and total == "1 visit."
    (row,) = csv.DictReader(visits("--csv", "--zone", ODD).stdout.splitlines())
    assert json.loads(row["zones"]) == {ODD: 2.0} and not any(cell.startswith("=") for cell in row.values())


@pytest.mark.parametrize(
    ("options", "status", "says"),
    [
        (("--since", "teatime"), 2, "--since: cannot read the time 'teatime'"),
        (("--since", "16:00", "--until", "15:00"), 2, "comes before"),
        (("--since", "+2h"), 2, "only --until"),
        (("--zone", "\udce9"), 2, "not UTF-8"),
        (("--json", "--csv"), 2, "Choose one"),
        (("--camera", "dor"), 0, "No stored visit is of a camera 'dor'"),
        (("--since", "9999-01-01"), 0, "No visits."),
    ],
)
def test_a_slip_is_named(visits, options, status, says):
    done = visits(*options)
    assert (done.returncode, done.stdout) == (status, "") and says in done.stderr


def tracked_visits(run, video, folder, *options):
    assert run("track", video, *options, "--visits", folder / "visits.csv").returncode == 0
    with (folder / "visits.csv").open() as file:
        assert file.readline().startswith("visit,id,start_s,end_s")
        return [((float(row[2]), float(row[3])), json.loads(row[-1])) for row in csv.reader(file)]


def test_six_people_in_turn_are_six_visits(command, footage, yunet, tmp_path):  # noqa: F811
    labelled = (6, 19), (23, 44), (51, 69), (75, 86), (93, 119), (124, 136)
    exit_zone = "{name = 'exit', kind = 'count', polygon = [[0.8, 0], [1, 0], [1, 1], [0.8, 1]]}"
    video = footage / "clips/one-by-one-person-detection.mp4"
    (config := tmp_path / "foveate.toml").write_text(
        f"[cameras.main]\nsource = '{video}'\nzones = [{exit_zone}]"
    )
    found = tracked_visits(command, video, tmp_path, "--config", config)
    assert [span for span, _ in found] == [pytest.approx(span, abs=2) for span in labelled]
    assert all(0 < zones["exit"] < end_s - start_s for (start_s, end_s), zones in found)


@pytest.mark.parametrize(("video", "visits"), [("three-faces.mp4", 3), ("intel_asl_book.mp4", 1)])
def test_people_who_keep_their_place_are_counted(command, footage, yunet, tmp_path, video, visits):  # noqa: F811
    assert len(tracked_visits(command, footage / "clips" / video, tmp_path)) == visits


def test_the_table_never_overwrites_the_video(command, tmp_path):  # noqa: F811
    (video := tmp_path / "a.mp4").write_bytes(b"video")
    done = command("track", video, "--visits", video)
    assert done.returncode == 2 and "would overwrite" in done.stderr and video.read_bytes() == b"video"
