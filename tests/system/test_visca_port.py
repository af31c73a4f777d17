"""The `visca-over-ip` client against the real daemon's ports."""

import os
import random
import signal
import socket
import time
from contextlib import suppress

import pytest

from foveate.bus.messages import Command, Event, Pose, Wire
from foveate.ptz.drivers.visca import codec
from support.peers import peer, visca_over_ip_client
from support.turning import wait_for_stop
from support.visca_ports import HOST, daemon_with_visca_ports
from support.waiting import wait_for

FOLLOWING = ("rest", "pursuit", "saccade")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    peer("visca_over_ip")
    with daemon_with_visca_ports(tmp_path_factory.mktemp("ports")) as site:
        yield site


@pytest.fixture
def client(site, request):
    client = visca_over_ip_client(site[2][request.param])
    yield client
    client.close_connection()


def on(camera):
    return pytest.mark.parametrize("client", [camera], indirect=True)


def event(daemon, name, since):
    return daemon.wait(Event, lambda event: (event.sender, event.event) == ("stage", name), since)


@on("stage")
def test_it_takes_a_serial_head_from_following_which_then_resumes(site, client):
    daemon, camera, _ = site
    daemon.wait(Pose, lambda pose: pose.sender == "stage" and pose.mode in FOLLOWING)
    since, before = len(daemon.messages), camera.status().pan_deg
    client.pantilt(3, 0)
    event(daemon, "manual", since)
    wait_for(lambda: camera.status().pan_deg > before + 1, "the head to turn right")
    client.pantilt(0, 0)
    event(daemon, "resumed", since)
    daemon.next(Pose, lambda pose: pose.sender == "stage" and pose.mode in FOLLOWING)


@on("stage")
def test_other_commands_pass_through_with_their_replies(site, client):
    daemon, *_ = site
    client.set_focus_mode("manual")
    daemon.wait(Wire, lambda wire: wire.data == bytes.fromhex("81 01 04 38 03 FF"))
    assert wait_for(lambda: answer_to(client, "04 48")) == bytes.fromhex("50 01 02 03 04")


def answer_to(client, inquiry):
    """On a busy machine an answer can miss the client's own deadline."""
    errors = peer("visca_over_ip").exceptions
    with suppress(errors.NoQueryResponse, errors.ViscaException):
        return client._send_command(inquiry, query=True)


@on("crop")
def test_it_steers_the_digital_crop(site, client):
    daemon, *_ = site
    client.pantilt(24, 20, 144, 0)
    client.zoom_to(0.5)
    daemon.next(Pose, lambda pose: pose.crop and abs(pose.crop.w - 0.5) < 0.01 and pose.crop.x > 0.39)
    position = b"\x50" + codec.position_nibbles(codec.PanTiltPosition(144, 0))
    wait_for(lambda: answer_to(client, "06 12") == position, "the position")
    client.pantilt(-20, 0)
    daemon.next(Pose, lambda pose: pose.crop and pose.crop.x < 0.2)
    client.pantilt(0, 0)


def test_garbage_moves_nothing_and_a_drive_ends_with_its_connection_or_its_worker(site):
    daemon, camera, ports = site
    address, rng = (HOST, ports["stage"]), random.Random(0)
    with socket.create_connection(address) as joystick, socket.socket(type=socket.SOCK_DGRAM) as noise:
        since = len(daemon.messages)
        joystick.sendall(codec.packet(1, codec.PTZOPTICS_TRACKING_OFF))
        event(daemon, "paused", since)
        since = len(daemon.messages)
        for _ in range(20_000):
            noise.sendto(rng.randbytes(rng.randint(1, 24)), address)
        wait_for(lambda: (daemon.running("visca_port/stage")["drops"] or {}).get("malformed"), "the count")
        commands = daemon.seen(Command, lambda command: command.sender == "stage", since)
        assert {command.motion["kind"] for command in commands} <= {"stop"}
        since_ns = drive(joystick, camera)
    wait_for_stop(camera, since_ns)
    with socket.create_connection(address) as joystick:
        pid = daemon.running("visca_port/stage")["pid"]
        since_ns = drive(joystick, camera)
        os.kill(pid, signal.SIGKILL)
        wait_for_stop(camera, since_ns)
    wait_for(lambda: daemon.running("visca_port/stage")["pid"] != pid, "the new worker")


def drive(joystick, camera):
    def turns():
        joystick.sendall(codec.packet(1, codec.drive(-2, 0)))
        return camera.status().moving

    wait_for(lambda: not camera.status().moving, "the head to rest")
    wait_for(turns, "the head to turn")
    return time.monotonic_ns()
