"""One connection of the push against mediamtx: logins, TLS, a server that freezes, and a new size."""

import shutil
import subprocess
from contextlib import closing

import numpy as np
import psutil
import pytest

from foveate.program import connection
from foveate.program.connection import PushConnection, PushError, PushLoginError
from foveate.program.settings import ProgramSettings
from foveate.tools.setup.checks.program import check_program
from foveate.video.frame import Frame
from support.needs import need
from support.program import FRAME, StreamingServer, push
from support.streams import free_port

PROTOCOLS = pytest.mark.parametrize("scheme", ["rtsp", "rtmp"])


@pytest.fixture(autouse=True)
def _long_timeout(monkeypatch):
    """mediamtx waits for seconds before it refuses a login, and on a busy box for longer."""
    monkeypatch.setattr(connection, "TIMEOUT_S", 60)
    monkeypatch.setattr("foveate.tools.setup.checks.program._CONNECT_S", 60)


@PROTOCOLS
def test_a_server_that_stops_reading_is_given_up(tmp_path, scheme, monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT_S", 1)
    noise = np.random.default_rng(0).integers(0, 256, (2, 180, 320, 3), np.uint8)

    def frames():
        psutil.Process(server._process.pid).suspend()
        yield from (Frame.from_bgr(noise[number % 2]) for number in range(500))

    with StreamingServer(tmp_path) as server, pytest.raises(PushError, match="stopped reading"):
        push(server.url("live/a", scheme), frames(), bit_rate_kbps=100_000)


def test_a_login_is_sent_and_a_wrong_one_is_named(tmp_path):
    users = [{"user": "me", "pass": "open@sesame", "permissions": [{"action": "publish"}]}]
    with StreamingServer(tmp_path, authInternalUsers=users) as server:
        push(server.url("a").replace("//", "//me:open%40sesame@"))
        push(server.url("live/b?user=me&pass=open@sesame", "rtmp").replace("@", "%40"))
        with pytest.raises(PushLoginError):
            push(server.url("a").replace("//", "//me:wrong@"))


def test_over_tls_the_certificate_is_checked(tmp_path):
    certificate, key = tmp_path / "server.pem", tmp_path / "key.pem"
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    openssl = need(shutil.which("openssl"), "needs the openssl program")
    subprocess.run([openssl, *make.split(), "-keyout", key, "-out", certificate], check=True)
    ports = {"rtsps": free_port(), "rtmps": free_port()}
    settings = {"rtspEncryption": "optional", "rtmpEncryption": "optional"}
    for scheme, port in ports.items():
        settings[f"{scheme}Address"] = f"127.0.0.1:{port}"
        settings |= {f"{scheme[:4]}ServerCert": str(certificate), f"{scheme[:4]}ServerKey": str(key)}
    with StreamingServer(tmp_path, **settings):
        for scheme, port in ports.items():
            url = f"{scheme}://localhost:{port}/live/{scheme}"
            push(url, ca_file=str(certificate))
            push(url + "2", verify_tls=False)
            with pytest.raises(PushError, match="ca_file"):
                push(url + "3")
            trusts = {"ca_file": str(certificate)}, {"verify_tls": False}, {}
            found = [next(check_program(ProgramSettings(url=url, **trust))) for trust in trusts]
            assert [each.state for each in found] == ["ok", "ok", "warning"] and "ca_file" in found[2].message


def test_the_stream_keeps_its_size_and_shape_when_the_sources_change(tmp_path):
    upright = np.zeros((640, 360, 3), np.uint8)
    upright[200:440] = 255
    with StreamingServer(tmp_path) as server:
        settings = ProgramSettings(url=server.url("a"))
        with closing(PushConnection(settings, FRAME, FRAME.size, 30)) as pushed:
            pushed.send(pushed.picture(FRAME), 0)
            pushed.send(picture := pushed.picture(Frame.from_bgr(upright)), 1 / 30)
    image = picture.to_ndarray(format="bgr24")
    assert image.shape == (180, 320, 3) and image.min() > 245
