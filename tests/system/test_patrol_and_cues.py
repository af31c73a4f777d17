"""One daemon with a head and a fixed camera 3 m apart, as an operator and a console use it."""

# ruff: noqa: F811

import json
import os
import signal
import time
from unittest import mock

import pytest
from msgspec.structs import replace

from foveate.bus.client import ask
from foveate.bus.messages import Event, Pose
from foveate.bus.requests import Adjust, Pair
from foveate.control import shot_store
from foveate.sim.head import EVI_D30
from foveate.sim.live import Setup, VirtualCamera
from foveate.sim.optics import Aim, Optics
from foveate.sim.placement import Placement
from support.commands import command  # noqa: F401
from support.console import daemon_with_console
from support.two_cameras import Site
from support.waiting import wait_for

SITE = Site(
    0,
    Optics(placement=Placement(-1.5, -2.5, 2.2), fps=15),
    Optics(placement=Placement(1.5, -2.5, 2.0), fps=10),
    Aim(0, 0, 80),
    (0.1, 0.1),
)
SPOTS_M = (-2, 2), (3, 2), (3, 6), (-2, 6), (0, 3.5), (1, 5)
ODD = 'Tür <b>"1"</b>/..'
CONFIG = """
[cameras.wide]
source = "{wide.source}"
zones = [{{ name = "floor", kind = "count", polygon = [[0.1, 0.6], [0.9, 0.6], [0.9, 1], [0.1, 1]] }}]

[cameras.main]
source = "{main.source}"
ptz = "{main.ptz}"
control = {{ resume_after_s = 1, dwell_s = 1, cues = [{{ camera = "wide", zones = ["floor"] }}] }}
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, models):
    setup = Setup(scenario="rounds", start_ns=time.monotonic_ns(), exact=True)
    lens = replace(EVI_D30, view_deg=((0, SITE.aim.view_deg), (1, 10)))
    with (
        VirtualCamera(replace(setup, optics=SITE.head)) as main,
        VirtualCamera(replace(setup, optics=SITE.fixed, profile=lens)) as wide,
        mock.patch.dict(os.environ, FOVEATE_MODELS=str(models)),
    ):
        main.stage(people_hidden=True), wide.stage(people_hidden=True)
        (config := tmp_path_factory.mktemp("site") / "foveate.toml").write_text(
            CONFIG.format(main=main, wide=wide)
        )
        with daemon_with_console("run", config) as console:
            console.daemon.wait(Pose)
            yield console, main, wide


def adjust(**settings):
    ask(Adjust(settings={f"cameras.main.control.{name}": value for name, value in settings.items()}))


def go(console, **pose):
    """Returns when the head has arrived, paused."""
    console.act("pause")
    since = len(console.daemon.messages)
    console.act("goto", **pose)
    console.daemon.wait(Event, lambda event: event.event == "arrived", since)


def at(daemon, shot):
    return daemon.next(Pose, lambda pose: pose.activity.shot == shot and not pose.settling)


def test_shots_are_named_toured_and_kept(site, command):
    console, daemon = site[0], site[0].daemon
    go(console, pan=-30, tilt=0, zoom=2)
    assert command("shot", "store", ODD).returncode == 0
    go(console, pan=-50, zoom=1)
    assert console.post("/api/cameras/main/shots/store", {"name": ODD.upper()}).status == 400
    assert console.act("shots/store", name="gate")["shots"][1]["pan"] == pytest.approx(-50, abs=0.3)
    assert command("shot", "rename", "GATE", "yard").returncode == 0
    listed = console.get("/api/cameras/main/shots").json["result"]["shots"]
    assert (
        [shot["name"] for shot in listed] == [shot.name for shot in shot_store.load("main")] == [ODD, "yard"]
    )
    assert (
        json.loads(command("shot", "list", "--json").stdout) == listed
        and ODD in command("shot", "list").stdout
    )
    assert (
        "The shots are" in command("shot", "go", "gate").stderr and command("patrol", "gate").returncode == 2
    )

    assert command("patrol", ODD, "yard").returncode == command("resume").returncode == 0
    assert at(daemon, ODD).zoom == pytest.approx(2, abs=0.1)
    epoch = daemon.next(Pose).epoch
    os.kill(daemon.running("control/main")["pid"], signal.SIGKILL)
    daemon.next(Pose, lambda pose: pose.epoch != epoch and pose.activity.shot == "yard")
    assert "The patrol skips 'yard'" in command("shot", "delete", "yard").stderr
    assert at(daemon, ODD).pan == pytest.approx(-30, abs=0.5)

    adjust(follow_hours="Never")
    wait_for(lambda: daemon.status()["heads"]["main"].get("off_schedule"), "the end of following's hours")
    assert "following is off schedule" in command("status").stdout
    assert "'fry' is no day" in command("adjust", "follow_hours=mon-fry", "--camera", "main").stderr
    adjust(follow_hours=None)
    assert command("patrol", "--off").stdout.startswith("Patrol: off")


def test_clicks_pair_the_cameras_and_a_cue_brings_the_head_to_whoever_enters(site, command):
    (console, main, wide), daemon = site, site[0].daemon
    (fault,) = wait_for(lambda: [f for f in daemon.status()["faults"] if f["cause"] == "cues"], "the fault")
    assert "foveate pair wide" in fault["reason"]
    points = [{"fixed": SITE.feet(*spot), "direction": SITE.direction(*spot)} for spot in SPOTS_M]
    go(console, pan=points[0]["direction"][0], tilt=-20, zoom=1)
    (clicked,) = console.act(
        "pair", fixed="wide", store=False, points=[{"fixed": [0, 1], "head": [0.5, 0.5]}]
    )["points"]
    assert clicked["direction"] == pytest.approx([points[0]["direction"][0], -20], abs=0.3)
    for body, problem in (
        ({"fixed": "main"}, "no fixed camera"),
        ({"fixed": "wide", "pairing": {}}, "missing"),
    ):
        refusal = console.post("/api/cameras/main/pair", body)
        assert refusal.status == 400 and problem in refusal.json["error"]

    def paired():
        """On a busy box the fit may outlast the request."""
        return console.post("/api/cameras/main/pair", {"fixed": "wide", "points": points}).json.get("result")

    assert wait_for(paired, "a pairing")["quality"]["error_deg"] < 0.5
    assert "by 6 points" in command("pair", "wide", "--show").stdout
    wait_for(lambda: all(f["cause"] != "cues" for f in daemon.status()["faults"]), "the fault's end")

    go(console, pan=80, tilt=0)
    since = len(daemon.messages)
    console.act("resume")
    main.stage(people_hidden=False), wide.stage(people_hidden=False)
    daemon.wait(Pose, lambda pose: pose.activity.cued_by == "wide" and pose.pan < 60, since)
    daemon.wait(Pose, lambda pose: pose.activity.state == "following" and pose.zoom > 1.5, since)
    assert ask(Pair(fixed="wide"))["quality"]["method"] == "clicks"
