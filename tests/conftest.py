import os
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import settings

from support.daemon import fresh_places
from support.needs import need

settings.register_profile("repeatable", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("repeatable")

os.environ["FOVEATE_OFFLINE"] = "1"

_FOOTAGE = os.environ.get("FOVEATE_FOOTAGE")
_MODELS = os.environ.get("FOVEATE_MODELS")

_ORDER = (
    # One worker compiles the kernels and fills their cache, while the others run tests that need none.
    "tests/tools/test_track.py",
    "tests/ptz/",
    "tests/video/live/",
    # The long tests come early, so that the workers end together on short ones.
    "tests/system/",
    "tests/service/",  # After the demo of the wheel, which writes the bytecode that the service reads.
    "tests/vision/",
    "tests/control/",
    "",
)


def pytest_collection_modifyitems(items):
    items.sort(
        key=lambda item: next(rank for rank, path in enumerate(_ORDER) if item.nodeid.startswith(path))
    )


def _folder_or_skip(value, reason):
    need(value and Path(value).is_dir(), reason)
    return Path(value).absolute()


@pytest.fixture(scope="session")
def footage():
    """The folder of real video."""
    return _folder_or_skip(_FOOTAGE, "needs real video: set FOVEATE_FOOTAGE (see docs/development.md)")


@pytest.fixture(scope="session")
def models():
    """The folder that holds YuNet."""
    return _folder_or_skip(
        _MODELS, "needs YuNet: run `foveate model fetch` and set FOVEATE_MODELS to its folder"
    )


@pytest.fixture(scope="session")
def installed():
    """An environment that holds the wheel and nothing else."""
    return _folder_or_skip(
        os.environ.get("FOVEATE_INSTALLED"), "needs the wheel installed: run `make test-all`"
    )


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_files():
    """No test meets the user's daemon, state or model unless it asks to."""
    with tempfile.TemporaryDirectory(prefix="fov") as folder, pytest.MonkeyPatch.context() as patch:
        for name in ("RUNTIME_DIR", "STATE_DIR", "MODELS"):
            patch.setenv(f"FOVEATE_{name}", f"{folder}/{name.lower()}")
        yield


@pytest.fixture
def patient_stops(monkeypatch):
    """For tests that count failed logins. On a busy box a Stop tries its login without waiting for leave."""
    monkeypatch.setattr("foveate.ptz.transport.http_client._GATE_WAIT_S", 60)


@pytest.fixture
def unpaced_panasonic(monkeypatch):
    """For tests in real time that are not about its pace, at which connecting takes over a second."""
    monkeypatch.setattr("foveate.ptz.drivers.panasonic.driver.PanasonicDriver.gap_ns", 10_000_000)
    monkeypatch.setattr("foveate.sim.servers.panasonic.PanasonicCamera.gap_ns", 0)


@pytest.fixture(autouse=True)
def _no_earlier_logins(_away_from_the_users_files):
    """Every test's camera is 127.0.0.1, so one test's failed logins would count against the next."""
    shutil.rmtree(Path(os.environ["FOVEATE_RUNTIME_DIR"], "logins"), ignore_errors=True)


@pytest.fixture
def yunet(models, monkeypatch):
    """Let the product find YuNet."""
    monkeypatch.setenv("FOVEATE_MODELS", str(models))


@pytest.fixture
def runtime():
    with fresh_places() as folder:
        yield folder


@pytest.fixture
def in_berlin():
    """A zone with summer time that is ahead of UTC, so that local time and UTC cannot be confused."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()
