import time
from contextlib import closing

import pytest

from foveate.bus.broker import Broker
from foveate.bus.codec import pack
from foveate.bus.messages import Message
from foveate.bus.sockets import Publisher
from foveate.recording.bus_recorder import BusRecorder
from foveate.recording.settings import RecordingSettings
from support.waiting import wait_for


@pytest.fixture
def tapped(runtime):
    """The tap, and a function that sends messages and returns what the tap makes of them."""
    with (
        closing(Broker(runtime)),
        closing(Publisher(runtime)) as publisher,
        closing(BusRecorder(runtime, RecordingSettings())) as recorder,
    ):
        wait_for(lambda: publisher.forward(b"hello/", b"\x80") or recorder.take())

        def through(*payloads):
            for data in payloads:
                publisher.forward(b"new/main/", data)
            publisher.forward(b"end/", b"\x80")
            taken = []
            wait_for(lambda: taken.extend(recorder.take()) or (taken and taken[-1].topic == "end/"))
            return [record for record in taken if record.topic == "new/main/"]

        yield recorder, through


def sent(seq, epoch=1):
    return pack(Message(seq=seq, epoch=epoch, wall_ns=time.time_ns()))


def test_gaps_and_garbage_are_counted_and_a_restart_is_no_gap(tapped):
    recorder, through = tapped
    records = through(sent(0), sent(4), b"\xc1", sent(9, epoch=2))
    assert [record.seq for record in records] == [0, 4, 9]
    assert recorder.drops == {"gap": 3, "garbled": 1}


@pytest.mark.parametrize("jump_s", [-3600, 3600])
def test_a_jump_of_the_wall_clock_moves_no_record_until_the_clock_is_taken_up(tapped, monkeypatch, jump_s):
    recorder, through = tapped
    first, (before,), real = recorder.manifest({}, {}), through(sent(0)), time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: real() + jump_s * 10**9)
    (during,) = through(sent(1))
    assert recorder.clock_jumped and 0 <= during.time_ns - before.time_ns < 100e9
    recorder.set_clock()
    (after,) = through(sent(2))
    assert (after.time_ns - before.time_ns) / 1e9 == pytest.approx(jump_s, abs=100)
    assert recorder.manifest({}, {}).epoch != first.epoch
