"""The request socket: each request is checked, passed on, and answered exactly once."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple, cast

import zmq

from foveate.bus.codec import pack, unpack
from foveate.bus.requests import Answer, Request
from foveate.errors import FoveateError, UsageError

ANSWER_S = 3.0
MAX_WAITING = 64
_PER_TURN = 32  # So that a flood of requests cannot keep the supervisor from its workers.


class _Waiting(NamedTuple):
    envelope: list[bytes]
    deadline: float


class Desk:
    def __init__(self, socket: zmq.Socket[bytes]) -> None:
        self.socket = socket
        self._numbers = itertools.count()
        self._waiting: dict[int, _Waiting] = {}

    def requests(self, now: float) -> Iterator[tuple[int, Request]]:
        """The well-formed requests that have come, each with the number by which to answer it."""
        for _ in range(_PER_TURN):
            try:
                *envelope, data = self.socket.recv_multipart(zmq.NOBLOCK)
            except zmq.Again:
                return
            number = next(self._numbers)
            self._waiting[number] = _Waiting(envelope[:2], now + ANSWER_S)
            try:
                request = unpack(data, cast(type[Request], Request))
            except ValueError as error:
                self._refuse(number, UsageError(f"the request is malformed: {error}"))
                continue
            if len(self._waiting) > MAX_WAITING:
                self._refuse(number, FoveateError("too many requests are waiting. Try again."))
            else:
                yield number, request

    def answer(self, number: int, answer: Answer) -> None:
        if waiting := self._waiting.pop(number, None):
            self.socket.send_multipart([*waiting.envelope, pack(answer)])  # A ROUTER drops, and never blocks.

    def _refuse(self, number: int, error: FoveateError) -> None:
        self.answer(number, Answer.refusing(error))

    def expire(self, now: float) -> None:
        for number in [number for number, waiting in self._waiting.items() if waiting.deadline < now]:
            self._refuse(number, FoveateError(f"no answer within {ANSWER_S:g} s. See `foveate status`."))
