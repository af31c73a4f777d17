from typing import NamedTuple

import pytest

from support.commands import run_command


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def bus(capfd, monkeypatch, tmp_path, runtime):
    """`bus("info", path)` runs that command in the test's folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        ran = run_command(capfd, "bus", *arguments)
        return Ran(ran.returncode, ran.stdout, ran.stderr)

    return run


@pytest.fixture(autouse=True)
def _in_berlin(in_berlin):
    """Two hours ahead of UTC at the scripts' start, so that local time and UTC cannot be confused."""
