import contextlib
import json
from importlib import resources

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.config import Config, load
from foveate.config.file import MAX_BYTES
from foveate.config.validation import convert
from foveate.errors import UsageError

CLEAN = """\
[cameras.hall]
source = "rtsp://127.0.0.1/live"
ptz = "visca:///dev/ttyUSB0"

[cameras.hall.tracking]
method = "comaniciu-ramesh"
max_faces = 5
"""
PASSWORD = "a@b:/#?%41 &z"


@pytest.fixture
def loaded(tmp_path):
    def loaded(content):
        path = tmp_path / "foveate.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path)

    return loaded


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "\n\n# My camera\nversion = 1\n" + CLEAN.rstrip(),
        CLEAN.replace("visca://", "VISCA://").replace("rtsp", "RTSP"),
        CLEAN.replace("visca://", ""),
        CLEAN.replace("source", "Source").replace("cameras", "Cameras").replace("max_faces", "max-faces"),
        CLEAN.replace("comaniciu-ramesh", "Comaniciu_Ramesh"),
        CLEAN.replace("= 5", '= "5"'),
    ],
)
def test_a_config_as_people_type_it_means_the_same(loaded, typed):
    assert loaded(typed).public() == loaded(CLEAN).public()
    assert loaded(typed).cameras["hall"].tracking.max_faces == 5


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        (CLEAN.replace("method", "metod"), "`cameras.hall.tracking.metod`. Did you mean `method`?"),
        (CLEAN.replace("cameras", "camera"), "`camera`. Did you mean `cameras`?"),
        (
            CLEAN.replace("comaniciu-ramesh", "sift"),
            "`cameras.hall.tracking.method` cannot be 'sift'. Choose",
        ),
        (CLEAN.replace("= 5", "= 0"), "`cameras.hall.tracking.max_faces`: expected a whole number >= 1"),
        (CLEAN + "failure_threshold = nan", "`cameras.hall.tracking.failure_threshold`: expected a number"),
        (CLEAN + "kalman = 'perhaps'", "`cameras.hall.tracking.kalman`: expected true or false"),
        (CLEAN + "Method = 'face'", "`cameras.hall.tracking.method` is set twice"),
        (CLEAN.replace('source = "rtsp://127.0.0.1/live"', ""), "`cameras.hall.source` is missing"),
        (CLEAN.replace("visca:", "vsca:"), "`cameras.hall.ptz`"),
        (CLEAN.replace("rtsp:", "ftp:"), "`cameras.hall.source`"),
        (CLEAN.replace('"visca:///dev/ttyUSB0"', "/dev/ttyUSB0"), "line 3"),
        (CLEAN + CLEAN.replace("hall", "door"), "cameras hall and door would both steer"),
        (
            "[cameras]\na.source = '/dev/video0'\nb.source = '0'",
            "cameras a and b both capture from /dev/video0",
        ),
        ("[cameras]\nsource = 'x'", "`cameras.source` needs a table of its own"),
        (CLEAN.replace("hall", '"<b>=1+1"'), "must be 1 to 32 letters"),
        (CLEAN.replace("hall", "control"), "belongs to a process"),
        (
            CLEAN + "[[cameras.hall.zones]]\nname='a'\nkind='start'\npan=[1,1]",
            "`cameras.hall.zones[0].pan`: zone",
        ),
        ("version = 2\nnovelty = 1\n" + CLEAN, "Upgrade Foveate"),
        ("", "there is no camera"),
        (CLEAN.replace("= 5", "=\xa05"), "line 7, column 12). That line has a no-break space"),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * (MAX_BYTES + 1), "larger than 128 KiB"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_a_fault_names_the_file_and_the_line_or_setting(loaded, typed, says):
    with pytest.raises(UsageError, match=r"foveate\.toml") as raised:
        loaded(typed)
    assert says in str(raised.value)


def test_paths_start_from_the_configs_folder_or_from_home(loaded, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    cameras = loaded("[cameras]\na.source = 'talk.mp4'\nb.source = '~/talk.mp4'").cameras
    assert [camera.source for camera in cameras.values()] == [
        f"{tmp_path}/talk.mp4",
        "/home/someone/talk.mp4",
    ]


def test_a_person_model_is_in_the_models_folder_or_else_beside_the_config(loaded, tmp_path, monkeypatch):
    (models := tmp_path / "installed").mkdir()
    (models / "large.onnx").touch()
    monkeypatch.setenv("FOVEATE_MODELS", str(models))
    for named, folder in ("large.onnx", models), ("exports/large.onnx", tmp_path):
        config = loaded(f"detection.person_model = '{named}'\ncameras.a.source = 'talk.mp4'")
        assert config.detection.person_model == str(folder / named)


@pytest.mark.parametrize("where", ["field", "file", "credential"])
def test_a_password_counts_as_typed_and_is_never_shown(loaded, tmp_path, monkeypatch, where):
    (tmp_path / "passwords").mkdir()
    if where == "credential":
        monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    (tmp_path / ("passwords_hall" if where == "credential" else "passwords/hall")).write_text(
        f"{PASSWORD}\r\n"
    )
    line = f"password = '{PASSWORD}'" if where == "field" else "password_file = 'passwords/hall'"
    config = loaded(
        f"[cameras.hall]\nsource = 'rtsp://127.0.0.1/'\nptz = 'onvif://u:other@127.0.0.1'\n"
        f"username = 'u'\n{line}"
    )
    assert config.heads()["hall"].password.reveal() == PASSWORD
    shown = json.dumps(config.public()) + repr(config)
    assert "other" not in shown and "&z" not in shown and "%26z" not in shown


def test_the_shipped_example_is_valid(loaded):
    assert list(loaded((resources.files("foveate") / "systemd/foveate.toml").read_bytes()).cameras) == [
        "main"
    ]


_keys = st.sampled_from(["cameras", "main", "source", "tracking", "method", "zones", "detection", "pan", "x"])
_values = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.datetimes(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_keys, inner, max_size=3),
)


@given(st.dictionaries(_keys, _values))
def test_any_toml_gives_a_config_or_a_usage_error(data):
    for document in (data, {"cameras": {"main": {"source": "x"} | data}}):
        with contextlib.suppress(UsageError):
            assert isinstance(convert(document, Config), Config)
