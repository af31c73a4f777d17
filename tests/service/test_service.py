"""The shipped unit and the installed wheel, under a real systemd."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from foveate.tools.installer import UNIT
from foveate.vision.detectors.model_files import MODELS
from support.daemon import foveate
from support.needs import need

HERE = Path(__file__).parent
_BARE = "[Unit]\nDefaultDependencies=no\n"
UNITS = {
    "basic.target": "",
    "shutdown.target": "",
    "sysinit.target": "",
    "test.target": "Wants=systemd-journald.socket systemd-journald.service story.service",
    "systemd-journald.socket": """[Socket]
        ListenDatagram=/run/systemd/journal/socket
        ListenStream=/run/systemd/journal/stdout
        SocketMode=0666
        PassCredentials=yes""",
    "systemd-journald.service": """Requires=systemd-journald.socket
        After=systemd-journald.socket
        [Service]
        Type=notify
        ExecStart=/lib/systemd/systemd-journald
        StandardOutput=null""",
    "story.service": """After=systemd-journald.service
        SuccessAction=exit-force
        FailureAction=exit-force
        [Service]
        Type=oneshot
        Environment="PYTHONPATH={tests}" FOVEATE_OFFLINE=1
        ExecStart="{python}" "{tests}/service/story.py"
        StandardOutput=truncate:/out/story.log""",
}


@pytest.mark.timeout(300)
def test_the_service_lives_its_whole_story(installed, models, tmp_path):
    need(os.geteuid() == 0 and shutil.which("systemctl"), "needs root and systemd, to boot one in a box")
    for folder in ("units", "out"):
        (tmp_path / folder).mkdir()
    for model in MODELS:
        shutil.copy(models / model.file_name, tmp_path / "out")
    for name, text in UNITS.items():
        filled = text.format(python=installed / "bin/python", tests=HERE.parent)
        (tmp_path / "units" / name).write_text(f"{_BARE}{filled}\n")
    visible = [installed, sys.base_prefix, HERE.parent]
    subprocess.run(["bash", HERE / "box.sh", tmp_path, *visible], check=False)
    log = (tmp_path / "out/story.log").read_text()
    print(log)
    assert "passed stop_and_leave_nothing" in log and "Traceback" not in log


def test_the_unit_is_sound_and_tightly_sandboxed(tmp_path):
    need(shutil.which("systemd-analyze"), "needs systemd")
    assert foveate("install-service", "--root", tmp_path, "--yes").returncode == 0
    analyze = ("systemd-analyze", "--man=no")
    verdict = foveate("verify", "--recursive-errors=no", tmp_path / UNIT, command=analyze)
    assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")
    exposure = foveate("security", "--offline=true", "--threshold=20", tmp_path / UNIT, command=analyze)
    assert exposure.returncode == 0, exposure.stdout
