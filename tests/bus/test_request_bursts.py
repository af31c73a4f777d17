"""A client with many requests under way, as the VISCA port and the MQTT bridge are."""

from contextlib import closing

from foveate.bus.broker import Broker
from foveate.bus.client import RequestClient
from foveate.bus.requests import Answer, Position
from foveate.bus.sockets import ROUTER
from foveate.daemon.request_server import MAX_WAITING, RequestServer
from support.waiting import wait_for


def test_every_answer_of_a_burst_arrives(runtime):
    runtime.mkdir(parents=True, exist_ok=True)
    with (
        closing(Broker(runtime, serve_requests=True)) as broker,
        closing(RequestClient(runtime, ROUTER, 30)) as client,
    ):
        server, numbers, answers = RequestServer(broker.requests), [], []
        for _ in range(MAX_WAITING):
            client.send(Position())
        wait_for(lambda: numbers.extend(server.requests(0)) or len(numbers) == MAX_WAITING)
        for number, _ in numbers:
            server.answer(number, Answer(True))
        wait_for(lambda: answers.extend(client.answers()) or len(answers) == MAX_WAITING)
        assert answers == [Answer(True)] * MAX_WAITING
