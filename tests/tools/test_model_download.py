"""How the models reach a box. Every download here is from a server of the test's own."""

import hashlib
import json
import os
import sys
import threading
from contextlib import nullcontext
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import pytest

from foveate.tools import installer
from foveate.tools.models import offer
from foveate.vision.detectors import create_detector
from foveate.vision.detectors.model_files import FACE, MODELS, PERSON, person_model
from foveate.vision.settings import DetectionSettings, TrackingSettings
from support.commands import command  # noqa: F401
from support.video import write_clip

# ruff: noqa: F811

INIT = ("init", "--source", "rtsp://127.0.0.1:1/a")


@pytest.fixture(autouse=True)
def hub(models, runtime, tmp_path, monkeypatch):
    """Stands in for both makers. `asked` lists the paths that were requested."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FOVEATE_MODELS", str(tmp_path / "models"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def send_head(self):
            asked.append(self.path)
            return super().send_head()

    (folder := tmp_path / "hub").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        url = f"http://127.0.0.1:{server.server_port}/"
        for model in MODELS:
            (folder / model.name).write_bytes(content := (models / model.file_name).read_bytes())
            monkeypatch.setattr(model, "url", url + model.name)
        # The export at hand need not be the maker's own.
        monkeypatch.setattr(PERSON, "sha256", hashlib.sha256(content).hexdigest())
        monkeypatch.setattr(PERSON, "size", len(content))
        monkeypatch.delenv("FOVEATE_OFFLINE")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield SimpleNamespace(url=url, folder=folder, asked=asked)
        server.shutdown()


def installed():
    return [model.name for model in MODELS if model.path.exists()]


def states(command):
    entries = json.loads(command("model", "list", "--json").stdout)["models"]
    return [entry["state"] for entry in entries if entry["name"] in ("yunet", "yolox")]


def other_export(hub):
    """The same network, with one more field of metadata."""
    Path("other.onnx").write_bytes((hub.folder / "yolox").read_bytes() + b"\x32\x01x")
    return Path("other.onnx")


def test_fetch_installs_both_once_and_mends_a_damaged_copy(command, hub):
    assert states(command) == ["missing", "missing"]
    fetches = [json.loads(command("model", "fetch", "--json").stdout) for _ in range(2)]
    assert [fetch["fetched"] for fetch in fetches] == [True, False] and hub.asked == ["/yunet", "/yolox"]
    assert states(command) == ["ready", "ready"] and create_detector().name == "yunet"
    for model in MODELS:
        model.path.write_bytes(model.path.read_bytes()[:99_999])
    assert states(command) == ["unusable", "unusable"]
    assert command("model", "fetch").returncode == 0 and states(command) == ["ready", "ready"]


@pytest.mark.parametrize(
    ("spoil", "words"), [(Path.unlink, "404"), (lambda file: file.write_text("<html>"), "wrong SHA-256")]
)
def test_a_failed_download_installs_nothing_and_does_not_stop_the_other(command, hub, spoil, words):
    spoil(hub.folder / "yunet")
    done = command("model", "fetch")
    assert done.returncode == 1 and words in done.stderr and installed() == ["yolox"]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
@pytest.mark.parametrize("form", ["{folder}/", "file://{folder}/", "{url}"])
def test_a_file_or_a_mirror_is_recognised_by_its_content(command, hub, model, form):
    assert command("model", "fetch", "--from", form.format_map(vars(hub)) + model.name).returncode == 0
    assert installed() == [model.name]


def test_another_export_is_taken_from_a_file_and_kept_but_never_downloaded(command, hub):
    (hub.folder / "other").write_bytes(content := other_export(hub).read_bytes())
    assert command("model", "fetch", "--from", hub.url + "other").returncode == 1 and not installed()
    assert command("model", "fetch", "--from", "other.onnx").returncode == 0
    assert command("model", "fetch").returncode == 0 and PERSON.path.read_bytes() == content
    assert "another export" in command("model", "list").stdout


@pytest.mark.parametrize("name", ["cut-face", "cut-person", "empty", "pipe", "gone", "hub"])
def test_a_file_that_is_no_model_replaces_nothing(command, hub, name):
    command("model", "fetch")
    Path("cut-face").write_bytes(FACE.path.read_bytes()[:-1])
    Path("cut-person").write_bytes(PERSON.path.read_bytes()[:2_000_000])
    Path("empty").touch()
    os.mkfifo("pipe")
    done = command("model", "fetch", "--from", name)
    assert done.returncode == 1 and name in done.stderr and states(command) == ["ready", "ready"]


def test_an_export_is_named_by_a_path_or_by_its_name_in_the_folder(command, tmp_path):
    assert person_model() is None and person_model("large.onnx") == tmp_path / "large.onnx"
    command("model", "fetch")
    large = PERSON.path.with_name("large.onnx")
    large.touch()
    assert person_model() == PERSON.path and person_model("large.onnx") == large


def test_init_fetches_both_and_keeps_its_config_if_one_fails(command, hub):
    (hub.folder / "yolox").rename("away")
    done = command(*INIT, "--json")
    notes = " ".join(json.loads(done.stdout)["notes"])
    assert done.returncode == 0 and Path("foveate.toml").exists() and installed() == ["yunet"]
    assert "YOLOX-nano was not installed" in notes and "404" in notes and "foveate model fetch" in notes
    Path("away").rename(hub.folder / "yolox")
    assert command(*INIT, "--overwrite").returncode == 0
    assert states(command) == ["ready", "ready"] and hub.asked.count("/yunet") == 1


@pytest.fixture
def install_service(command, tmp_path):
    """Returns the command's result, and the names of the service's models."""
    umask = os.umask(0o022)

    def run(option):
        done = command("install-service", "--root", "root", option)
        return done, sorted(path.name for path in tmp_path.glob("root/var/lib/foveate/models/*"))

    yield run
    os.umask(umask)


def test_the_service_gets_copies_and_downloads_and_is_installed_if_one_fails(command, install_service, hub):
    command("model", "fetch", "--from", hub.folder / "yunet")
    assert f"download {PERSON.url}" in install_service("--dry-run")[0].stdout and not hub.asked
    (hub.folder / "yolox").rename("away")
    done, names = install_service("--yes")
    assert done.returncode == 0 and Path("root", installer.UNIT).exists() and names == [FACE.file_name]
    assert "404" in done.stdout and "sudo foveate model fetch" in done.stdout
    Path("away").rename(hub.folder / "yolox")
    assert install_service("--yes")[1] == [FACE.file_name, PERSON.file_name] and "/yunet" not in hub.asked


@pytest.fixture
def terminal(monkeypatch):
    """A pseudo-terminal from which the offer reads. Call it with what the user types."""
    master, slave = os.openpty()
    monkeypatch.setattr(offer, "_STDIN", slave)
    monkeypatch.setattr(offer, "_STDERR", slave)
    with os.fdopen(slave) as keyboard, os.fdopen(master, "wb", buffering=0) as user:
        monkeypatch.setattr(sys, "stdin", keyboard)
        yield user.write


@pytest.mark.parametrize(
    ("typed", "names"), [(b"\n", ["yunet", "yolox"]), (b"n\n", []), (b"\x04", [])], ids=["yes", "no", "eof"]
)
def test_the_offer_is_made_once_and_not_on_standard_output(terminal, capsys, typed, names):
    terminal(typed + b"y\n")
    for _ in range(2):
        offer.offer_models(DetectionSettings(), TrackingSettings())
    out, err = capsys.readouterr()
    assert installed() == names and not out and err.count("[Y/n]") == 1


def test_only_what_the_settings_would_use_is_offered(terminal, capsys):
    offer.offer_models(DetectionSettings(detector="cascade"), TrackingSettings(subjects="faces"))
    assert not capsys.readouterr().err
    terminal(b"y\n")
    offer.offer_models(DetectionSettings(person_model="large.onnx"), TrackingSettings())
    assert installed() == ["yunet"]


@pytest.fixture
def run(command, monkeypatch):
    """`foveate run`, up to the start of the supervisor."""
    monkeypatch.setattr("foveate.daemon.supervisor.run", lambda *_, **__: None)
    return partial(command, "run", "--source", write_clip(Path("clip.mp4"), 2))


def test_run_offers_only_at_a_terminal_and_never_as_a_service(run, hub, request, monkeypatch):
    assert run().returncode == 0
    request.getfixturevalue("terminal")(b"y\n")
    with monkeypatch.context() as service:
        service.setenv("NOTIFY_SOCKET", "none")
        service.setattr("foveate.daemon.logs.logging_to", nullcontext)
        assert run().returncode == 0 and not hub.asked
    assert run().returncode == 0 and installed() == ["yunet", "yolox"]


def test_track_uses_at_once_what_it_was_allowed_to_fetch(command, terminal):
    terminal(b"yes\n")
    done = command("track", write_clip(Path("clip.mp4"), 2))
    assert "Detecting people with yolox_nano.onnx. Detecting faces with YuNet.\n" in done.stderr
    assert done.stdout.startswith("frame,")


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_track_refuses_a_damaged_model_with_status_2(command, model):
    command("model", "fetch")
    model.path.write_text("<html>")
    done = command("track", write_clip(Path("clip.mp4"), 2))
    assert done.returncode == 2 and str(model.path) in done.stderr and "foveate model fetch" in done.stderr


def test_offline_nothing_is_downloaded_or_offered(command, install_service, run, terminal, hub, monkeypatch):
    monkeypatch.setenv("FOVEATE_OFFLINE", "1")
    terminal(b"y\n")
    for origin in (), ("--from", hub.url + "yunet"):
        done = command("model", "fetch", *origin)
        assert done.returncode == 1 and "FOVEATE_OFFLINE" in done.stderr
    for done in command(*INIT), install_service("--yes")[0]:
        assert done.returncode == 0 and "FOVEATE_OFFLINE" in done.stdout
    assert "[Y/n]" not in run().stderr and not hub.asked and not installed()
    assert command("model", "fetch", "--from", hub.folder / "yunet").returncode == 0


def test_the_doctor_says_what_is_missed_and_names_a_foreign_model(command, hub):
    def finding():
        Path("foveate.toml").write_text("cameras.main.source = 'none.mp4'")
        checks = json.loads(command("doctor", "--json").stdout)["checks"]
        return next(f"{check['state']}: {check['message']}" for check in checks if check["check"] == "model")

    command("model", "fetch", "--from", hub.folder / "yunet")
    assert finding().startswith("warning: Detecting faces with YuNet. Without the model YOLOX-nano, people")
    PERSON.path.write_bytes(FACE.path.read_bytes())
    assert finding().startswith(f"failed: {PERSON.path} is not a usable person model")
    command("model", "fetch")
    assert finding().startswith("ok")
