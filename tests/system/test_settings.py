"""A real daemon is given wrong settings, and zones from both origins."""

import json
import socket
from functools import partial

import msgpack
import pytest
import zmq

from foveate.bus.client import ask
from foveate.bus.messages import Pose, Tracks
from foveate.bus.requests import Adjust, Reload
from foveate.bus.sockets import CONTROL, address, open_socket
from foveate.config import overrides
from support import wrong_settings as wrong
from support.commands import run_command
from support.daemon import Daemon, foveate, fresh_places
from support.video import write_clip
from support.waiting import wait_for

ZONES = "cameras.main.zones"


def zones(names):
    return [wrong.ZONE | {"name": name} for name in names]


def write_config(path, zone_names="ab"):
    camera = {"source": "clip.mp4", "loop": True, "ptz": "digital", "zones": zones(zone_names)}
    path.write_text(wrong.toml({"cameras": {"main": camera}, "recording": {"enabled": False}}))


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("settings") / "clip.mp4", 30).with_name("foveate.toml")


@pytest.fixture(scope="module")
def daemon(config):
    """It starts with the config's zones a and b, hidden by an override of version 1 that lists a and d."""
    write_config(config)
    with fresh_places():
        overrides.path().parent.mkdir()
        overrides.path().write_text(json.dumps({"version": 1, "settings": {ZONES: zones("ad")}}))
        with Daemon("run", config) as daemon:
            daemon.wait(Tracks)
            yield daemon
            assert daemon.interrupt() == 0 and "Traceback" not in daemon.output


def test_zones_of_both_origins_act(daemon, config):
    def acting():
        return "".join(zone["name"] for zone in daemon.status()["config"]["cameras"]["main"]["zones"])

    assert acting() == "ad"
    write_config(config, "abc")
    assert "tracking/main" in ask(Reload())
    assert acting() == "acd"
    assert ask(Adjust(settings={ZONES: zones("bce")})) == {ZONES: zones("bce")}
    write_config(config, "abcf")
    ask(Reload())
    assert acting() == "bcfe"
    assert daemon.status()["zones"] == {"main": {"drawn": zones("e"), "disabled": zones("a")}}
    ask(Adjust(settings={ZONES: None}))
    assert acting() == "abcf"


def test_control_is_adjusted_shown_stored_and_restored_from_the_command_line(daemon, capsys):
    command = partial(run_command, capsys)

    def crop_side():
        return daemon.next(Pose).crop.w

    workers = daemon.status()["workers"]
    done = command("adjust", "fixed-zoom=2", "control.Shot=Close")
    assert done.stdout.splitlines() == [
        "cameras.main.control.fixed_zoom = 2.0  (adjusted)",
        'cameras.main.control.shot = "close"  (adjusted)',
    ]
    wait_for(lambda: crop_side() < 0.6)
    assert overrides.load()["cameras.main.control.fixed_zoom"] == 2
    listed = json.loads(command("adjust", "--json").stdout)
    assert (listed["cameras.main.control.shot"], listed["detection.detector"]) == ("close", "auto")
    for words, says in [
        (["shoot=close"], "Did you mean `shot`"),
        (["source=x.mp4"], "can be changed while running"),
        (["shot=huge"], "Choose from close"),
        (["face_size=0.2"], "keep one"),
        ([f"coast_s={10**30}"], "coast_s"),
        (["home=2020-01-02"], "home"),
        (["home=10,5"], "expected a list in [ ]"),
        (["shot", "=", "close"], "without spaces"),
        (["shot", "--camera", "attic"], "no camera 'attic'"),
        (["--restore"], "names of settings"),
    ]:
        done = command("adjust", *words)
        assert done.returncode == 2 and says in done.stderr, done
    restored = command("adjust", "--restore", "shot", "fixed_zoom").stdout
    assert restored == "cameras.main.control.shot = unset\ncameras.main.control.fixed_zoom = unset\n"
    assert not any(".control." in name for name in overrides.load())
    assert [each["pid"] for each in daemon.status()["workers"]] == [each["pid"] for each in workers]


def test_every_setting_refuses_wrong_values_by_name_while_tracks_go_on(daemon, config, tmp_path):
    """Each file setting gets every wrong file. The other values take turns, to keep this short."""
    before, files = daemon.status(), wrong.wrong_files(tmp_path)
    with socket.socket() as held, open_socket(zmq.REQ) as requests:
        held.bind(("127.0.0.1", 0))
        tables = wrong.valid_tables(held.getsockname()[1])
        requests.connect(address(daemon.folder, CONTROL))

        def assert_refused(name, **request):
            requests.send(msgpack.packb(request))
            assert requests.poll(30_000), f"no answer about {name}"
            answer = msgpack.unpackb(requests.recv())
            assert not answer["ok"] and answer["usage"] and f"`{name}" in answer["error"], answer

        for turn, (steps, kinds) in enumerate(wrong.settings()):
            name, own = wrong.name_of(steps), files if wrong.names_a_file(steps) else []
            values = wrong.wrong_values(kinds, wrong.ONLY_IN_TOML)
            for value in (values[turn % len(values)], *own):
                config.write_text(wrong.toml(wrong.with_value(tables, steps, value)))
                assert_refused(name, request="reload")
            if wrong.ADJUSTABLE.match(name):
                for value in (*wrong.wrong_values(kinds, wrong.ONLY_IN_MSGPACK)[turn % 4 :: 4], *own):
                    changes = wrong.as_adjustment(wrong.with_value(tables, steps, value), steps)
                    assert_refused(name, request="adjust", settings=changes)
    daemon.next(Tracks)
    after = daemon.status()
    assert (after["config"], after["overrides"]) == (before["config"], before["overrides"])


@pytest.mark.parametrize(
    ("table", "name"),
    [
        ("[detection]\nface_model = '~models/x.json'", "detection.face_model"),
        ("[console]\ntoken_file = 'short'", "console.token_file"),
    ],
)
def test_a_start_with_a_wrong_setting_ends_with_status_2(config, runtime, table, name):
    config.with_name("short").write_text("short")
    path = config.with_name("wrong.toml")
    path.write_text(f"cameras.main.source = 'clip.mp4'\n{table}")
    done = foveate("run", path, "--no-console", "--seconds", 0)
    (message,) = done.stderr.splitlines()
    assert done.returncode == 2 and f"`{name}`" in message
