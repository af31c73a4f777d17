"""Named shots are kept whole, and their names stay text."""

import pytest

from foveate.control import shot_store
from foveate.control.shots import MAX_SHOTS, NamedShot, clean_name
from foveate.errors import FoveateError, UsageError
from foveate.ptz.position_map import PositionMap

pytestmark = pytest.mark.usefixtures("runtime")


def store(name, pan_deg=0.0, overwrite=False):
    return shot_store.store("main", NamedShot(name=name, direction=(pan_deg, 0)), overwrite=overwrite)


def names():
    return [shot.name for shot in shot_store.load("main")]


def test_any_text_is_a_name_and_none_makes_a_file():
    odd = ["../../x", "<b>&amp;</b>", '=1+1;"', "Tür 門 🚪", "7"]
    for name in odd:
        store(name)
    assert names() == odd and list(shot_store.path_of("main").parent.iterdir()) == [
        shot_store.path_of("main")
    ]


@pytest.mark.parametrize("name", ["", " \t", "x" * 65, "a\x1b[2Jb", "a\0", "\ud800"])
def test_what_cannot_be_shown_is_no_name(name):
    with pytest.raises(ValueError, match="a shot's name"):
        clean_name(name)


def test_a_shot_is_replaced_only_when_that_is_asked_for():
    store("Tür  eins", 10), store("yard")
    with pytest.raises(UsageError, match="already"):
        store("TU\u0308R EINS", 20)
    with pytest.raises(UsageError, match="already"):
        shot_store.rename("main", "yard", "tür eins")
    assert shot_store.load("main")[0].direction == (10, 0)
    assert store("tür eins", 20, overwrite=True)[0].direction == (20, 0)
    shot_store.rename("main", "YARD", "Yard")
    shot_store.delete("main", "tür eins")
    assert names() == ["Yard"]


def test_the_number_of_shots_is_limited(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    for number in range(MAX_SHOTS):
        store(str(number))
    with pytest.raises(UsageError, match="at most 100"):
        store("one more")


@pytest.mark.parametrize("content", [b'{"version": 1, "sho', b'{"version": 2, "shots": []}', b"\xff", b""])
def test_a_file_that_cannot_be_read_is_not_written_over(content):
    store("door")
    shot_store.path_of("main").write_bytes(content)
    with pytest.raises(FoveateError, match="cannot read the shots"):
        store("yard")
    assert shot_store.path_of("main").read_bytes() == content


def test_a_file_of_version_1_opens_as_an_editor_saved_it():
    store("x")
    text = '{"version": 1,\r\n"shots": [{"name": "door", "direction": [-40, 5]}, {"name": "p", "preset": 0}]}'
    shot_store.path_of("main").write_text(text, "utf-8-sig")
    door, preset = shot_store.load("main")
    assert preset.preset == 0 and door.true_direction(PositionMap((-0.5, 2))) == (20, 10)
