"""The command on a live virtual camera. The measuring itself is tested in virtual time."""

import os
import signal
import subprocess
from contextlib import contextmanager

import psutil
import pytest
from typer.testing import CliRunner

from foveate.bus.messages import Snapshot
from foveate.calibration import Calibration, load, save
from foveate.control.controller import Controller
from foveate.errors import FoveateError, UsageError
from foveate.sim.live import Setup, VirtualCamera
from foveate.sim.optics import Optics
from foveate.tools.calibration import preflight
from foveate.tools.cli import app
from support.calibration import UNLIKE
from support.daemon import FOVEATE, Daemon, alive, foveate
from support.video import write_clip
from support.waiting import wait_for

OLD = Calibration(profile=UNLIKE, video_delay_s=0.3, flipped=(True, False))

pytestmark = pytest.mark.usefixtures("runtime")


@pytest.fixture(scope="module")
def camera():
    with VirtualCamera(Setup(scenario="empty", optics=Optics(width=320, height=180))) as camera:
        yield camera


@contextmanager
def panning(camera):
    """The command, once it has turned the head some way."""
    start_deg = camera.status().pan_deg
    command = [*FOVEATE, "calibrate", "--source", camera.source, "--ptz", camera.ptz]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:

        def turned():
            assert process.poll() is None, process.stderr.read()
            return (status := camera.status()).moving and abs(status.pan_deg - start_deg) > 2

        try:
            wait_for(turned, "a pan")
            yield process
        finally:
            process.kill()


def test_ctrl_c_takes_the_head_back_and_keeps_the_old_calibration(camera):
    save("main", OLD)
    start_deg = camera.status().pan_deg
    with panning(camera) as process:
        children = psutil.Process(process.pid).children()
        os.killpg(process.pid, signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert said.endswith("Returning the head\nfoveate: calibration was broken off\n")
    assert not camera.status().moving and camera.status().pan_deg == pytest.approx(start_deg, abs=0.3)
    assert children and not alive(children)
    assert load("main") == OLD


def test_the_head_stops_when_the_command_is_killed(camera):
    with panning(camera) as process:
        children, killed_ns = psutil.Process(process.pid).children(), camera.status().t_ns
        os.killpg(process.pid, signal.SIGKILL)
    wait_for(lambda: camera.status().stops_ns[-1] > killed_ns, "a Stop")
    wait_for(lambda: not camera.status().moving and not alive(children), "rest")


def test_a_daemon_that_holds_the_head_is_named_and_steers_by_the_stored_calibration(camera):
    save("main", OLD)
    arguments = "--source", camera.source, "--ptz", camera.ptz
    with Daemon("run", *arguments) as daemon:
        assert Controller.restore(daemon.wait(Snapshot).state)._state.calibration == OLD
        result = foveate("calibrate", *arguments)
    assert result.returncode == 1
    assert f"the daemon (process {daemon.process.pid}) holds" in result.stderr


def failure_of(*arguments):
    return CliRunner().invoke(app, ["calibrate", *map(str, arguments)]).exception


def test_what_cannot_be_calibrated_is_a_usage_error(camera, tmp_path):
    write_clip(tmp_path / "clip.mp4")
    for arguments, words in (
        ((), "either a config"),
        (("--source", camera.source), "no head to calibrate"),
        (("--source", camera.source, "--ptz", "none"), "no head"),
        (("--source", camera.source, "--ptz", "digital"), "needs no calibration"),
        (("--source", tmp_path / "clip.mp4", "--ptz", camera.ptz), "live picture"),
        (("--source", camera.source, "--ptz", camera.ptz, "--camera", "hall"), "no camera 'hall'"),
    ):
        assert isinstance(error := failure_of(*arguments), UsageError) and words in str(error)


def test_a_result_that_could_not_be_stored_is_refused_beforehand(camera, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("FOVEATE_STATE_DIR", str(tmp_path / "file"))
    error = failure_of("--source", camera.source, "--ptz", camera.ptz)
    assert isinstance(error, FoveateError) and "cannot store" in str(error)


def test_only_the_services_config_stores_in_the_services_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("FOVEATE_STATE_DIR")
    preflight.store_for(tmp_path / "foveate.toml")
    assert "FOVEATE_STATE_DIR" not in os.environ
    preflight.store_for(preflight.SERVICE_CONFIG)
    assert os.environ["FOVEATE_STATE_DIR"] == "/var/lib/foveate"
