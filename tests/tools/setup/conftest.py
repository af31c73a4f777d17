import json
import socket

import pytest
from serial.tools import list_ports

from foveate.ptz import host_scan
from foveate.ptz.registry import DRIVERS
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


@pytest.fixture(autouse=True)
def usual_ports(monkeypatch):
    """By scheme: where the search of a host looks. No test meets a port that is not its own.

    That of `visca+tcp` is held, and refuses connections.
    """
    ports, candidates = {}, host_scan.candidates

    def own(host, port):
        places = {
            (DRIVERS[scheme].transport == "udp", number) for scheme in ports for number in ports[scheme]
        }
        return [
            each for each in candidates(host, port) if (each.driver.transport == "udp", each.port) in places
        ]

    monkeypatch.setattr(host_scan, "usual_ports", lambda driver: ports.get(driver.scheme, ()))
    monkeypatch.setattr("foveate.tools.setup.network_heads.candidates", own)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ports["visca+tcp"] = closed.getsockname()[1:]
        yield ports
