"""The port's sockets, on loopback."""

import random
import select
import socket
from contextlib import closing

import pytest

from foveate.config.file import load
from foveate.errors import FoveateError, UsageError
from foveate.ptz.drivers.visca import codec
from foveate.ptz.drivers.visca.ip_framing import COMMAND, CONTROL, CONTROL_REPLY, REPLY, RESET, Datagram
from foveate.visca_port.server import MAX_CONNECTIONS, ViscaServer
from foveate.visca_port.settings import ViscaPortSettings
from support.streams import free_port

HOME, STOP = codec.packet(1, codec.HOME), codec.packet(1, codec.drive(0, 0))


@pytest.fixture
def address():
    return "127.0.0.1", free_port()


@pytest.fixture
def server(address):
    with closing(
        ViscaServer(ViscaPortSettings(listen="{}:{}".format(*address), allow=("10.1.2.0/24",)))
    ) as server:
        yield server


@pytest.fixture
def udp(address):
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(30)
        client.connect(address)
        yield client


def received(server, now_s=0.0):
    """Loopback delivers before `send` returns."""
    commands = []
    while select.select(server.filenos(), [], [], 0.02)[0]:
        commands += server.receive(now_s)
    return commands


def test_udp_answers_in_the_framing_that_was_used(server, udp):
    for sent, expected in [
        (HOME, b"\x90\x41\xff"),
        (Datagram(COMMAND, 7, HOME).encode(), Datagram(REPLY, 7, b"\x90\x41\xff").encode()),
    ]:
        udp.send(sent)
        (command,) = received(server)
        command.reply(0x41)
        assert (command.body, udp.recv(99)) == (codec.HOME, expected)
    udp.send(Datagram(CONTROL, 1, RESET).encode())
    assert not received(server) and udp.recv(99) == Datagram(CONTROL_REPLY, 1, RESET).encode()


def test_copies_and_overtaken_datagrams_are_marked_but_a_constant_number_is_not(server, udp):
    for number, packet in (5, HOME), (5, HOME), (7, STOP), (6, HOME), (7, HOME):
        udp.send(Datagram(COMMAND, number, packet).encode())
    assert [command.late for command in received(server)] == [False, True, False, True, False]
    udp.send(Datagram(COMMAND, 7, HOME).encode())
    assert not received(server, now_s=1.0)[0].late


def test_tcp_takes_packets_in_pieces_and_tells_of_the_end(server, address):
    with socket.create_connection(address) as client:
        client.sendall(HOME + STOP[:4])
        (first,) = received(server)
        client.sendall(STOP[4:])
        (second,) = received(server)
    assert (first.body, second.body) == (codec.HOME, codec.drive(0, 0))
    assert not received(server) and server.closed() == [first.sender]


def test_a_command_in_a_web_request_is_not_taken(server, address):
    with socket.create_connection(address) as client:
        client.sendall(b"POST / HTTP/1.1\r\nHost: x\r\n\r\n\xff" + HOME)
        assert not received(server) and len(server.closed()) == 1


def test_idle_connections_never_shut_a_controller_out(server, address):
    idle = [socket.create_connection(address) for _ in range(MAX_CONNECTIONS + 3)]
    idle[-1].sendall(HOME)
    assert len(received(server)) == 1 and len(server.closed()) == 3
    for client in idle:
        client.close()


def test_garbage_is_counted_and_no_move_comes_of_it(server, udp):
    rng, commands = random.Random(1), []
    for _ in range(30):
        for _ in range(100):
            udp.send(rng.randbytes(rng.choice([0, 1, 5, 9, 17, 200])))
        commands += server.receive(0)
    assert not commands and server.drops["malformed"] == 3000


def test_an_overflow_is_known_until_all_that_came_before_it_has_been_read(server, udp):
    for _ in range(5000):
        udp.send(HOME)
    read = 0
    while commands := list(server.receive(0)):
        read += len(commands)
        assert server.overflowed
    assert read + server.drops["overflow"] == 5000
    udp.send(HOME)
    assert received(server) and not server.overflowed


def test_only_loopback_and_listed_addresses_are_served(server, caplog):
    hosts = ["127.0.0.9", "::1", "10.1.2.3", "::ffff:10.1.2.3", "10.1.3.3", "192.168.1.4"]
    assert [server._admits(host, 0) for host in hosts] == [True] * 4 + [False] * 2
    assert server.drops["unlisted"] == 2 and "10.1.3.3 is ignored" in caplog.text


def test_a_port_that_is_taken_is_named(server, address):
    with pytest.raises(FoveateError, match=f"{address[1]}: Address already in use"):
        ViscaServer(ViscaPortSettings(listen="{}:{}".format(*address)))


OPEN = "visca_port = {listen = '0.0.0.0:52381', allow = ['10.0.0.1']}"


@pytest.mark.parametrize(
    ("camera", "message"),
    [
        ("ptz = 'digital'\nvisca_port.listen = '0.0.0.0:52381'", "list the controllers in `allow`"),
        ("ptz = 'digital'\nvisca_port.listen = '52381'", "an IP address of this machine and a port"),
        ("ptz = 'digital'\nvisca_port.allow = ['joystick.local']", "joystick.local"),
        ("ptz = 'digital'\nvisca_port.allow = ['0.0.0.0/0']", "Give a controller's IP address"),
        (OPEN, "needs a head"),
        (f"ptz = 'visca+udp://10.0.0.2'\n{OPEN}", "may answer to port 52381"),
        (
            f"ptz = 'digital'\n{OPEN}\n[cameras.b]\nsource = 'b.mp4'\nptz = 'digital'\n{OPEN}",
            "different ports",
        ),
    ],
)
def test_unsafe_or_clashing_settings_are_refused(tmp_path, camera, message):
    (path := tmp_path / "foveate.toml").write_text(f"[cameras.a]\nsource = 'a.mp4'\n{camera}\n")
    with pytest.raises(UsageError, match=message):
        load(path)
