from random import Random

import pytest

from foveate.errors import UsageError
from foveate.geometry.box import Box
from foveate.tools.evaluation.mot_files import Label, read_mot
from foveate.tools.evaluation.mot_metrics import score_crowd

A, B = Box(10, 10, 20, 40), Box(100, 10, 20, 40)


def noisy_crowd(seed):
    """Walkers who overlap, and a tracker that jitters, misses, invents and changes ids."""
    random, truth, tracks = Random(seed), {}, {}
    ids = list(range(6))
    for frame in range(40):
        boxes = [Box(100 + 15 * k + (k - 2.5) * frame / 2, 100 + 3 * k, 30, 80) for k in range(6)]
        truth[frame] = {k: Label(box) for k, box in enumerate(boxes) if frame >= 2 * k}
        if random.random() < 0.2:
            ids[int(6 * random.random())] = 10 + frame
        tracks[frame] = {
            number: box.shifted(16 * random.random() - 8, 16 * random.random() - 8)
            for number, box in zip(ids, boxes, strict=True)
            if random.random() < 0.85
        }
    return truth, tracks


PUBLISHED = {
    0: (0.4428397, 0.6536585, 0.506585, 0.3881002),
    1: (0.4815405, 0.6876513, 0.5149789, 0.4515189),
    2: (0.4019223, 0.5179856, 0.537195, 0.3012877),
}
"""HOTA, IDF1, DetA and AssA by `trackers.eval` 2.6.1, which its makers check against TrackEval."""


@pytest.mark.parametrize("seed", PUBLISHED)
def test_scores_agree_with_a_published_implementation(seed):
    assert score_crowd(*noisy_crowd(seed), 640, 480) == pytest.approx(PUBLISHED[seed], abs=1e-6)


def test_an_id_that_changes_half_way_halves_the_association():
    truth = {frame: {1: Label(A)} for frame in range(10)}
    tracks = {frame: {frame // 5: A} for frame in range(10)}
    assert score_crowd(truth, tracks, 640, 480) == pytest.approx((0.5**0.5, 0.5, 1, 0.5))


def test_no_tracks_score_nothing():
    assert score_crowd({0: {1: Label(A)}}, {}, 640, 480) == (0, 0, 0, 0)


def test_a_track_on_someone_uncounted_is_no_error_unless_it_fits_someone_counted_better():
    truth = {0: {1: Label(A), 2: Label(B, counted=False), 3: Label(A.shifted(3, 0), counted=False)}}
    assert score_crowd(truth, {0: {7: A, 8: B}}, 640, 480).idf1 == 1
    assert score_crowd(truth, {0: {7: A, 8: B.shifted(12, 0)}}, 640, 480).idf1 == pytest.approx(2 / 3)


def test_boxes_are_clipped_to_the_picture():
    assert score_crowd({0: {1: Label(Box(-60, 0, 80, 40))}}, {0: {1: Box(0, -90, 20, 130)}}, 64, 48).hota == 1


def read(tmp_path, text, **options):
    (tmp_path / "gt.txt").write_bytes(text.encode())
    return read_mot(tmp_path / "gt.txt", **options)


def test_mot16_counts_only_visible_pedestrians_and_leaves_out_things(tmp_path):
    ends = ["1,1,0.3", "1,1,0.29", "0,1,1", "0,7,1", "1,2,1", "0,3,1"]
    labels = read(tmp_path, "".join(f"1,{k},10,10,20,40,{end}\n" for k, end in enumerate(ends)))
    assert [label.counted for label in labels[0].values()] == [True, False, False, False, False]


def test_the_world_coordinates_of_mot15_are_no_class(tmp_path):
    assert read(tmp_path, "3,5,10,10,20,40,1,4.5,0.1,0\n") == {2: {5: Label(A)}}


def test_a_trackers_confidence_of_zero_is_no_flag(tmp_path):
    assert read(tmp_path, "1,5,10,10,20,40,0,-1,-1,-1\n", results=True) == {0: {5: Label(A)}}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff1,5,10.5,10,20,40,1\r\n\r\n",
        "Frame,Id,x,y,w,h,flag\n1, 5, 10.5, 10, 20, 40, 1,\n",
        "# by hand\n1;5;10,5;10;20;40;1",
        "1\t5\t10.5\t10\t20\t40\n",
        ' "1" "5"  10.5 10 20 4e1 1.0\r',
    ],
)
def test_files_as_editors_save_them_read_the_same(tmp_path, text):
    assert read(tmp_path, text) == {0: {5: Label(A.shifted(0.5, 0))}}


def test_a_header_allows_any_order_and_other_columns_and_brackets_are_a_minus(tmp_path):
    header = "Labels\nvisibility,x,Bb Left,Bb Top,Bb Width,Bb Height,note,id,frame\n"
    labels = read(tmp_path, header + "0.1,3,(10),10,20,40,ok,5,1\n1,3,10,10,20,40,,6,1\n")
    assert labels == {0: {5: Label(A.shifted(-20, 0), counted=False), 6: Label(A)}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "labels no person"),
        ("1,1,10,10,20\n", "line 1: found 5 values"),
        ("0,1,10,10,20,40\n", "count from 1"),
        ("1,1,10,nan,20,40\n", "'nan' is not a number"),
        ("1,1,10,10,-20,40\n", "negative"),
        ("1,1,10,10,20,40\n" * 2, "line 2: id 1 is in this frame twice"),
        ('1,1,"1,686",10,20,40\n', "thousands or decimals"),
        ("1;1;1.686;10;20;40\n2;1;10,5;10;20;40", "line 2: the numbers hold both points and commas"),
        ("1,1,10,10,20,40,1,7,1\n2,1,10,10,20,40,1,7,\n", "line 2: found 8 values"),
        ("1\0,\0", "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(tmp_path, text)
