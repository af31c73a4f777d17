"""Plots are drawn whatever has become of matplotlib's cache."""

import pytest

from support.daemon import FOVEATE, foveate
from support.mounts import full, new_home, read_only, with_mounts
from support.recordings import Script


@pytest.fixture
def report(tmp_path):
    recording, environment = Script().film(0, 1).save(tmp_path / "run.mcap"), new_home(tmp_path / "home")

    def report(*start):
        arguments = "bus", "report", recording, "--out", tmp_path / "run.html", "--force"
        done = foveate(*arguments, command=[*start, *FOVEATE], env=environment)
        assert done.returncode == 0 and "image/svg" in (tmp_path / "run.html").read_text()
        return done.stderr

    return report


def test_an_empty_font_list_is_made_again(report, tmp_path):
    report()
    (fonts,) = tmp_path.glob("home/**/fontlist*.json")
    fonts.write_bytes(b"")
    assert not report() and fonts.stat().st_size


@pytest.mark.parametrize("mount", [full, read_only])
def test_a_home_that_cannot_be_written_is_done_without(report, tmp_path, mount):
    assert "Traceback" not in report(*with_mounts(mount(tmp_path / "home")))
