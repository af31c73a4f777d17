"""A controller's commands, through the control loop and a driver to a virtual head, in virtual time."""

import random

import pytest

from foveate.bus import requests
from foveate.bus.messages import Command
from foveate.bus.requests import Answer
from foveate.errors import FoveateError
from foveate.ptz.drivers.visca import codec
from foveate.visca_port.interpreter import MAX_TASKS, ViscaInterpreter
from foveate.visca_port.server import PortCommand
from foveate.visca_port.tasks import TaskRunner
from support.virtual_control import VirtualControl

RIGHT, STOP, TELE, ZOOM_STOP = codec.drive(6, 0), codec.drive(0, 0), codec.zoom(1, 2), codec.zoom(0)
ACK, DONE, CANCELLED, NOT_NOW = "9041ff", "9051ff", "906104ff", "906141ff"


class Port:
    def __init__(self, kind="visca", **settings):
        self.control = VirtualControl(kind, **settings)
        self.requests, self._positions = [], {}
        self.tasks = TaskRunner(self._send)
        self.interpreter = ViscaInterpreter(self.tasks, 4, passes_through=False)
        self.run(3)

    def _send(self, request):
        self.requests.append(request)
        if not isinstance(request, requests.Position):
            return self.control.submit(request)
        try:
            answer = Answer(True, self.control.controller.position(self.control.now_ns))
        except FoveateError as error:
            answer = Answer.refusing(error)
        self._positions[tag := object()] = answer
        return tag

    def send(self, body, sender="joystick", late=False, strict=False):
        """The replies, as they come."""
        replies = []
        self.interpreter.handle(
            PortCommand((sender,), 1, body, lambda data: replies.append(data.hex()), late, strict)
        )
        return replies

    def run(self, seconds):
        self.control.run(seconds, self._turn)

    def _turn(self):
        self.tasks.poll(self.control.now_ns / 1e9)
        for tag in list(self._positions):
            self.tasks.on_answer(tag, self._positions.pop(tag))
        for tag in [tag for tag in self.control.answers if tag in self.tasks._asking]:
            error = self.control.answers[tag]
            self.tasks.on_answer(tag, Answer(error is None, error=error))
        self.interpreter.poll()

    def inquire(self, body):
        replies = self.send(body)
        self.run(0.1)
        return codec.parse(bytes.fromhex(*replies))

    @property
    def moving(self):
        return self.control.head.moving(self.control.now_ns)

    @property
    def pose(self):
        return self.control.head.pose(self.control.now_ns)


def go_to(pan_deg, tilt_deg, relative=False):
    position = codec.PanTiltPosition(round(pan_deg * 14.4), round(tilt_deg * 14.4))
    return bytes([1, 6, 2 + relative]) + codec.goto((24, 20), position)[3:]


@pytest.mark.parametrize("kind", ["visca", "pelco-d", "onvif", "panasonic"])
def test_a_drive_lasts_until_its_stop_on_any_head(kind):
    port = Port(kind)
    assert port.send(RIGHT) == [ACK, DONE]
    port.run(3)
    assert port.moving and port.pose.pan_deg > 5
    port.send(STOP)
    port.run(1)
    assert not port.moving
    assert port.inquire(codec.ASK_POSITION).pan == pytest.approx(port.pose.pan_deg * 14.4, abs=8)


def test_zoom_and_turn_are_driven_and_stopped_apart():
    port = Port()
    port.send(RIGHT), port.send(TELE)
    port.run(1)
    port.send(STOP)
    port.run(0.5)
    before = port.pose
    port.run(0.5)
    assert port.pose.pan_deg == before.pan_deg > 1 and port.pose.zoom_position > before.zoom_position
    port.send(ZOOM_STOP)
    port.run(0.5)
    assert not port.moving


@pytest.mark.parametrize("ending", ["timeout", "disconnect", "stop from elsewhere", "death"])
def test_a_drive_whose_stop_never_comes_ends(ending):
    port = Port()
    port.send(RIGHT)
    port.run(2)
    port.interpreter.on_closed(("someone else",))
    port.run(0.5)
    assert port.moving
    if ending == "disconnect":
        port.interpreter.on_closed(("joystick",))
    elif ending == "stop from elsewhere":
        port.control.submit(requests.Stop())
    if ending == "death":
        port.control.run(1.4)
    else:
        port.run(2 if ending == "timeout" else 0.5)
    at_rest = port.pose
    port.run(1)
    assert not port.moving and port.pose == at_rest


@pytest.mark.parametrize("transport", ["udp", "tcp"])
def test_a_flood_that_may_have_cost_a_stop_ends_the_drive(transport):
    port = Port()
    port.send(RIGHT, transport)
    port.run(1)
    port.interpreter.on_overflow()
    port.run(0.5)
    assert port.moving == (transport == "tcp")


def test_following_yields_and_resumes_though_the_joystick_repeats_its_stop():
    port = Port(resume_after_s=2)
    port.control.person = (-10, 0)
    port.run(4)
    port.send(RIGHT)
    port.run(3)
    assert port.control.controller.mode == "manual" and port.pose.pan_deg > -3
    for _ in range(30):
        port.send(STOP), port.send(ZOOM_STOP)
        port.run(0.2)
    assert port.pose.pan_deg == pytest.approx(-10, abs=3)


def test_one_joystick_at_rest_does_not_stop_another():
    port = Port()
    port.send(STOP, "resting")
    port.run(0.2)
    port.send(RIGHT)
    for _ in range(10):
        port.send(STOP, "resting")
        port.run(0.1)
    assert port.moving


