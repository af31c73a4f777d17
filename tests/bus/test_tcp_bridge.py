import socket
import stat
import subprocess
import sys
import tomllib
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import zmq
from zmq.auth import load_certificate

from foveate.bus.broker import Broker
from foveate.bus.messages import Tracks, Wire
from foveate.bus.sockets import Publisher, open_socket
from foveate.bus.tcp_bridge import TcpBridge
from foveate.bus.tcp_bridge_settings import PublishSettings
from foveate.errors import FoveateError
from foveate.tools.bus import keys
from support.waiting import wait_for


@pytest.fixture
def listen():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def relaying(runtime, stack):
    """Starts a relay, and gives a function that sends a round of messages through it."""

    def start(settings):
        stack.enter_context(closing(Broker(runtime)))
        publisher = stack.enter_context(closing(Publisher(runtime)))
        relay = stack.enter_context(closing(TcpBridge(runtime, settings)))

        def turn():
            publisher.publish("main", Wire(direction="tx", data=b"", protocol="visca"))
            publisher.publish("main", Tracks(frame=0, ready_ns=0, width=1, height=1, target=None, tracks=[]))
            relay.forward(0.05)

        return turn

    return start


def subscriber(stack, listen, server_key=None):
    peer = stack.enter_context(open_socket(zmq.SUB))
    if server_key:
        peer.curve_serverkey, (peer.curve_publickey, peer.curve_secretkey) = server_key, zmq.curve_keypair()
    peer.subscribe("")
    peer.connect(f"tcp://{listen}")
    return peer


@pytest.mark.parametrize("listen", ["0.0.0.0:5570", "*:5570", "[::]:5570", "192.0.2.7:5570"])
def test_beyond_loopback_the_settings_demand_keys(listen):
    with pytest.raises(ValueError, match="foveate bus keys"):
        PublishSettings(listen=listen)


def test_on_loopback_the_chosen_topics_are_published_in_the_clear(relaying, stack, listen):
    turn, peer = relaying(PublishSettings(listen=listen)), subscriber(stack, listen)
    for _ in range(3):
        wait_for(lambda: turn() or peer.poll(0))
        assert peer.recv_multipart()[0] == b"track/main/"


def test_with_keys_only_a_listed_subscriber_hears_anything(relaying, stack, listen, tmp_path):
    table = tomllib.loads(keys.make(tmp_path, ["desk"]))["publish"]
    turn = relaying(PublishSettings(**table | {"listen": listen}))
    strangers = [
        subscriber(stack, listen, key) for key in (None, load_certificate(tmp_path / "daemon.key")[0])
    ]
    example, heard = Path(__file__).parents[2] / "examples/remote_subscriber.py", tmp_path / "heard"
    command = [sys.executable, example, f"tcp://{listen}", "daemon.key", "desk.key_secret"]
    guest = stack.enter_context(
        subprocess.Popen(command, cwd=tmp_path, stdout=stack.enter_context(heard.open("w")))
    )
    stack.callback(guest.kill)
    wait_for(lambda: turn() or heard.read_text().count("track/main/") >= 10)
    assert not any(peer.poll(0) for peer in strangers)


def test_keys_are_private_and_kept_when_a_subscriber_is_added(tmp_path):
    first = tomllib.loads(keys.make(tmp_path, ["a"]))["publish"]["subscribers"]
    secret = (tmp_path / "daemon.key_secret").read_text()
    assert tomllib.loads(keys.make(tmp_path, ["a", "b"]))["publish"]["subscribers"][:1] == first
    assert (tmp_path / "daemon.key_secret").read_text() == secret
    assert stat.S_IMODE((tmp_path / "b.key_secret").stat().st_mode) == 0o600


def test_a_busy_port_and_a_public_key_in_place_of_the_secret_are_named(runtime, listen, tmp_path):
    runtime.mkdir()
    with (
        closing(TcpBridge(runtime, PublishSettings(listen=listen))),
        pytest.raises(FoveateError, match="in use"),
    ):
        TcpBridge(runtime, PublishSettings(listen=listen))
    table = tomllib.loads(keys.make(tmp_path, ["a"]))["publish"]
    with pytest.raises(FoveateError, match="key_secret"):
        TcpBridge(
            runtime, PublishSettings(**table | {"listen": listen, "secret_key_file": str(tmp_path / "a.key")})
        )
