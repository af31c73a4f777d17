import sys
from pathlib import Path

import pytest

from foveate.errors import UsageError
from foveate.tools.installer import CONFIG, UNIT, unit_text
from support.daemon import foveate


def test_it_shows_its_plan_and_writes_nothing_unasked(tmp_path):
    for answer in (
        foveate("install-service", "--root", tmp_path, *o, input="n\n") for o in ([], ["--dry-run"])
    ):
        assert f"write {tmp_path / UNIT}" in answer.stdout
    assert not list(tmp_path.iterdir())


def test_it_keeps_an_edited_config_and_refuses_to_replace_an_edited_unit(tmp_path):
    install = ("install-service", "--root", tmp_path, "--yes")
    assert foveate(*install).returncode == 0
    assert f'ExecStart="{sys.executable}" -P -m foveate run' in (tmp_path / UNIT).read_text()
    assert (tmp_path / CONFIG).stat().st_mode & 0o077 == 0
    for path in (UNIT, CONFIG):
        (tmp_path / path).write_text("mine")
    refused = foveate(*install)
    assert refused.returncode == 1 and "--overwrite" in refused.stderr
    assert (tmp_path / UNIT).read_text() == "mine"
    assert foveate(*install, "--overwrite").returncode == 0
    assert "[Service]" in (tmp_path / UNIT).read_text() and (tmp_path / CONFIG).read_text() == "mine"


def test_an_installation_in_a_home_folder_is_let_into_the_sandbox_as_plain_text():
    venv = Path("/home/a b/100%h")
    text = unit_text(venv / "bin/python", [venv, Path("/usr"), venv / "lib/foveate"])
    assert 'ExecReload="/home/a b/100%%h/bin/python" -P -m foveate reload\n' in text
    assert [line for line in text.splitlines() if "Bind" in line] == ['BindReadOnlyPaths="/home/a b/100%%h"']
    with pytest.raises(UsageError, match="plainer path"):
        unit_text(Path("/opt/x\nExecStartPre=/bin/false"), [])
