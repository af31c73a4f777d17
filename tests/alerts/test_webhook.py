# ruff: noqa: F811

import base64
import json
import ssl
import subprocess

import pytest

from foveate.alerts.settings import AlertSettings
from foveate.alerts.webhook import DeliveryError, post
from foveate.config import load
from foveate.daemon.process_table import specs
from foveate.errors import UsageError
from foveate.tools.setup.checks.alerts import check_alerts
from foveate.tools.setup.checks.permissions import check_secrecy
from support.commands import command  # noqa: F401
from support.streams import serving
from support.webhooks import receiving

CAMERA = "[cameras.alerts]\nsource = 'talk.mp4'\n"


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


@pytest.fixture
def config(tmp_path):
    def config(text):
        (tmp_path / "foveate.toml").write_text(f"{CAMERA}[alerts.a]\n{text}")
        return tmp_path / "foveate.toml"

    return config


def failure(url, timeout_s=60, **settings):
    with pytest.raises(DeliveryError) as raised:
        post(AlertSettings(url=f"{url}/S3CRET?k=S3CRET", token="S3CRET", **settings), "id", b"{}", timeout_s)
    assert "S3CRET" not in str(raised.value)
    return raised.value


def test_the_address_login_and_token_arrive_as_given(receiver):
    url = receiver.url.replace("//", "//me:p%40ss@")
    post(AlertSettings(url=f"{url}/tür 1/%2F?a=b#c", token="T", token_header="X-Key"), "id", b"{}")
    post(AlertSettings(url=f"{receiver.url}?a=b", token="T"), "id", b"{}")
    first, second = receiver.posts
    assert (first.path, second.path) == ("/t%C3%BCr%201/%2F?a=b", "/?a=b")
    assert first.headers["Authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    assert (first.headers["X-Key"], second.headers["Authorization"]) == ("T", "Bearer T")


@pytest.mark.parametrize(
    ("status", "permanent"), [(307, True), (401, True), (404, True), (408, False), (429, False), (503, False)]
)
def test_a_refusal_is_told_from_a_passing_failure_and_no_redirect_is_followed(receiver, status, permanent):
    receiver.status, receiver.headers = status, {"Location": f"{receiver.url}/S3CRET", "Retry-After": "7"}
    error = failure(receiver.url)
    assert (error.permanent, error.retry_after_s, len(receiver.posts)) == (permanent, 7, 1)


def test_an_answer_that_trickles_is_cut_off():
    def trickle(peer, ended):
        peer.sendall(b"HTTP/1.1 200 OK\r\nX: ")
        while not ended.wait(0.01):
            peer.sendall(b"x")

    with serving(trickle) as port:
        assert "does not answer" in str(failure(f"http://127.0.0.1:{port}", 0.3))


def test_what_is_no_http_is_not_repeated():
    with serving(lambda peer, _: peer.sendall(peer.recv(4096))) as port:
        assert not failure(f"http://127.0.0.1:{port}").permanent


def test_tls_is_verified(tmp_path):
    certify = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key "
        "-out certificate -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(certify.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    with receiving(lambda peer: context.wrap_socket(peer, server_side=True)) as receiver:
        url = receiver.url.replace("http", "https")
        assert "not trusted" in str(failure(url)) and not receiver.posts
        assert post(AlertSettings(url=url, ca_file=str(tmp_path / "certificate")), "id", b"{}") == 200
        for name in "missing", "key":
            with pytest.raises(DeliveryError, match="cannot read a certificate from `ca_file`"):
                post(AlertSettings(url=url, ca_file=str(tmp_path / name)), "id", b"{}")


@pytest.mark.parametrize(
    ("text", "setting"),
    [
        ("", "url"),
        ("url = '127.0.0.1/S3CRET'", "url"),
        ("url = 'http://me:S3/CRET@127.0.0.1/'", "url"),
        ('url = "http://127.0.0.1/S3CRET\\nX: y"', "url"),
        ("url_file = 'http://127.0.0.1/S3CRET'", "url_file"),
        ("url = 'http://127.0.0.1'\ntoken = \"S3CRET\\nX: y\"", "token"),
        ("url = 'http://127.0.0.1'\ntoken_header = 'X-Key: S3CRET'", "token_header"),
        ("url = 'http://me:S3CRET@127.0.0.1'\ntoken = 'S3CRET'", "token"),
        ("url = 'http://127.0.0.1'\nconsole_url = 'http://me:S3CRET@127.0.0.1'", "console_url"),
        ("url = 'http://127.0.0.1'\ncameras = ['yard']", "cameras"),
        ("url = 'http://127.0.0.1'\nhours = '9-5'", "hours"),
    ],
)
def test_a_wrong_setting_is_named_without_its_secret(config, text, setting):
    with pytest.raises(UsageError) as raised:
        load(config(text))
    assert (
        setting in str(raised.value).partition("toml:")[2]
        and "S3" not in str(raised.value).partition("toml:")[2]
    )


def test_secrets_come_from_files_and_credentials_and_are_never_public(config, tmp_path, monkeypatch):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    (tmp_path / "passwords_url").write_bytes(b"\xef\xbb\xbfhttps://127.0.0.1/live/1 \r\n")
    (tmp_path / "token").write_text("S3CRET\n")
    text = "url_file = 'passwords/url'\ntoken_file = 'token'\ntoken_header = 'X'\nusername = 'S3CRET'"
    loaded = load(config(text))
    assert (loaded.alerts["a"].address.tail.reveal(), loaded.alerts["a"].token) == ("/live/1", "S3CRET")
    public = json.dumps(loaded.public()) + repr(loaded)
    assert "S3CRET" not in public and "live/1" not in public and "https://127.0.0.1/***" in public


@pytest.mark.parametrize(("tail", "warnings"), [("/", 0), ("/S3CRET", 1)])
def test_doctor_warns_of_a_secret_that_anyone_may_read(config, tail, warnings):
    (path := config(f"url = 'http://127.0.0.1{tail}'")).chmod(0o644)
    assert len(list(check_secrecy(path, load(path)))) == warnings


def test_a_camera_may_be_called_alerts(config):
    names = specs(load(config("url = 'http://127.0.0.1'"))).keys()
    assert {"alerts.webhooks", "capture/alerts"} <= names and "alerts" not in names


def test_the_command_sends_a_test_alert_and_doctor_sends_none(receiver, config, command):
    path = config(f"url = '{receiver.url}/S3CRET'\nhours = 'never'\nzones = ['gate']")
    findings = list(check_alerts(load(path)))
    assert [finding.state for finding in findings] == ["failed", "ok"] and not receiver.posts
    taken = command("alert", "test", "--config", path)
    (posted,) = receiver.posts
    assert (taken.returncode, posted.alert["event"], posted.alert["camera"]) == (0, "test", "alerts")
    assert posted.headers["Idempotency-Key"] == posted.alert["id"]
    receiver.status = 403
    refused = command("alert", "test", "a", "--config", path)
    assert refused.returncode == 1 and "403 Forbidden" in refused.stderr
    assert "S3CRET" not in taken.stdout + refused.stderr + str(findings)
    assert command("alert", "test", "b", "--config", path).returncode == 2
