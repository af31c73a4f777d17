import stat
from contextlib import closing

import msgpack
import numpy as np
import pytest

import foveate
from foveate.bus.broker import Broker
from foveate.bus.client import NoDaemonError, ask
from foveate.bus.codec import decode, pack
from foveate.bus.messages import Event, Pose, Track, Tracks, Wire
from foveate.bus.requests import Status
from foveate.bus.sockets import OUTBOX, QUEUE_LENGTH, Publisher, Subscriber
from foveate.errors import FoveateError, UsageError
from foveate.geometry.box import Box
from support.waiting import wait_for


@pytest.fixture
def publisher(runtime):
    with closing(Broker(runtime)), closing(Publisher(runtime)) as publisher:
        yield publisher


def pose(pan=0.0):
    return Pose(pan=pan, tilt=0.0, zoom=1.0)


def test_seq_counts_per_topic_and_a_camera_does_not_match_its_longer_namesake(runtime, publisher):
    with closing(Subscriber(runtime, [b"pose/cam1/"])) as subscriber:
        wait_for(lambda: publisher.publish("cam1", pose()) or subscriber.messages(0.05))
        for pan in (1, 2, 3):
            publisher.publish("cam10", pose(-1))
            publisher.publish("cam1", pose(pan))
        got = []
        wait_for(lambda: got.extend(m for m in subscriber.messages(0.05) if m.pan) or len(got) >= 3)
    assert [(m.sender, m.pan, m.seq - got[0].seq) for m in got] == [("cam1", n + 1, n) for n in range(3)]
    assert all(m.v == 1 and m.epoch and m.t_ns and m.wall_ns for m in got)


def test_a_track_is_a_plain_map_even_when_made_of_numpy_numbers():
    track = Track(np.int64(3), "tracked", Box(*np.float32([1, 2, 3, 4])), np.float64(0.5))
    data = pack(Tracks(frame=0, ready_ns=1, width=2, height=3, target=None, tracks=[track]))
    plain = msgpack.unpackb(data)
    assert plain["tracks"] == [{"id": 3, "state": "tracked", "box": [1, 2, 3, 4], "score": 0.5}]
    assert plain["target"] is None
    assert decode(b"track/main/", data).tracks[0].box.centre == (2.5, 4)


def test_a_newer_daemons_fields_and_kinds_are_passed_over():
    data = msgpack.packb({"direction": "tx", "data": b"\x81\xff", "protocol": "visca", "new": 1})
    assert decode(b"wire/main/", data) == Wire(direction="tx", data=b"\x81\xff", protocol="visca")
    assert decode(b"novelty/main/", data) is None


def test_an_event_of_another_version_decodes_whatever_its_kind_and_cause():
    data = msgpack.packb({"event": "novel", "reason": "", "cause": "weather"})
    assert decode(b"event/main/", data) == Event(event="novel", reason="", cause="weather")


def test_without_a_broker_publishing_drops_and_counts(runtime):
    with closing(Publisher(runtime)) as publisher:
        for _ in range(QUEUE_LENGTH + 5):
            publisher.publish("main", pose())
        assert publisher.dropped == 5


def test_a_folder_has_one_broker_whose_sockets_are_private_and_go_with_it(runtime):
    with closing(Broker(runtime, serve_requests=True)):
        with pytest.raises(FoveateError, match="already running"):
            Broker(runtime)
        assert [stat.S_IMODE(path.stat().st_mode) for path in runtime.iterdir()] == [0o600] * 7
    assert not list(runtime.iterdir())
    Broker(runtime).close()


def test_a_folder_too_deep_for_a_socket_is_named(runtime):
    with pytest.raises(UsageError, match="FOVEATE_RUNTIME_DIR"):
        Broker(runtime / ("x" * 100))


def test_a_request_without_a_daemon_fails_at_once(runtime):
    with pytest.raises(NoDaemonError, match=str(runtime)):
        ask(Status(), timeout_s=600)


def test_subscribing_checks_the_kind_and_can_time_out(runtime):
    with pytest.raises(ValueError, match="'tracks'; choose from"):
        foveate.subscribe("tracks")
    with pytest.raises(TimeoutError):
        next(foveate.subscribe("track", timeout_s=0.01))


def test_the_last_message_before_closing_reaches_a_subscriber(runtime):
    with closing(Subscriber(runtime)) as outsider, closing(Subscriber(runtime, name=OUTBOX)) as worker:
        with closing(Broker(runtime)), closing(Publisher(runtime)) as publisher:
            for subscriber in (outsider, worker):
                wait_for(lambda s=subscriber: publisher.publish("main", pose()) or s.messages(0.05))
            publisher.publish("main", pose(7))
            wait_for(lambda: any(message.pan == 7 for message in worker.messages(0.05)))
        wait_for(lambda: any(message.pan == 7 for message in outsider.messages(0.05)))
