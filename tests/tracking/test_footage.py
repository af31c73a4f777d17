"""`foveate track` with both models, on real video. benchmarks/people.py and crowds.py go further."""

import pytest

from foveate.tools.evaluation.mot_files import read_mot
from foveate.tools.evaluation.mot_metrics import score_crowd
from support.track_command import (
    bodies_by_frame,
    distant_person,
    spans,
    timed_images,
    track_rows,
    write_video,
)

pytestmark = pytest.mark.usefixtures("yunet")

ONE_BY_ONE = "clips/one-by-one-person-detection.mp4"
VISITS_S = [(6, 19), (23, 44), (51, 69), (75, 86), (93, 119), (124, 136)]
ARM_S = [(5.6, 7), (11.5, 13.55), (15.7, 17.7), (22.2, 24.55), (27.3, 29), (30.8, 32.2)]
"""When an arm is in bottle-detection.mp4. These and the visits are model-labelled."""


def casts(rows, start_s, end_s=float("inf")):
    """The different sets of ids that are reported in the frames of that time."""
    frames = {}
    for row in rows:
        if start_s <= row.time_s <= end_s:
            frames.setdefault(row.frame, []).append(row.id)
    return set(map(tuple, frames.values()))


def test_people_who_hide_each_other_are_tracked_no_worse_than_before(footage):
    folder = footage / "crowds/TUD-Stadtmitte"
    found = bodies_by_frame(track_rows(folder / "video.mp4"))
    scores = score_crowd(read_mot(folder / "gt.txt"), found, 640, 480)
    assert scores.hota > 0.6 and scores.idf1 > 0.82


def test_six_people_who_face_away_get_one_id_each_at_two_frames_a_second(footage, tmp_path):
    slow = write_video(tmp_path / "slow.mp4", timed_images(footage / ONE_BY_ONE, range(0, 1394, 5)))
    assert list(spans(track_rows(slow)).values()) == [pytest.approx(visit, abs=1.01) for visit in VISITS_S]


def test_after_a_gap_in_the_timestamps_someone_else_in_the_same_place_gets_a_new_id(footage, tmp_path):
    gap = write_video(
        tmp_path / "gap.mp4", timed_images(footage / ONE_BY_ONE, [*range(110, 130), *range(290, 310)])
    )
    rows = track_rows(gap)
    assert (casts(rows, 0, 2), casts(rows, 2)) == ({(1,)}, {(2,)})


def test_shoppers_who_stand_still_with_their_backs_turned_are_kept_to_the_end(footage):
    rows = track_rows(footage / "awkward/aisle.mp4")
    assert casts(rows, 8) == {(1, 2, 3)}
    assert [end_s for _, end_s in spans(rows).values()] == [pytest.approx(53, abs=0.1)] * 3


def test_other_people_after_a_cut_get_new_ids_and_the_empty_room_has_none(footage):
    rows = track_rows(footage / "awkward/door.mp4")
    times_s = (4, 8.5), (8.9, 15.7), (17, 20), (30, 35)
    assert [casts(rows, *span) for span in times_s] == [{(1, 2, 3)}, set(), {(4, 5)}, {(1, 2, 3)}]


@pytest.mark.parametrize(("name", "ids"), [("debate.avi", (1, 2)), ("meeting.mp4", (1, 2, 3, 4))])
def test_stars_hands_and_posters_behind_people_get_no_track(footage, name, ids):
    rows = track_rows(footage / "rooms" / name)
    assert casts(rows, 0) == {ids} and len(rows) == len(ids) * (rows[-1].frame + 1)


def test_an_arm_is_never_the_target_and_bottles_get_no_track(footage):
    rows = track_rows(footage / "clips/bottle-detection.mp4")
    assert not any(row.target for row in rows)
    assert all(any(start_s <= row.time_s <= end_s for start_s, end_s in ARM_S) for row in rows)


def test_someone_100_px_tall_in_1080p_is_tracked_within_two_seconds(footage, tmp_path):
    body = distant_person(footage, video := tmp_path / "far.mp4", seed=0, from_s=0)
    on_it = [row for row in track_rows(video) if row.time_s >= 2 and row.body.iou(body) > 0.5]
    assert len(on_it) == 11 and len({row.id for row in on_it}) == 1 and all(row.tracked for row in on_it)


def test_faces_alone_can_be_asked_for(footage):
    rows = track_rows(footage / "clips/intel_asl_book.mp4", "--subjects", "faces")
    assert casts(rows, 0) == {(1,)} and not any(row.body for row in rows)
