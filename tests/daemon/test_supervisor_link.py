"""A worker wakes the supervisor only for what cannot wait, and is woken only for what it asks."""

import os
import select
import socket
from contextlib import ExitStack, closing

import pytest

from foveate.bus.broker import Broker
from foveate.bus.messages import Event, Health
from foveate.bus.sockets import Publisher
from foveate.video.picture_size import SizeOptions
from foveate.workers import supervisor_link as link
from foveate.workers.runtime import Worker
from foveate.workers.settings import ReframeConfig
from support.waiting import wait_for


@pytest.fixture
def ends():
    """The supervisor's end, the worker's, and a function that says whether the supervisor was woken."""
    with ExitStack() as stack:
        ours, theirs = map(stack.enter_context, socket.socketpair())
        stack.callback(os.close, wake_fd := os.eventfd(0))
        yield (
            link.Channel(ours, link.ToSupervisor),
            link.Channel(theirs, link.ToWorker, wake_fd),
            lambda: bool(select.select([wake_fd], [], [], 0)[0] and os.eventfd_read(wake_fd)),
        )


def test_routine_messages_wait_in_order_for_one_that_is_urgent(ends):
    supervisor, worker, woken = ends
    routine = [
        link.Heartbeat("running", sent_at=1.0),
        link.Stats(Health(state="running", rate_hz=1.0, drops={}, latency_ms=None)),
        link.SaveState("main", "targets", [1], lasting=False),
    ]
    for urgent in link.Heartbeat("stalled"), link.SaveState("main", "hold", 1, lasting=True), link.Reserve(1):
        assert all(map(worker.send, routine)) and not woken()
        assert worker.send(urgent) and woken()
        assert supervisor.receive() == [*routine, urgent]


def test_each_part_of_a_message_that_overfills_the_socket_wakes_the_supervisor(ends):
    supervisor, worker, woken = ends
    worker.send(large := link.SaveState("main", "targets", bytes(2_000_000), lasting=False))
    received = []
    while woken() and not (received := supervisor.receive()):
        worker.flush()
    assert received == [large]


def test_messages_that_end_no_wait_are_all_delivered(ends, runtime):
    supervisor, channel, _ = ends
    supervisor.send(link.Init("reframe/main", ReframeConfig("main", 640, SizeOptions()), 0.01, {}))
    with (
        closing(Broker(runtime)),
        closing(Publisher(runtime)) as bus,
        closing(Worker(channel, runtime)) as worker,
    ):
        worker.subscribe("event", "quiet", wakes=False)
        worker.subscribe("event", "waking")
        seen = {"quiet": [], "waking": []}

        def both_flow():
            for sender in seen:
                bus.publish(sender, Event(event="started", reason=""))
            for message in worker.wait(for_messages=False):
                seen[message.sender].append(message.seq)
            return min(map(len, seen.values())) >= 5

        wait_for(both_flow, "five of each")
    for numbers in seen.values():
        assert numbers == list(range(numbers[0], numbers[-1] + 1))
