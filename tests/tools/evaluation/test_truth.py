import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.errors import UsageError
from foveate.tools.evaluation import truth

BOXES = [[129, 80, 64, 78], [-2, 78.5, 64, 78]]
NONE = [np.nan] * 4


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("truth") / "groundtruth.txt"

    def read(content):
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return truth.read_truth(file)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "129,80,64,78\n-2,78.5,64,78\n",
        "129\t80\t64\t78\r\n-2\t78.5\t64\t78",
        "129\t\t80\t64\t78\t\n-2\t\t78.5\t64\t78\t\n",
        "  129  80 64 78\r-2 78.5   64 78  \r",
        "129, 80, 64, 78\n-2\t78.5\t64\t78\n\n\n",
        "129 , 80 , 64 , 78\n-2 ,78.5 ,64 ,78\n",
        "\ufeffx;y;w;h\n129;80;64;78\n−2;78,5;64;78\n;;;\n",
        "129 80 64 78\n-2 78,5 64 78\n",
        '"X","Y","Width","Height"\n"129","80","64","78"\n"-2","78.5","64","78"\n',
        "Labels for take 2\n\n# by eye\n129,80,64,78  # blurred\n-2,78.5,64,78\n",
        "[129, 80, 64, 78],\n(-2, 78.5, 64, 78)\n",
        "1.29e+02 8.0e+01 6.4E1 78.\n-2 +78.5 64 78\n",
        ",129,,80,64,78,\n,-2,,78.5,64,78,\n",
        "top,left,h,w\n80,129,78,64\n78.5,-2,78,64\n",
        "frame,x,y,w,h,note\n1,129,80,64,78,\n2,-2,78.5,64,78,he is half out of view\n",
        ",x,y,w,h\n0,129,80,64,78\n1,-2,78.5,64,78\n",
        "x,y,w,h\n129,80,64,78\nx,y,w,h\n-2,78.5,64,78\n",
        "```csv\n129,80,64,78\n-2,78.5,64,78\n```\n",
    ],
)
def test_files_as_people_save_them(read, text):
    assert read(text).tolist() == BOXES


@pytest.mark.parametrize("row", ["0,0,0,0", "NaN,NaN,NaN,NaN", "-1,-1,-1,-1", "5,5,0,9", "1e999,1,1,1"])
def test_a_frame_without_a_target_keeps_its_row(read, row):
    np.testing.assert_equal(read(f"{row}\n129,80,64,78\n"), [NONE, BOXES[0]])


def test_frames_that_a_frame_column_skips_have_no_box(read):
    boxes = read("frame,x,y,w,h\n1,129,80,64,78\n4,-2,78.5,64,78\n")
    np.testing.assert_equal(boxes, [BOXES[0], NONE, NONE, BOXES[1]])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "holds no boxes"),
        ("x,y,w,h\n", "holds no boxes"),
        ("1,2,3,4\n".encode("utf-16"), "not UTF-8"),
        ("1,2,3,4\n1,2,3\n", "line 2: found 3 values"),
        ("1,2,3,4,5,6,7,8\n", "line 1: found 8 values"),
        ("#REF!,2,3,4\n1,2,3,4\n", "line 1: '#ref!' is not a number"),
        ("#N/A,#N/A,#N/A,#N/A\n1,2,3,4\n", "line 1: '#n/a' is not a number"),
        ("NA,NA,NA,NA\n1,2,3,4\n", "line 1: 'na' is not a number"),
        ("1,2,3,4\n1,2,3px,4\n", "line 2: '3px' is not a number"),
        ("frame,x,y,w,h\n7,1,,3,4\n", "line 2: '' is not a number"),
        ("frame x y w h\n7 1 3 4\n", "line 2: the header has 5 columns"),
        ("id,x,y,w\n7,1,3,4\n", "must be x, y, w, h"),
        ("x1,y1,x2,y2\n1,2,3,4\n", "must be x, y, w, h"),
        ("cx,cy,w,h\n1,2,3,4\n", "must be x, y, w, h"),
        ("frame,x,y,w,h\n1,1,2,3,4\n1,5,6,7,8\n", "line 3: frame numbers must"),
        ("frame,x,y,w,h\n1,1,2,3,4\n1e12,5,6,7,8\n", "line 3: frame numbers must"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_line(read, content, words):
    with pytest.raises(UsageError, match=words):
        read(content)


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(truth, "MAX_FILE_BYTES", 10)
    with pytest.raises(UsageError, match="too large"):
        read("1,2,3,4\n" * 2)


_place, _side = st.floats(-1e4, 1e4), st.floats(1e-3, 1e4)


@given(
    st.lists(st.tuples(_place, _place, _side, _side), min_size=1, max_size=4),
    st.sampled_from([",", ", ", "\t", " ", "   ", ";", "; ", " | "]),
)
def test_any_boxes_come_back_with_any_separator(read, boxes, separator):
    text = "\n".join(separator.join(map(repr, box)) for box in boxes)
    assert read(text).tolist() == list(map(list, boxes))


@given(
    st.lists(st.sampled_from([*'019.,,,;\t -e#"\n\n', "x,y,w,h", "frame,", "nan", "1,2,3,4"]), max_size=25)
)
def test_any_text_gives_boxes_or_a_message(read, pieces):
    try:
        boxes = read("".join(pieces))
    except UsageError as error:
        assert "groundtruth.txt" in str(error)
    else:
        assert boxes.shape[1] == 4
        assert all(np.isnan(box).all() or (box[2:] > 0).all() for box in boxes)
