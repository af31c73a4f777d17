"""One daemon on a network camera behind a real RTSP server, and on two that never let it in."""

import json
import time
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import quote
from urllib.request import urlopen

import pytest
from mcap.stream_reader import StreamReader

from foveate import paths
from foveate.bus.messages import Event, FrameNotice, Pose, Tracks
from foveate.sim.live import Setup, VirtualCamera
from support.daemon import Daemon, foveate, fresh_places
from support.streams import PASSWORD, RTSP_PASSWORD, USER, Relay, Restreamer, RtspServer, free_port, serving
from support.turning import wait_for_stop
from support.waiting import wait_for


def from_capture(event, camera="main"):
    return lambda message: (message.event, message.worker) == (event, f"capture/{camera}")


def demand_a_login(peer, _):
    while peer.recv(4096):
        peer.sendall(b'HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm="cam"\r\n\r\n')


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The server starts after the daemon."""
    folder = tmp_path_factory.mktemp("streams")
    server, config = RtspServer(folder), folder / "foveate.toml"
    relay = Relay(server.port)
    with ExitStack() as stack:
        stack.enter_context(fresh_places())
        camera = stack.enter_context(VirtualCamera(Setup(scenario="walk")))
        port, strict_port = (stack.enter_context(serving(handle)) for handle in (relay, demand_a_login))
        (folder / "secret").write_text(f"{RTSP_PASSWORD}\r\n")
        config.write_text(
            f"""
            [cameras.main]
            source = "rtsp://127.0.0.1:{port}/locked"
            ptz = "{camera.ptz}"
            username = "{USER}"
            password_file = "secret"
            [cameras.off]
            source = "rtsp://{USER}:{quote(PASSWORD, safe="")}@127.0.0.1:{free_port()}/cam"
            [cameras.strict]
            source = "http://127.0.0.1:{strict_port}/video"
            username = "{USER}"
            password = "{PASSWORD}"
            """
        )
        daemon = stack.enter_context(Daemon("run", config, "--console-port", 0))
        daemon.running("tracking/main")
        wait_for(lambda: daemon.workers()["capture/main"]["fault"], "the first try to fail")
        stack.enter_context(server)
        sender = stack.enter_context(Restreamer(server.url("locked"), camera))
        daemon.wait(Tracks, lambda message: message.target is not None)
        yield SimpleNamespace(daemon=daemon, camera=camera, relay=relay, sender=sender, config=config)


def test_when_the_server_falls_silent_the_head_stops_and_video_returns_by_itself(site):
    daemon = site.daemon
    turning = daemon.next(Pose, lambda pose: pose.mode == "pursuit" and abs(pose.pan_dps) > 2, 150)
    site.relay.open.clear()
    before, connections = len(daemon.messages), site.relay.connections
    wait_for_stop(site.camera, turning.t_ns)
    daemon.wait(Event, from_capture("fault"), before)
    wait_for(lambda: site.relay.connections > connections, "a new connection")
    assert not site.camera.status().moving
    opened_ns, before = time.monotonic_ns(), len(daemon.messages)
    site.relay.open.set()
    assert daemon.wait(FrameNotice, since=before).t_ns > opened_ns
    daemon.wait(Tracks, since=before)


def test_the_size_changes_in_mid_run_and_faces_are_tracked_in_the_new_one(site):
    daemon = site.daemon
    old, workers = daemon.next(FrameNotice), daemon.workers()
    site.sender.size = (800, 450)
    assert daemon.next(FrameNotice, lambda notice: notice.width == 800).generation > old.generation
    daemon.next(Tracks, lambda message: (message.width, message.height) == (800, 450) and message.tracks, 150)
    assert all(
        daemon.workers()[name]["pid"] == workers[name]["pid"] for name in ("capture/main", "tracking/main")
    )


def test_doctor_asks_the_daemon_and_leaves_its_port_and_stream_alone(site):
    def undisturbed():
        """On a busy machine the daemon may reconnect by itself, or be without video for a moment."""
        connections = site.relay.connections
        done = foveate("doctor", site.config, "--json")
        return site.relay.connections == connections and done

    before = len(site.daemon.messages)
    done = wait_for(undisturbed, "a check that makes no connection")
    found = {(check["camera"], check["check"]): check for check in json.loads(done.stdout)["checks"]}
    assert "running daemon" in found["main", "head"]["message"] and found["main", "head"]["state"] != "failed"
    assert "was refused" in found["off", "source"]["message"]
    assert "refused the login" in found["strict", "source"]["message"]
    assert not site.daemon.seen(Event, lambda event: "in use" in event.reason, before)
    assert not leaks(done.stdout + done.stderr)


def leaks(text):
    """The words of the password. Each is too long to turn up by chance in the bytes of a recording."""
    return [part for part in ("Quartz", "Walnut", "Juniper", "Velvet") if part in text]


def test_the_password_is_nowhere_and_cameras_that_stay_away_do_not_flood_the_log(site):
    daemon = site.daemon
    wait_for(lambda: all(daemon.workers()[f"capture/{name}"]["fault"] for name in ("off", "strict")))
    console = wait_for(lambda: daemon.status()["console"], "the console")
    shown = {
        "status": foveate("status").stdout + foveate("status", "--json").stdout,
        "processes": str([(p.cmdline(), p.environ()) for p in daemon.descendants()]),
        "console": "".join(urlopen(console + page).read().decode() for page in ("api/status", "metrics")),
    }
    assert daemon.interrupt() == 0
    files = list((paths.state_dir() / "recordings").glob("*.mcap"))
    shown |= {
        "log": daemon.output,
        "messages": str(daemon.messages),
        "recording": "".join(map(unpacked, files)),
    }
    assert {place: leaks(text) for place, text in shown.items()} == {place: [] for place in shown}
    assert all(f"{USER}:***@" in shown[place] for place in ("status", "log", "messages", "recording"))
    assert daemon.output.count("off: fault") == daemon.output.count("strict: fault") == 1


def unpacked(path):
    """Every record of an MCAP file, with its chunks decompressed."""
    with path.open("rb") as file:
        return str(list(StreamReader(file).records))
