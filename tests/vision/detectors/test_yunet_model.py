"""YuNet runs whatever has become of its cached graph."""

import pytest

from foveate.vision.detectors import create_detector
from support.portraits import sitting


@pytest.fixture
def faces(yunet, tmp_path, monkeypatch):
    monkeypatch.setenv("CACHE_DIRECTORY", str(tmp_path / "cache"))
    (frame,), _ = sitting(60)
    return lambda: create_detector("yunet").search(frame)


@pytest.mark.parametrize(
    "spoil",
    [lambda _: b"", lambda data: data[:-1], lambda data: data[:40_960] + bytes(4096) + data[45_056:]],
    ids=["empty", "cut", "zeroed"],
)
def test_a_damaged_graph_is_made_again(faces, tmp_path, spoil):
    expected = faces()
    (path,) = (tmp_path / "cache").iterdir()
    path.write_bytes(spoil(whole := path.read_bytes()))
    assert faces() == expected != [] and path.read_bytes() == whole


def test_a_cache_folder_that_cannot_be_made_is_done_without(faces, tmp_path):
    (tmp_path / "cache").touch()
    assert len(faces()) == 1
