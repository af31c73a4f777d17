"""A publisher learns whether its topic is taken, however the taker reaches the bus."""

import random
import socket
import struct
from contextlib import ExitStack, closing

import pytest
import zmq

from foveate.bus.broker import Broker
from foveate.bus.demand import Demand, SubscriptionReader, Taker
from foveate.bus.sockets import OUTBOX, Subscriber, open_socket
from foveate.bus.tcp_bridge import TcpBridge
from foveate.bus.tcp_bridge_settings import PublishSettings
from support.waiting import wait_for

TOPIC, OTHER = b"reframed/main/", b"reframed/main2/"


@pytest.fixture
def opened(runtime):
    with ExitStack() as stack:
        stack.enter_context(closing(Broker(runtime)))
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.mark.parametrize("prefix", [TOPIC, b"reframed/", b""])
def test_a_subscriber_takes_a_topic_until_it_cancels_or_leaves(runtime, opened, prefix):
    subscriber, demand = opened(Subscriber(runtime, [prefix])), opened(Demand(runtime, TOPIC))
    wait_for(demand.taken)
    subscriber.socket.unsubscribe(prefix)
    wait_for(lambda: not demand.taken())
    subscriber.socket.subscribe(prefix)
    wait_for(demand.taken)
    subscriber.close()
    wait_for(lambda: not demand.taken())


def test_a_subscriber_to_the_whole_bus_does_not_take_a_topic_that_must_be_named(runtime, opened):
    named, anyhow = opened(Demand(runtime, TOPIC, by_name=True)), opened(Demand(runtime, TOPIC))
    subscriber = opened(Subscriber(runtime))
    wait_for(anyhow.taken)
    assert not named.taken()
    subscriber.socket.subscribe(b"reframed/")
    wait_for(named.taken)


def test_the_black_box_and_another_cameras_subscriber_take_nothing(runtime, opened):
    demand, other = opened(Demand(runtime, TOPIC)), opened(Demand(runtime, OTHER))
    opened(Subscriber(runtime, name=OUTBOX))
    opened(Subscriber(runtime, [b"track/", OTHER]))
    wait_for(other.taken)
    assert not demand.taken()


def test_a_topic_stays_taken_until_its_last_taker_has_gone(runtime, opened):
    demand, other = opened(Demand(runtime, TOPIC)), opened(Demand(runtime, OTHER))
    first, second = opened(Subscriber(runtime, [TOPIC, OTHER])), opened(Subscriber(runtime, [b"x", TOPIC]))
    second.socket.subscribe(b"y")
    wait_for(opened(Demand(runtime, b"y")).taken)
    wait_for(other.taken)
    first.close()
    wait_for(lambda: not other.taken())
    wait_for(demand.taken)
    second.close()
    wait_for(lambda: not demand.taken())


def test_takers_count_again_when_the_broker_is_opened_afresh(runtime):
    with ExitStack() as stack:
        with closing(Broker(runtime)):
            taker = stack.enter_context(closing(Taker(runtime)))
            demand = stack.enter_context(closing(Demand(runtime, TOPIC)))
            taker.take(TOPIC)
            wait_for(lambda: taker.poll() or demand.taken())
        wait_for(lambda: not demand.taken())
        with closing(Broker(runtime)):
            wait_for(lambda: taker.poll() or demand.taken())


def test_over_tcp_a_topic_is_taken_only_if_published_and_asked_for(runtime, opened):
    with socket.create_server(("127.0.0.1", 0)) as server:
        listen = f"127.0.0.1:{server.getsockname()[1]}"
    bridge = opened(TcpBridge(runtime, PublishSettings(listen=listen, topics=("reframed/main", "track"))))
    demand, other = opened(Demand(runtime, TOPIC)), opened(Demand(runtime, OTHER))
    tracks, peer = opened(Demand(runtime, b"track/main/")), opened(open_socket(zmq.SUB))
    peer.connect(f"tcp://{listen}")
    peer.subscribe(b"track/")
    wait_for(lambda: bridge.forward(0.01) or tracks.taken())
    assert not demand.taken()
    peer.subscribe(b"")
    wait_for(lambda: bridge.forward(0.01) or demand.taken())
    assert not other.taken()
    peer.close()
    wait_for(lambda: bridge.forward(0.01) or not demand.taken())


class Taken(list):
    take, release = list.append, list.remove


@pytest.mark.parametrize("seed", range(20))
def test_subscriptions_are_read_in_both_versions_however_the_bytes_are_split(seed):
    rng, wanted, data = random.Random(seed), set(), b"\xff" + bytes(63)
    for _ in range(40):
        prefix, subscribes = rng.choice([b"", TOPIC, b"\x01", b"x" * 300]), rng.random() < 0.6
        (wanted.add if subscribes else wanted.discard)(prefix)
        frames = [(0, bytes([subscribes])), (4, b"\x09SUBSCRIBE" if subscribes else b"\x06CANCEL")]
        flags, opening = rng.choice(frames)
        noise = rng.choice([(4, b"\x04PING\0\0"), (4, b"\x05READY" + bytes(5000)), (0, b""), (0, b"\x02a")])
        for flags, body in ((flags, opening + prefix), noise):  # noqa: B020
            long = len(body) > 255
            data += struct.pack(">BQ" if long else "BB", flags | 2 * long, len(body)) + body
    reader = SubscriptionReader(taken := Taken())
    while data:
        size = rng.choice([1, 3, 50, 3000])
        reader.feed(data[:size])
        data = data[size:]
    assert sorted(taken) == sorted(wanted)
    reader.feed(rng.randbytes(10_000))
    reader.close()
    assert taken == []
