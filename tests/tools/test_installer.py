import os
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


def test_the_plan_can_be_seen_without_the_extra_but_not_carried_out(tmp_path):
    (tmp_path / "systemd.py").write_text("raise ImportError")
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    options = {"env": os.environ | {"PYTHONPATH": path}, "input": "n\n"}
    shown = foveate("install-service", "--overwrite", "--dry-run", **options)
    assert shown.returncode == 0 and "systemctl daemon-reload" in shown.stdout
    assert "the extra `systemd`" in shown.stdout
    refused = foveate("install-service", "--overwrite", **options)
    assert refused.returncode == 2 and "the extra `systemd`" in refused.stderr
    assert "Go ahead?" not in refused.stdout


def test_the_files_that_the_config_names_are_installed_with_it_or_else_pointed_out(tmp_path, monkeypatch):
    mine, root = tmp_path / "mine", tmp_path / "root"
    monkeypatch.setenv("FOVEATE_MODELS", str(mine / "models"))
    for name in ("passwords/door", "token.txt", "tls/ca.pem", "models/large.onnx", "../mqtt", "talk.mp4"):
        (mine / name).parent.mkdir(parents=True, exist_ok=True)
        (mine / name).write_text(f"the-content-of-{name}\n")
    (mine / "site.toml").write_text("""
        detection.person_model = "large.onnx"
        console.Token-File = "token.txt"
        cameras.yard.source = "talk.mp4"
        [mqtt]
        broker = "mqtts://me@127.0.0.1"
        password_file = "../mqtt"
        ca_file = "lost.pem"
        [cameras.door]
        source = "rtsp://127.0.0.1/a"
        username = "admin"
        password_file = "passwords/door"
        video.ca_file = "tls/ca.pem"
    """)
    install = ("install-service", mine / "site.toml", "--root", root, "--yes")
    done = foveate(*install)
    assert done.returncode == 0 and "the-content" not in done.stdout, done
    installed = (root / CONFIG).parent
    for name in ("passwords/door", "token.txt", "tls/ca.pem"):
        assert (installed / name).read_bytes() == (mine / name).read_bytes()
        assert (installed / name).stat().st_mode & 0o077 == 0
    assert (root / "var/lib/foveate/models/large.onnx").exists()
    assert not (root / "etc/mqtt").exists() and not (installed / "talk.mp4").exists()
    left = [line for line in done.stdout.splitlines() if line.startswith("  NOT ")]
    assert len(left) == 3
    for words in ("lost.pem", "`mqtt.password_file`", "`cameras.yard.source`"):
        assert any(words in line for line in left)

    (installed / "passwords/door").write_text("changed since")
    assert "--overwrite" in foveate(*install).stderr
    assert (installed / "passwords/door").read_text() == "changed since"


def test_an_installation_in_a_home_folder_is_let_into_the_sandbox_as_plain_text():
    venv = Path("/home/a b/100%h")
    text = unit_text(venv / "bin/python", [venv, Path("/usr"), venv / "lib/foveate"])
    assert 'ExecReload="/home/a b/100%%h/bin/python" -P -m foveate reload\n' in text
    assert [line for line in text.splitlines() if "Bind" in line] == ['BindReadOnlyPaths="/home/a b/100%%h"']
    with pytest.raises(UsageError, match="plainer path"):
        unit_text(Path("/opt/x\nExecStartPre=/bin/false"), [])