@pytest.mark.parametrize(
    ("off", "on"), [("0a115403", "0a115402"), ("017e043a00", "017e043a01"), ("01070103", "01070102")]
)
def test_the_commands_for_a_cameras_tracking_pause_and_resume_ours(off, on):
    port = Port()
    for body, state in (off, "905000ff"), (on, "905001ff"):
        replies = port.send(bytes.fromhex(body))
        port.run(0.5)
        answers = port.send(bytes.fromhex("097e043a"))
        port.run(0.1)
        assert (replies, answers) == ([ACK, DONE], [state])
        assert (port.control.controller.mode == "paused") == (body == off)


def test_a_direction_and_a_zoom_sent_together_both_arrive_and_complete_then():
    port = Port()
    turn, zoom = port.send(go_to(60, 10)), port.send(codec.zoom_to(0x2000))
    port.run(0.4)
    assert turn == zoom == [ACK]
    port.run(6)
    assert turn == zoom == [ACK, DONE]
    assert port.pose[:2] == pytest.approx((60, 10), abs=0.2)
    assert port.inquire(codec.ASK_ZOOM).units == pytest.approx(0x2000, abs=40)


def test_relative_moves_add_up_and_a_copy_counts_once():
    port = Port()
    for late in False, True, False:
        port.send(go_to(5, -2, relative=True), late=late)
        port.run(0.05)
    port.run(3)
    assert port.pose[:2] == pytest.approx((10, -4), abs=0.2)


@pytest.mark.parametrize("body", [STOP, codec.cancel(1)])
@pytest.mark.parametrize("after_s", [0, 0.3])
def test_a_stop_or_a_cancel_ends_a_move_to_a_pose(body, after_s):
    port = Port()
    replies = port.send(go_to(90, 0))
    if after_s:
        port.run(after_s)
    port.send(body)
    port.run(3)
    assert replies == [ACK, CANCELLED] and port.pose.pan_deg < 45 and not port.moving


def test_presets_are_stored_and_recalled():
    port = Port()
    for body in go_to(20, 5), codec.preset(2, store=True), codec.HOME, codec.preset(2, store=False):
        replies = port.send(body)
        port.run(3)
        assert replies == [ACK, DONE]
        assert port.pose[:2] == pytest.approx((0, 0) if body == codec.HOME else (20, 5), abs=0.2)


def test_limits_apply_and_a_refusal_is_an_error_with_its_reason_in_the_log(caplog):
    port = Port(pan_limits=(-10, 10))
    replies = port.send(go_to(50, 0))
    port.run(1)
    assert replies == [ACK, NOT_NOW] and "limit" in caplog.text
    port.send(codec.drive(15, 0))
    port.run(3)
    assert 5 < port.pose.pan_deg < 10.5


def test_over_tcp_no_reply_is_one_that_makes_companion_hang_up(caplog):
    """Its PTZOptics module ends its connection at an error after an ACK, or "not now" for an inquiry."""
    port = Port(pan_limits=(-60, 60))
    overtaken = port.send(go_to(50, 0), strict=True)
    port.run(0.3)
    port.send(codec.HOME, strict=True)
    port.run(3)
    refused = port.send(go_to(90, 0), strict=True)
    port.run(1)
    assert overtaken == refused == [ACK, DONE] and "limit" in caplog.text
    cancelled = port.send(go_to(50, 0), strict=True)
    port.send(codec.cancel(1), strict=True)
    assert cancelled == [ACK, CANCELLED]
    port.control.start()
    unanswerable = port.send(codec.ASK_POSITION, strict=True)
    port.run(0.1)
    assert unanswerable == ["906002ff"]


def test_a_renewal_does_not_hold_up_the_next_speed():
    port = Port()
    port.send(RIGHT)
    assert port.control.run(1, lambda: port._turn() or port.requests[-1].renew)
    port.send(codec.drive(-6, 0))
    assert port.requests[-1].pan < 0


def test_a_drive_takes_a_turning_head_from_following_without_waiting_for_a_stop():
    port = Port()
    port.control.person = (-15, 0)
    assert port.control.run(4, lambda: port.pose.pan_deg < -2)
    since = len(port.control.messages)
    port.send(RIGHT)
    port.run(2)
    motions = [each.motion for each in port.control.messages[since:] if isinstance(each, Command)]
    assert motions[0]["kind"] == "drive" and motions[0]["pan"] > 0 and port.pose.pan_deg > 0


def test_a_head_of_another_protocol_refuses_what_would_pass_through():
    port = Port("onvif")
    assert port.send(bytes.fromhex("01 04 38 02")) == ["906002ff"]
    assert port.send(bytes.fromhex("09 04 00")) == ["905002ff"]


def test_floods_are_thinned_and_a_stop_is_still_sent_at_once():
    port = Port()
    for turn in range(2000):
        port.send(codec.drive(1 + turn % 5, 0))
        replies = port.send(codec.ASK_POSITION)
    assert replies == ["906003ff"] and len(port.requests) <= MAX_TASKS
    for _ in range(2000):
        port.send(STOP), port.send(RIGHT)
    port.send(STOP)
    assert isinstance(port.requests[-1], requests.Stop) and len(port.requests) <= MAX_TASKS + 2
    port.run(2)
    assert not port.moving


def test_random_bodies_move_nothing():
    port, rng = Port(), random.Random(0)
    for _ in range(20_000):
        assert port.send(rng.randbytes(rng.randint(1, 15))) or port.requests
    assert not port.requests
