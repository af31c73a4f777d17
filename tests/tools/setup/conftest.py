import json

import pytest
from serial.tools import list_ports

from foveate.sim.servers.cameras import camera_for, head_for, virtual_address
from foveate.sim.servers.serving import serve
from foveate.tools.setup import devices
from support.commands import command  # noqa: F401
from support.v4l2 import box, v4l2_library  # noqa: F401


@pytest.fixture(autouse=True)
def _empty_box(runtime, tmp_path, monkeypatch):
    """No test meets the real devices."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(devices, "DEV", tmp_path / "dev")
    monkeypatch.setattr(list_ports, "comports", list)
    monkeypatch.setattr("foveate.tools.setup.doctor.SERVICE_CONFIG", tmp_path / "service.toml")
    monkeypatch.setattr("foveate.tools.setup.checks.source.WATCH_S", 0.3)


@pytest.fixture
def served():
    """`with served("visca") as server`, where `server.camera` is the virtual camera behind it."""

    def make(kind):
        address = virtual_address(kind)
        camera = camera_for(head_for(address), address)
        server = serve(address, camera)
        server.camera = camera
        return server

    return make


@pytest.fixture
def doctor(command):  # noqa: F811
    """The exit status, and each check's findings as lines of `state: message`."""

    def run(*arguments):
        done = command("doctor", *arguments, "--json")
        report, found = json.loads(done.stdout), {}
        for check in report["checks"]:
            found[check["check"]] = found.get(check["check"], "") + f"{check['state']}: {check['message']}\n"
        assert report["ok"] == (done.returncode == 0)
        return done.returncode, found

    return run
