"""`doctor --report`: what the file holds, what it never holds, and its replay against the drivers."""

import base64
import re
from pathlib import Path

import pytest

from foveate.ptz.link import LinkError, Reading
from foveate.ptz.motion import TurnTo
from foveate.sim.servers.http_server import Login
from foveate.tools.setup.report import read_report
from support.head_reports import replay
from support.streams import serving

pytestmark = pytest.mark.usefixtures("unpaced_panasonic")

REPORT, PASSWORD = Path("report.json"), "hunter2 secret"
STORED = Path(__file__).parents[2] / "stored" / "doctor-report-1.json"


def with_login(url):
    return url.replace("://", f"://admin:{PASSWORD}@")


@pytest.mark.parametrize("kind", ["visca", "visca+udp", "pelco-d+tcp", "panasonic", "canon", "onvif"])
def test_a_report_replays_to_the_same_requests_and_position(doctor, served, kind, monkeypatch):
    monkeypatch.setattr(
        "foveate.ptz.drivers.pelco.driver.TIMEOUT_NS", 10**10
    )  # Or a late head counts as mute.
    with served(kind) as server:
        server.camera.head.apply(TurnTo(20, 10), 0)
        assert doctor("--ptz", server.url, "--report", REPORT)[0] == 0
    report = read_report(REPORT)
    reports, again = replay(report.links[0])
    assert report.version == 1 and "head" in [check["check"] for check in report.checks]
    assert again == report.links[0] and any(poll.received and poll.words for poll in again.polls)
    reading = next(each for each in reports if isinstance(each, Reading))
    assert reading.pose[:2] == pytest.approx((20, 10), abs=0.2)


def test_a_report_keeps_bytes_that_are_no_message(doctor):
    with serving(lambda peer, _: peer.recv(99) and peer.sendall(b"login: ")) as port:
        doctor("--ptz", f"visca+tcp://127.0.0.1:{port}", "--report", REPORT)
    first = read_report(REPORT).links[0]
    assert b"login: ".hex(" ") in [data for poll in first.polls for data in poll.received]
    assert any(isinstance(each, LinkError) and each.down for each in replay(first)[0])


@pytest.mark.parametrize(("kind", "digest"), [("panasonic", False), ("canon", True), ("onvif", False)])
def test_a_report_holds_no_form_of_a_login_that_worked(doctor, served, kind, digest):
    with served(kind) as server:
        server.login = Login("admin", PASSWORD, digest)
        assert doctor("--ptz", with_login(server.url), "--report", REPORT)[0] == 0
    assert_no_secret(REPORT.read_text())


@pytest.mark.parametrize("challenge", ["Basic realm=a", 'Digest realm="a", nonce="n"'])
def test_a_server_that_echoes_the_login_does_not_get_it_into_the_report(doctor, challenge):
    def echo(peer, _):
        login = re.search(rb"Authorization: .*", peer.recv(4096))
        head = b"200 OK" if login else f"401 No\r\nWWW-Authenticate: {challenge}".encode()
        peer.sendall(b"HTTP/1.0 %b\r\n\r\n%b" % (head, login[0] + PASSWORD.encode() if login else b""))

    with serving(echo) as port:
        doctor("--ptz", with_login(f"panasonic://127.0.0.1:{port}"), "--report", REPORT)
    assert "Authorization" in REPORT.read_text()
    assert_no_secret(REPORT.read_text())


def test_a_report_holds_no_secret_of_the_config(doctor, usual_ports):
    place = f"127.0.0.1:{usual_ports['visca+tcp'][0]}"
    camera = f"""[cameras.main]
        source = "rtsp://{place}/user=admin_password=hunter2_channel=1"
        ptz = "canon://admin:hunter2@{place}"
        """
    for rest in (
        f'[alerts.door]\nurl = "http://{place}/hook/hunter2"',
        "password = hunter2",
        "pasword = 'hunter2'",
    ):
        Path("foveate.toml").write_text(camera + rest)
        status, found = doctor("--report", REPORT)
        assert status and ("alert door" in found) == ("alerts" in rest)
        assert_no_secret(REPORT.read_text())


def assert_no_secret(text):
    assert "hunter2" not in text and base64.b64encode(f"admin:{PASSWORD}".encode()).decode()[:12] not in text
    assert not re.search("[0-9a-f]{32}|[A-Za-z0-9+/]{27}=", text.replace(str(Path.cwd()), ""))


def test_only_an_earlier_report_is_replaced(command):
    Path("notes.txt").write_text("mine")
    done = command("doctor", "--report", "notes.txt")
    assert done.returncode == 2 and "not an earlier report" in done.stderr
    assert Path("notes.txt").read_text() == "mine"
    assert all(f"Wrote {REPORT}" in command("doctor", "--report", REPORT).stdout for _ in range(2))


def test_a_report_of_the_first_version_opens():
    (link,) = read_report(STORED).links
    assert link.address.startswith("visca+tcp://") and any(poll.received for poll in link.polls)
