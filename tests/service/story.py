"""The life of the service, from its installation to its stop. Runs as root inside box.sh.

It prints each step that it has passed, and ends at the first that fails.
"""

import grp
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from itertools import islice
from pathlib import Path

import psutil

from foveate.bus import requests
from foveate.bus.client import ask, subscribe
from foveate.sim.live import Setup, VirtualCamera
from foveate.vision.detectors.model_files import MODELS
from support.turning import set_turning, wait_for_stop
from support.waiting import wait_for

FOVEATE = str(Path(sys.executable).with_name("foveate"))
CONFIG = Path("/etc/foveate/foveate.toml")
PASSWORD = "a@b:/#?%41 &z"
READ_A_FRAME = """
import foveate
from foveate.bus.ring import RingReader
assert next(message for message in foveate.subscribe("track", timeout_s=60) if message.tracks)
RingReader().frame(next(foveate.subscribe("frame", timeout_s=60)))
"""


def run(*command, status=0, groups=None):
    """As root, or as some other user who is in `groups`."""
    who = (
        {} if groups is None else {"user": 5000, "group": 5000, "extra_groups": groups, "env": {"HOME": "/"}}
    )
    done = subprocess.run(command, capture_output=True, text=True, check=False, **who)
    assert done.returncode == status, done
    return done.stdout + done.stderr


def unit(name):
    return run("systemctl", "show", "foveate", "--value", "--property", name).strip()


def journal(*matches):
    lines = run("journalctl", "--unit", "foveate", "--output", "json", "--all", *matches).splitlines()
    return [json.loads(line) for line in lines]


def install(camera):
    run(FOVEATE, "install-service", "--yes")
    video, port = (Path(address.partition("://")[2]) for address in (camera.source, camera.ptz))
    video.parent.chmod(0o755)
    for device, group in ((video, "video"), (port, "dialout")):
        shutil.chown(device, group=group)
        device.chmod(0o660)
    (CONFIG.parent / "passwords/main").write_text(f"{PASSWORD}\n")
    CONFIG.write_text(
        f"[cameras.main]\nsource = '{camera.source}'\nptz = '{camera.ptz}'\n"
        "password_file = 'passwords/main'\n"
    )


def start(_camera):
    run("systemctl", "start", "foveate")
    assert unit("ActiveState") == "active"
    assert psutil.Process(int(unit("MainPID"))).username() == "foveate"
    wait_for(lambda: "workers running" in unit("StatusText"), "the status line")
    next(message for message in subscribe("track", timeout_s=60) if message.target is not None)


def admit_only_the_groups(_camera):
    readers, operators = (grp.getgrnam(name).gr_gid for name in ("foveate", "foveate-control"))
    run(sys.executable, "-c", READ_A_FRAME, groups=[readers])
    assert "Join the group" in run(FOVEATE, "bus", "list", status=1, groups=[])
    assert "Join the group" in run(FOVEATE, "pause", status=1, groups=[readers])
    run(FOVEATE, "resume", groups=[operators])
    try:
        urllib.request.urlopen(ask(requests.Status())["console"] + "metrics")
    except urllib.error.HTTPError as refusal:
        assert refusal.code == 401
    else:
        raise AssertionError("the console asked for no token")


def log_with_fields(_camera):
    entries = wait_for(lambda: journal("FOVEATE_CAMERA=main", "FOVEATE_WORKER=tracking/main"), "an entry")
    assert any("acquired" in entry["MESSAGE"] for entry in entries)


def reload(_camera):
    good, pid = CONFIG.read_text(), unit("MainPID")
    CONFIG.write_text(good + "sorce = 1\n")
    run("systemctl", "reload", "foveate", status=1)
    CONFIG.write_text(good + "tracking.max_faces = 7\n")
    run("systemctl", "reload", "foveate")
    assert ask(requests.Status())["config"]["cameras"]["main"]["tracking"]["max_faces"] == 7
    assert unit("MainPID") == pid
    wait_for(lambda: "workers running" in ask(requests.Status())["summary"], "the workers")


def fetch_the_models(_camera):
    """Under a strict umask, into a state folder that is already the service's."""
    assert "Run `sudo foveate model fetch`" in run(FOVEATE, "status")
    for model in MODELS:
        fetch = (FOVEATE, "model", "fetch", "--from", f"/out/{model.file_name}")
        assert "The service has it" in run("sh", "-c", 'umask 077 && exec "$@"', "sh", *fetch)
    run("systemctl", "restart", "foveate")
    assert "Notice" not in run(FOVEATE, "status")
    # Some searches are for bodies alone, and name that detector.
    assert "yunet" in (search.detector for search in islice(subscribe("detections", timeout_s=60), 50))
    next(subscribe("track", timeout_s=60))


def pass_the_doctor(_camera):
    checks = {
        check["check"]: check["state"] for check in json.loads(run(FOVEATE, "doctor", "--json"))["checks"]
    }
    assert [checks[name] for name in ("daemon", "source", "head", "model")] == ["ok"] * 4


def come_back_from_a_freeze(camera):
    """All its processes freeze, so the Stop can only come from the unit's stop hook."""
    since_ns, frozen = set_turning(camera), psutil.Process(int(unit("MainPID")))
    for process in (frozen, *frozen.children()):
        process.send_signal(signal.SIGSTOP)
    wait_for_stop(camera, since_ns, timeout_s=60)
    wait_for(lambda: unit("NRestarts") == "1" and unit("ActiveState") == "active", "the restart")
    assert not frozen.is_running() and any("watchdog" in entry["MESSAGE"].lower() for entry in journal())
    next(subscribe("track", timeout_s=60))


def stop_and_leave_nothing(camera):
    since_ns = set_turning(camera)
    run("systemctl", "stop", "foveate")
    wait_for_stop(camera, since_ns)
    assert unit("Result") == "success"
    assert not [process for process in psutil.process_iter() if process.username() == "foveate"]
    assert not Path("/run/foveate").exists() and not list(Path("/dev/shm").iterdir())
    assert not any(PASSWORD in str(entry) for entry in journal())


STEPS = (
    install,
    start,
    admit_only_the_groups,
    log_with_fields,
    reload,
    fetch_the_models,
    pass_the_doctor,
    come_back_from_a_freeze,
    stop_and_leave_nothing,
)

if __name__ == "__main__":
    tempfile.tempdir = "/run"  # The service has a /tmp of its own.
    try:
        with VirtualCamera(Setup(scenario="still")) as virtual:
            for step in STEPS:
                step(virtual)
                print("passed", step.__name__, flush=True)
    finally:
        os.system("journalctl --no-pager --output short-monotonic")
