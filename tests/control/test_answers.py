"""An answer says what the head did, whatever the driver."""

import pytest

from foveate.bus.requests import Goto, Home, Move, Pause, Preset, Resume, Stop
from foveate.ptz.drivers.digital.driver import DigitalLink
from foveate.ptz.link import Receipt
from foveate.ptz.motion import UsePreset
from support.virtual_control import VirtualControl
from support.waiting import wait_for

WIRED = ["visca", "visca+udp", "visca+udp?framing=raw", "visca+tcp", "pelco-d", "onvif", "uvc"]


def connected(kind="visca", **settings):
    control = VirtualControl(kind, resume_after_s=0, **settings)
    control.run(2)
    return control


@pytest.mark.parametrize("kind", WIRED)
@pytest.mark.parametrize("request_", [Stop(), Pause(), Goto(pan=-9), Home(), Move(pan=-0.3)], ids=str)
def test_a_request_succeeds_only_while_the_head_hears(kind, request_, runtime):
    control = connected(kind)
    assert control.ask(request_) is None
    assert control.ask(Move(pan=0.05, seconds=10)) is None
    control.bench.faults.cut = True
    assert control.ask(request_)
    control.bench.faults.cut = False
    control.run(4)
    assert not control.head.moving(control.now_ns) and control.head.pose(control.now_ns).pan_deg > -8


@pytest.mark.parametrize("kind", ["visca?replies=no&profile=evi-d30", "pelco-d?replies=no"])
def test_on_a_one_way_line_a_stop_succeeds_when_it_has_left(kind):
    control = connected(kind)
    control.bench.faults.cut = True
    assert control.ask(Stop()) is None
    control.bench.port.plugged = False
    assert "has not confirmed the stop" in control.ask(Stop())


@pytest.mark.parametrize("kind", WIRED)
def test_each_of_a_stream_of_stops_is_confirmed(kind, runtime):
    control, numbers = connected(kind), []
    for _ in range(100):
        numbers.append(control.submit(Stop()))
        control.run(0.02)
    control.run(1.5)
    assert [control.answers[number] for number in numbers] == [None] * 100


@pytest.mark.parametrize(("kind", "says"), [("onvif", "has no preset 4"), ("uvc", "no preset 4 has been")])
def test_an_empty_preset_is_refused_where_the_head_tells(kind, says, runtime):
    control = connected(kind)
    assert says in control.ask(Preset(number=4))
    control.run(3)
    assert not control.events("arrived")


def test_and_elsewhere_its_recall_does_not_count_as_an_arrival():
    control = connected()
    assert control.ask(Preset(number=4)) is None
    control.run(3)
    assert [event.event for event in control.events("arrived", "unverified")] == ["unverified"]


def test_a_visca_preset_is_confirmed_by_its_completion_and_not_by_its_ack():
    control = connected()
    say = control.bench.camera._reply
    control.bench.camera._reply = lambda peer, *body: body[0] in (0x51, 0x52) or say(peer, *body)
    assert "stored" in control.ask(Preset(number=1, store=True))


def test_a_preset_that_cannot_be_written_is_refused_and_forgotten(tmp_path):
    link = DigitalLink("main", tmp_path / "folder" / "presets.json")
    (tmp_path / "folder").touch()
    link.poll(0)
    for ticket, store in enumerate((True, False)):
        link.send("main", UsePreset(1, store), ticket)
        (receipt,) = wait_for(lambda: [report for report in link.poll(0) if isinstance(report, Receipt)])
        assert ("presets.json" if store else "no preset 1") in receipt.error


@pytest.mark.parametrize("request_", [Resume(), Pause(), Stop(), Move(tilt=0.1), Home()], ids=str)
def test_a_goto_that_is_cut_short_says_by_what(request_):
    control = connected()
    assert control.ask(Goto(pan=80)) is None and control.ask(request_) is None
    (event,) = control.events("cancelled")
    assert "pan 80°" in event.reason and type(request_).__name__.lower() in event.reason


def test_the_last_stop_is_unconfirmed_only_for_a_head_that_was_reached():
    control = connected()
    control.bench.faults.cut = True
    control.loop.end()
    control.run(2)
    assert control.loop.unstopped() == ["main"]
    control.start()
    control.loop.end()
    control.run(2)
    assert control.loop.unstopped() == []
