"""More connections than the daemon has descriptors."""

import os
import resource
import signal
import socket
import urllib.request
from contextlib import ExitStack, closing, suppress
from urllib.parse import urlsplit

import pytest

from foveate.bus.messages import Pose
from foveate.bus.sockets import Subscriber
from foveate.sim.servers.serving import serve
from support.daemon import FOVEATE, Daemon, foveate
from support.waiting import wait_for

DESCRIPTORS, FLOOD = 1024, 1100


@pytest.fixture
def many_descriptors():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def flood(stack, address):
    """Connect, wait until some are refused, and keep open the rest."""
    peers = []
    for _ in range(FLOOD):
        peer = stack.enter_context(
            socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
        )
        peer.connect(address)
        peer.setblocking(False)
        peers.append(peer)

    def all_but_a_few_refused():
        for peer in peers.copy():
            with suppress(BlockingIOError):
                if not peer.recv(100):
                    peer.close()
                    peers.remove(peer)
        return len(peers) < DESCRIPTORS / 4

    wait_for(all_but_a_few_refused, "refusals", 20)
    assert peers


def test_excess_connections_are_refused_while_steering_goes_on(runtime, tmp_path, many_descriptors):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        bridge = spare.getsockname()
    with serve("visca+tcp") as head, socket.socket() as no_video:
        no_video.bind(("127.0.0.1", 0))
        (config := tmp_path / "foveate.toml").write_text(
            f'[cameras.main]\nsource = "rtsp://127.0.0.1:{no_video.getsockname()[1]}/"\nptz = "{head.url}"\n'
            f'[publish]\nlisten = "127.0.0.1:{bridge[1]}"\n'
        )
        limited = ("prlimit", f"--nofile={DESCRIPTORS}", *FOVEATE)
        with Daemon("run", config, "--console-port", 0, command=limited) as daemon:
            daemon.wait(Pose)
            pids = {name: daemon.running(name)["pid"] for name in ("control/main", "console", "relay")}
            url = wait_for(lambda: daemon.status()["console"], "the console's address")
            with ExitStack() as stack:
                flood(stack, str(runtime / "bus.sock"))
                os.kill(pids.pop("control/main"), signal.SIGKILL)
                wait_for(lambda: daemon.running("control/main")["restarts"], "a restart")
                for address in (bridge, ("127.0.0.1", urlsplit(url).port), str(runtime / "control.sock")):
                    flood(stack, address)
                assert foveate("ptz", "goto", "--pan", 10).returncode == 0
                daemon.next(Pose, lambda pose: pose.pan > 9)
                assert foveate("bus", "echo", "pose", "-n", 1).stdout
            with closing(Subscriber(runtime)) as late:
                wait_for(lambda: late.messages(0.1), "room for a subscriber")
            with urllib.request.urlopen(url) as page:
                assert page.status == 200
            assert {name: daemon.workers()[name]["pid"] for name in pids} == pids
            assert "bus.sock has 127 connections, and refuses more" in daemon.output
            assert daemon.interrupt() == 0 and not list(runtime.glob("*.sock"))
