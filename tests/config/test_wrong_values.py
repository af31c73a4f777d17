"""Every wrong value of every setting is refused by name. tests/system sends them to a real daemon."""

import json
import os
import socket

import pytest

from foveate.config import load, overrides
from foveate.daemon.preflight import prepare
from foveate.errors import UsageError
from support import wrong_settings as wrong

SETTINGS = {wrong.name_of(steps): (steps, kinds) for steps, kinds in wrong.settings()}
CAMERA = "[cameras.main]\nsource = 'talk.mp4'\n"
TOKEN = "a-token-that-is-long-enough"


@pytest.fixture(scope="module")
def tables():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield wrong.valid_tables(held.getsockname()[1])


@pytest.fixture
def started(tmp_path):
    """What the daemon does with a config, at a start and at a reload."""

    def started(text):
        (tmp_path / "foveate.toml").write_text(text)
        config, _ = overrides.load_applied(load(tmp_path / "foveate.toml"))
        prepare(config)
        return config

    return started


def values_for(name, extra, folder):
    steps, kinds = SETTINGS[name]
    return wrong.wrong_values(kinds, extra) + (wrong.wrong_files(folder) if wrong.names_a_file(steps) else [])


def assert_refused(name, action, *arguments):
    with pytest.raises(UsageError) as refusal:
        action(*arguments)
    message = str(refusal.value)
    assert f"`{name}" in message and len(message) < 1000 and message.isprintable(), message


def test_the_sweep_starts_from_a_valid_config_and_reaches_every_depth(started, tables):
    assert started(wrong.toml(tables)).cameras["main"].zones
    assert {"version", "console.names[0]", "cameras.main.zones[0].pan"} < set(SETTINGS)


@pytest.mark.parametrize("name", SETTINGS)
def test_a_wrong_value_in_the_file_is_refused_by_name(started, tables, tmp_path, name):
    steps, _ = SETTINGS[name]
    for value in values_for(name, wrong.ONLY_IN_TOML, tmp_path):
        assert_refused(name, started, wrong.toml(wrong.with_value(tables, steps, value)))


@pytest.mark.parametrize("name", SETTINGS)
def test_a_wrong_adjustment_is_refused_by_name(started, tables, tmp_path, name):
    steps, _ = SETTINGS[name]
    config = started(wrong.toml({"cameras": tables["cameras"]}))

    def adjust(changes):
        prepare(overrides.applied(config, overrides.changed(config, {}, changes)))

    for value in values_for(name, (*wrong.ONLY_IN_MSGPACK, "\ud800"), tmp_path):
        if wrong.ADJUSTABLE.match(name):
            assert_refused(name, adjust, wrong.as_adjustment(wrong.with_value(tables, steps, value), steps))
        else:
            assert_refused(name, adjust, {name: value})


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("version = '2'\n" + CAMERA, "version"),
        (f"Version = 0x{'f' * 5000}\n" + CAMERA, "version"),
        (CAMERA + "[console]\ntoken = 'short'", "console.token"),
        (CAMERA + "[console]\ntoken_file = 'short'", "console.token_file"),
        (CAMERA + "[console]\nhost = 'example'", "console.host"),
        (CAMERA + "[console]\nnames = ['http://box']", "console.names"),
        (CAMERA + "password_file = 'nul'", "cameras.main.password_file"),
        (CAMERA + "[mqtt]\nbroker = 'ftp://x'", "mqtt.broker"),
        (CAMERA + "[mqtt]\nbroker = '127.0.0.1'\npassword_file = 'short'", "mqtt.password_file"),
        (CAMERA + "[mqtt]\nbroker = 'mqtts://127.0.0.1'\nca_file = 'short'", "mqtt.ca_file"),
        (CAMERA + "[mqtt]\nbox = 'a/b'", "mqtt.box"),
        (CAMERA + "[publish]\nlisten = 'x'", "publish.listen"),
        (CAMERA + "[publish]\ntopics = ['listen']", "publish.topics"),
        (
            CAMERA
            + f"[publish]\nlisten = '127.0.0.1:1'\nsecret_key_file = 'short'\nsubscribers = ['{'k' * 40}']",
            "publish.secret_key_file",
        ),
        (CAMERA + "[detection]\ndetector = 'yunet'", "detection.detector"),
        (CAMERA + "[detection]\nface_model = './short'", "detection.face_model"),
        (CAMERA + "control.pan_limits = [10, -10]", "cameras.main.control.pan_limits"),
        (CAMERA + "video.width = 640", "cameras.main.video.width"),
        (CAMERA + "zones = [{name = 'a', kind = 'start', pan = [1, 2]}]", "cameras.main.zones"),
        (CAMERA + "ptz = 'x'\nzones = [{name = 'a', kind = 'start', pan = [1, 2]}]", "cameras.main.ptz"),
        (CAMERA.replace("talk.mp4", "file://~%00"), "cameras.main.source"),
        (CAMERA.replace("talk.mp4", "file:///dev/%00"), "cameras.main.source"),
        (CAMERA.replace("talk", "x" * 300), "cameras.main.source"),
        (CAMERA.replace("talk", "x/" * 2040), "cameras.main.source"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_value_of_the_right_type_that_cannot_work_is_refused_by_name(started, tmp_path, text, name):
    (tmp_path / "short").write_text("short")
    (tmp_path / "nul").write_text("a\0b")
    assert_refused(f"{name}`", started, text)


@pytest.mark.parametrize("spaced", [f"{TOKEN} \n", f"\ufeff\t{TOKEN}\r\n\r\n", f"{TOKEN}\u00a0"])
def test_space_around_a_token_is_no_error(started, tmp_path, spaced):
    (tmp_path / "token").write_text(spaced)
    clean = started(CAMERA + f"[console]\ntoken = '{TOKEN}'").console
    assert started(CAMERA + "[console]\ntoken_file = 'token'").console == clean
    assert started(CAMERA + "[console]\ntoken = " + json.dumps(spaced.lstrip("\ufeff"))).console == clean


@pytest.mark.parametrize("part", ["a", '"a"', " 'a' "])
def test_a_key_of_endless_parts_is_refused_before_it_is_parsed(started, part):
    with pytest.raises(UsageError, match="nested too deeply"):
        started(".".join([part] * 3000) + " = 1")


def test_a_config_that_is_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "foveate.toml")
    with pytest.raises(UsageError, match="a pipe"):
        load(tmp_path / "foveate.toml")


def test_a_path_that_no_worker_could_be_sent_is_refused(tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    (folder / "foveate.toml").write_text(CAMERA)
    with pytest.raises(UsageError, match=r"`cameras\.main\.source`.*not UTF-8"):
        load(folder / "foveate.toml")
